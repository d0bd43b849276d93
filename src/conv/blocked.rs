//! Convolution of tensors whose channels come in blocks: Int8x4, NCHWc and CHWNc.
//!
//! They are copied to and from plain tensors in the workspace, so every solver serves them.

use std::fmt;

use super::Convolution;
use crate::elementwise::copy_plan;
use crate::runtime::{Capabilities, Location, Plan, Scalar};
use crate::solver::{Operand, Problem, Refusal, Request, Solver, candidates};
use crate::tensor::{Tensor, joined};

/// Its operands and scalars are those of a [`Convolution`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlockedConvolution {
    plain: Convolution,
    blocked: [Option<Tensor>; 3],
}

impl BlockedConvolution {
    /// `blocked` gives an operand as N, C / lanes, lanes, [D,] H, W, where `plain` has it packed and row-major.
    pub fn new(plain: Convolution, blocked: [Option<Tensor>; 3]) -> Self {
        Self { plain, blocked }
    }

    fn around(&self, variant: String, inner: Plan, device: &Capabilities) -> Plan {
        let (mut plan, output) = (Plan::new(variant), self.plain.direction().output());
        let (given, copying) = ([Scalar::ALPHA, Scalar::BETA], [Scalar::ONE, Scalar::ZERO]);
        let packed = |it: &Tensor| Tensor::packed(it.data_type(), it.lengths()).expect("no larger than a valid tensor");
        let mut places = [0, 1, 2].map(Location::operand);
        for (index, blocked) in self.blocked.iter().enumerate() {
            let Some(blocked) = blocked else { continue };
            places[index] = plan.reserve(blocked.bytes());
            if index != output {
                let copy = copy_plan(blocked, &packed(blocked), device);
                plan.append(copy, &[Location::operand(index), places[index]], &copying);
            }
        }
        match &self.blocked[output] {
            None => plan.append(inner, &places, &given),
            Some(blocked) => {
                plan.append(inner, &places, &copying);
                let copy = copy_plan(&packed(blocked), blocked, device);
                plan.append(copy, &[places[output], Location::operand(output)], &given);
            }
        }
        plan
    }
}

impl Problem for BlockedConvolution {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = &[&Unblocking];

    /// Blocks take the same bytes as the packed tensor does.
    fn operands(&self) -> Vec<Operand> {
        self.plain.operands()
    }
}

/// The driver has no flags for blocks, so they follow as a comment.
impl fmt::Display for BlockedConvolution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let strides = self.blocked.each_ref().map(|it| it.as_ref().map_or("none".into(), |it| joined(it.strides())));
        write!(f, "{} # strides in blocks: {}", self.plain, strides.join(", "))
    }
}

struct Unblocking;

impl Solver<BlockedConvolution> for Unblocking {
    /// Clear of [`Convolution`]'s solvers, because callers see both kinds as one.
    fn id(&self) -> u64 {
        1000
    }

    fn name(&self) -> &'static str {
        "ConvUnblocking"
    }

    fn plans(&self, problem: &BlockedConvolution, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let inner = candidates(&problem.plain, device, &Request::default());
        let inner = inner.map_err(|_| "no solver takes the plain convolution")?;
        Ok(inner.into_iter().map(|inner| problem.around(inner.to_string(), inner.plan, device)).collect())
    }
}
