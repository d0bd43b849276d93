//! Random device buffers to time plans on. All problems share them, so that a problem costs no set-up.

use std::collections::HashMap;

use MIOpen::error::Result;
use MIOpen::runtime::{Buffer, BufferRef, Call, Device, Queue};
use MIOpen::solver::Access;
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::HostTensor;

use crate::job::Job;

/// A prime, so that no two rows of a matrix are alike.
const PATTERN_ELEMENTS: u64 = 65_521;

/// Outputs have buffers of their own, so inputs stay random.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Input(usize),
    Output(usize),
    Workspace,
}

pub struct Bench {
    buffers: HashMap<(Role, DataType), Buffer>,
    pub queue: Queue,
}

/// The buffers of one job.
pub struct Stage<'a> {
    pub queue: &'a Queue,
    buffers: Vec<BufferRef<'a>>,
    scalars: &'a [f64],
    workspace: BufferRef<'a>,
    workspace_bytes: u64,
}

impl Stage<'_> {
    pub fn call(&self) -> Call<'_> {
        Call::new(&self.buffers, self.scalars).with_workspace(self.workspace, self.workspace_bytes)
    }
}

impl Bench {
    pub fn new() -> Result<Self> {
        Ok(Self { buffers: HashMap::new(), queue: Queue::create(&Device::preferred()?)? })
    }

    /// Moves to a new context.
    pub fn restart(&mut self) -> Result<()> {
        self.buffers.clear();
        Self::new().map(|fresh| *self = fresh)
    }

    pub fn stage<'a>(&'a mut self, job: &'a Job, workspace_bytes: u64) -> Result<Stage<'a>> {
        let mut places = Vec::new();
        for (index, operand) in job.problem.operands().into_iter().enumerate() {
            let role = if operand.access == Access::Read { Role::Input(index) } else { Role::Output(index) };
            let (data_type, bytes) = operand.tensor.map_or((DataType::U8, 0), |it| (it.data_type(), it.bytes()));
            let offset = job.offsets.get(index).copied().unwrap_or(0);
            self.grow(role, data_type, offset.saturating_add(bytes))?;
            places.push(((role, data_type), offset));
        }
        self.grow(Role::Workspace, DataType::U8, workspace_bytes)?;
        Ok(Stage {
            queue: &self.queue,
            workspace_bytes,
            buffers: places.iter().map(|(key, offset)| self.buffers[key].as_ref().advanced(*offset)).collect(),
            scalars: &job.scalars,
            workspace: self.buffers[&(Role::Workspace, DataType::U8)].as_ref(),
        })
    }

    fn grow(&mut self, role: Role, data_type: DataType, bytes: u64) -> Result<()> {
        if self.buffers.get(&(role, data_type)).is_none_or(|buffer| buffer.bytes() < bytes) {
            self.buffers.remove(&(role, data_type));
            let roomy = (bytes.saturating_add(bytes / 4)).min(self.queue.capabilities().max_buffer_bytes).max(bytes);
            let buffer = Buffer::repeating(&self.queue, &pattern(data_type)?, roomy)?;
            self.buffers.insert((role, data_type), buffer);
        }
        Ok(())
    }
}

/// Random values, because a GPU multiplies zeros faster.
fn pattern(data_type: DataType) -> Result<Vec<u8>> {
    let (low, high) = match data_type {
        DataType::I8 | DataType::I32 => (-128.0, 128.0),
        // Indices into a small window.
        DataType::U8 | DataType::U16 | DataType::U32 | DataType::U64 => (0.0, 4.0),
        _ => (-1.0, 1.0),
    };
    let mut host = HostTensor::poisoned(Tensor::packed(data_type, &[PATTERN_ELEMENTS])?);
    let mut random = fastrand::Rng::with_seed(0);
    host.fill_with(|| low + (high - low) * random.f64());
    host.bytes.truncate(host.tensor.bytes() as usize);
    Ok(host.bytes)
}
