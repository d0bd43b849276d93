//! Convolution on the matrix-product engine. No unfolded copy of the image is ever made.

use super::merged::MergedGroups;
use super::{Convolution, lowering};
use crate::matmul::{Engine, Splitting};
use crate::runtime::{Capabilities, Location, Plan, Scalar};
use crate::solver::{Algorithm, Refusal, Solver};

pub struct ImplicitGemm {
    pub id: u64,
    pub name: &'static str,
    pub engine: Engine,
    pub splitting: Splitting,
}

impl Solver<Convolution> for ImplicitGemm {
    fn id(&self) -> u64 {
        self.id
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn algorithm(&self) -> Algorithm {
        Algorithm::ImplicitGemm
    }

    fn plans(&self, problem: &Convolution, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let mut plans = self.plans_as_given(problem, device)?;
        if let Some(merged) = MergedGroups::of(problem, device) {
            plans
                .extend(self.plans_as_given(&merged.problem, device).into_iter().flatten().map(|it| merged.around(it)));
        }
        Ok(plans)
    }
}

impl ImplicitGemm {
    fn plans_as_given(&self, problem: &Convolution, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let lowered = lowering::lower(problem)?;
        let plans = (self.engine)(&lowered.products, self.splitting, device)?;
        if !lowered.leaves_gaps {
            return Ok(plans);
        }
        let mut scaling = Plan::default();
        let output = problem.direction().output();
        let scale = crate::elementwise::scale_plan(&problem.tensors()[output], device);
        scaling.append(scale, &[Location::operand(output)], &[Scalar::ALPHA, Scalar::BETA]);
        let after_scaling = |plan: Plan| {
            let mut whole = Plan { variant: plan.variant.clone(), ..scaling.clone() };
            whole.then(plan);
            whole
        };
        Ok(plans.into_iter().map(after_scaling).collect())
    }
}
