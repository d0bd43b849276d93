//! What the layers that may run in place share.

use super::miopenHandle;
use crate::error::Result;
use crate::require;
use crate::runtime::Call;
use crate::solver::{Access, Operand, Problem};

impl miopenHandle {
    /// As [`run`](Self::run). An output may share its buffer only with a tensor whose elements lie in the same places.
    pub(super) fn run_layer<P: Problem>(&self, problem: &P, call: Call) -> Result<()> {
        let buffers = call.buffers;
        let is_shared = |&(first, second): &(usize, usize)| {
            !buffers[first].is_null() && buffers[first].raw() == buffers[second].raw()
        };
        let pairs = (0..buffers.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        for (first, second) in pairs.filter(is_shared) {
            let operands = problem.operands();
            check_sharing(&operands[first], &operands[second])?;
        }
        self.run(problem, call)
    }
}

fn check_sharing(first: &Operand, second: &Operand) -> Result<()> {
    let is_written = first.access != Access::Read || second.access != Access::Read;
    let Some((a, b)) = first.tensor.as_ref().zip(second.tensor.as_ref()).filter(|_| is_written) else { return Ok(()) };
    let coincide = a.has_layout_of(b) && a.data_type() == b.data_type();
    require!(coincide, "{} and {} are the same buffer, but are laid out differently", first.name, second.name)
}
