//! Convolution of tensors whose channels come in blocks: Int8x4, NCHWc and CHWNc.
//!
//! They are copied to and from plain tensors in the workspace, so every solver serves them.

use std::fmt;

use super::Convolution;
use super::detour::{Detour, Move};
use crate::runtime::{Capabilities, Plan};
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

    fn detour(&self, device: &Capabilities) -> Detour {
        let plainly = |(operand, blocked): (usize, &Option<Tensor>)| {
            let given = blocked.clone()?;
            let copy = Tensor::packed(given.data_type(), given.lengths()).expect("no larger than a valid tensor");
            Some(Move::new(operand, given, copy))
        };
        let moves = Vec::from_iter(self.blocked.iter().enumerate().filter_map(plainly));
        Detour::new(&moves, self.plain.direction().output(), device)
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
        let detour = problem.detour(device);
        Ok(inner.into_iter().map(|inner| detour.around(inner.to_string(), inner.plan)).collect())
    }
}
