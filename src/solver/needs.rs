//! What a call must bring, and the check that it does.

use super::{Access, Operand, Problem};
use crate::error::Result;
use crate::require;
use crate::runtime::{Call, Queue};

pub(super) struct Needs {
    /// The name, size and use of each operand that the problem touches.
    buffers: Vec<Option<(&'static str, u64, Access)>>,
    /// The pairs of operands that must not start at the same place, and why.
    apart: Vec<([usize; 2], &'static str)>,
    pub least_workspace: u64,
}

impl Needs {
    pub fn new(problem: &impl Problem) -> Self {
        let operands = problem.operands();
        let pairs = (0..operands.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let why_apart = |pair: [usize; 2]| clash(pair.map(|index| &operands[index]), problem.runs_in_place(pair));
        let apart = pairs.filter_map(|pair| Some((pair, why_apart(pair)?))).collect();
        let buffers = operands.into_iter().map(|it| Some((it.name, it.tensor?.bytes(), it.access)));
        Self { buffers: buffers.collect(), apart, least_workspace: 0 }
    }

    pub fn check(&self, call: &Call, queue: &Queue) -> Result<()> {
        let (given, least) = (call.workspace_bytes, self.least_workspace);
        require!(given >= least, "the workspace has {given} bytes, but the solution needs {least}")?;
        if given > 0 {
            call.workspace.check("the workspace", given, queue)?;
            call.workspace.check_writable("the workspace")?;
        }
        for (need, &buffer) in self.buffers.iter().zip(call.buffers) {
            let Some((name, bytes, access)) = *need else { continue };
            buffer.check(name, bytes, queue)?;
            if access != Access::Read {
                buffer.check_writable(name)?;
            }
            require!(!buffer.overlaps(bytes, call.workspace, given), "the workspace overlaps {name}")?;
        }
        // Only the starts are compared, because the blocks of one matrix interleave without touching.
        self.apart.iter().try_for_each(|&([first, second], why)| {
            let name = |index: usize| self.buffers[index].map_or("", |(name, ..)| name);
            let is_apart = !call.buffers[first].overlaps(1, call.buffers[second], 1);
            require!(is_apart, "{} and {} are the same buffer, but {why}", name(first), name(second))
        })
    }
}

/// Why one buffer cannot serve as both, if it cannot.
fn clash([first, second]: [&Operand; 2], runs_in_place: bool) -> Option<&'static str> {
    let (a, b) = first.tensor.as_ref().zip(second.tensor.as_ref())?;
    let is_written = first.access != Access::Read || second.access != Access::Read;
    if a.data_type() != b.data_type() {
        Some("have different types")
    } else if is_written && !runs_in_place {
        Some("this call cannot run in place")
    } else {
        (is_written && !a.has_layout_of(b)).then_some("are laid out differently")
    }
}
