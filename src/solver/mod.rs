//! Problems, the solvers that plan them, and the choice among plans.

mod find;
mod measurements;
mod needs;
mod registry;
mod shortlist;
mod stream;
mod timing;
mod tuning;

use std::fmt::Display;
use std::hash::Hash;

pub use find::{Effort, find, likely_workspace};
pub use registry::{Candidate, Request, candidates, ranked, stated_workspace};
pub use stream::Stream;

use crate::runtime::{Capabilities, Plan};
use crate::tensor::Tensor;

/// One operation with everything but its buffers and scalars. It is valid by construction, and prints as the
/// `MIOpenDriver` arguments that reproduce it.
pub trait Problem: Clone + Eq + Hash + Display + Send + Sync + 'static {
    /// Ends with a plain solver that takes every problem.
    const SOLVERS: &'static [&'static dyn Solver<Self>];

    /// In the order of a call's buffers.
    fn operands(&self) -> Vec<Operand>;

    /// Whether these two operands, of which one is written, may be one buffer if they are laid out alike.
    fn runs_in_place(&self, _operands: [usize; 2]) -> bool {
        false
    }
}

/// A pure function from a problem to plans, so it can be tested for any device with none present.
pub trait Solver<P>: Sync {
    /// Public through Immediate mode and stored results: never renumbered, and never 0.
    fn id(&self) -> u64;

    /// For logs, the driver and `MIOPEN_DEBUG_FIND_ONLY_SOLVER`.
    fn name(&self) -> &'static str;

    /// What convolution's Find and Immediate calls report it as.
    fn algorithm(&self) -> Algorithm {
        Algorithm::Direct
    }

    /// The ways to run `problem` on such a device, or why there is none.
    fn plans(&self, problem: &P, device: &Capabilities) -> Result<Vec<Plan>, Refusal>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Direct,
    ImplicitGemm,
}

/// Why a solver does not apply.
pub type Refusal = &'static str;

/// Refuses unless `condition` holds.
pub fn needs(condition: bool, refusal: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(refusal) }
}

#[derive(Clone, Debug)]
pub struct Operand {
    /// As the C API names it.
    pub name: &'static str,
    /// `None` where this problem does not touch the buffer, which may then be null.
    pub tensor: Option<Tensor>,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Overwritten.
    Write,
    /// Becomes `alpha * result + beta * old`, with the call's first two scalars. Beta 0 never reads it.
    Blend,
    /// Read, then overwritten.
    Update,
}

impl Operand {
    pub fn new(name: &'static str, tensor: impl Into<Option<Tensor>>, access: Access) -> Self {
        Self { name, tensor: tensor.into(), access }
    }
}
