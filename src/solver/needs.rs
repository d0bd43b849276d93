//! What a call must bring, and the check that it does.

use super::{Access, Problem};
use crate::error::Result;
use crate::require;
use crate::runtime::{Call, Queue};

pub(super) struct Needs {
    /// The name, size and use of each operand that the problem touches.
    buffers: Vec<Option<(&'static str, u64, Access)>>,
    pub least_workspace: u64,
}

impl Needs {
    pub fn new(problem: &impl Problem) -> Self {
        let buffers = problem.operands().into_iter().map(|it| Some((it.name, it.tensor?.bytes(), it.access)));
        Self { buffers: buffers.collect(), least_workspace: 0 }
    }

    pub fn check(&self, call: &Call, queue: &Queue) -> Result<()> {
        let (given, least) = (call.workspace_bytes, self.least_workspace);
        require!(given >= least, "the workspace has {given} bytes, but the solution needs {least}")?;
        let workspace = (given > 0).then_some(("the workspace", given, Access::Write));
        for (need, buffer) in self.buffers.iter().zip(call.buffers).chain([(&workspace, &call.workspace)]) {
            let Some((name, bytes, access)) = *need else { continue };
            buffer.check(name, bytes, queue)?;
            if access != Access::Read {
                buffer.check_writable(name)?;
            }
        }
        Ok(())
    }
}
