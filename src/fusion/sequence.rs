//! Operations that do not fuse, run one after another.

use std::fmt;

use super::{Fusion, Scalars};
use crate::activation::Activation;
use crate::batch_norm::{self, BatchNorm, Pass};
use crate::elementwise::Planner;
use crate::runtime::{Capabilities, Location, Plan, SCRATCH_LIMIT, Scalar};
use crate::solver::{Operand, Problem, Request, Solver, candidates};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Fusion(Box<Fusion>),
    BatchNorm(Box<BatchNorm>),
    /// Backward.
    Activation(Box<Activation>),
}

/// Evaluates an expression that is generic over the types of problem.
macro_rules! with {
    ($step:expr, |$problem:ident| $body:expr) => {
        match $step {
            Step::Fusion($problem) => $body,
            Step::BatchNorm($problem) => $body,
            Step::Activation($problem) => $body,
        }
    };
}

impl Step {
    /// The indices of the operand that comes from the step before, and of the one that goes to the next.
    pub fn ends(&self) -> [usize; 2] {
        match self {
            Self::Fusion(_) => [Fusion::X, Fusion::Y],
            Self::BatchNorm(it) if matches!(it.pass(), Pass::Backward { .. }) => [BatchNorm::DY, BatchNorm::OUTPUT],
            Self::BatchNorm(_) => [BatchNorm::X, BatchNorm::OUTPUT],
            Self::Activation(_) => [2, 3],
        }
    }

    fn operands(&self) -> Vec<Operand> {
        with!(self, |problem| problem.operands())
    }

    fn scalar_count(&self) -> usize {
        match self {
            Self::Fusion(_) => Scalars::NAMES.len(),
            Self::BatchNorm(_) => batch_norm::Scalars::default().list().len(),
            Self::Activation(_) => 5,
        }
    }

    fn convolves(&self) -> bool {
        matches!(self, Self::Fusion(fusion) if fusion.convolution().is_some())
    }

    fn best_plan(&self, workspace: u64, device: &Capabilities) -> Option<Plan> {
        fn best<P: Problem>(problem: &P, workspace: u64, device: &Capabilities) -> Option<Plan> {
            let found = candidates(problem, device, &Request::default()).ok()?;
            found.into_iter().map(|candidate| candidate.plan).find(|plan| plan.workspace <= workspace)
        }
        with!(self, |problem| best(&**problem, workspace, device))
    }
}

/// The operands are those of all steps, one step after another, and so are the scalars. Where one step's output is
/// the next one's input, neither needs a buffer, and the step's beta must be 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sequence {
    pub steps: Vec<Step>,
    /// Nothing needs the old contents of the last output, so it may hold intermediate results.
    pub owns_output: bool,
}

impl Sequence {
    fn plan(&self, device: &Capabilities) -> Option<Plan> {
        let last = self.steps.last()?;
        let [result, wanted] = [self.operands().len() - last.operands().len() + last.ends()[1], last.ends()[1]];
        let result_tensor = last.operands().swap_remove(wanted).tensor;
        let mut plan = Plan::new("in-turn");
        let (mut first_operand, mut first_scalar, mut flowing) = (0, 0, None);
        for (index, step) in self.steps.iter().enumerate() {
            let (operands, [input, output], later) = (step.operands(), step.ends(), &self.steps[index + 1..]);
            let mut locations = Vec::from_iter((first_operand..).take(operands.len()).map(Location::operand));
            locations[input] = flowing.unwrap_or(locations[input]);
            // Every step but a convolution can work in place.
            let fits_result = operands[output].tensor == result_tensor && !later.iter().any(Step::convolves);
            locations[output] = if later.is_empty() || self.owns_output && fits_result {
                Location::operand(result)
            } else {
                plan.reserve(operands[output].tensor.as_ref()?.bytes())
            };
            flowing = Some(locations[output]);
            let scalars = Vec::from_iter((first_scalar..).take(step.scalar_count()).map(Scalar::Given));
            let share = SCRATCH_LIMIT / (2 * self.steps.len() as u64);
            plan.append(
                step.best_plan(share, device).or_else(|| step.best_plan(u64::MAX, device))?,
                &locations,
                &scalars,
            );
            (first_operand, first_scalar) = (first_operand + operands.len(), first_scalar + scalars.len());
        }
        Some(plan)
    }
}

impl Problem for Sequence {
    const SOLVERS: &'static [&'static dyn Solver<Self>] =
        &[&Planner { id: 713, name: "Sequence", plans: |problem: &Self, device| Vec::from_iter(problem.plan(device)) }];

    fn runs_in_place(&self, _operands: [usize; 2]) -> bool {
        true
    }

    fn operands(&self) -> Vec<Operand> {
        let own = |(index, step): (usize, &Step)| {
            let (mut operands, [input, output]) = (step.operands(), step.ends());
            operands[input].tensor.take_if(|_| index > 0);
            operands[output].tensor.take_if(|_| index + 1 < self.steps.len());
            operands
        };
        self.steps.iter().enumerate().flat_map(own).collect()
    }
}

/// One command for each step.
impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let commands = self.steps.iter().map(|step| with!(step, |problem| problem.to_string()));
        f.write_str(&Vec::from_iter(commands).join("; ./bin/MIOpenDriver "))
    }
}
