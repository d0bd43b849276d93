//! The workspace that a queue keeps for calls that bring none.

use super::{Buffer, BufferRef, Event, Queue};
use crate::error::Result;

/// The most that the library allocates for one queue, in bytes.
pub const SCRATCH_LIMIT: u64 = 256 << 20;

#[derive(Default)]
pub(super) struct Scratch {
    buffer: Option<Buffer>,
    /// On an out-of-order queue, what the next user must wait for.
    pub last_use: Option<Event>,
}

impl Scratch {
    pub fn reserve(&mut self, queue: &Queue, bytes: u64) -> Result<BufferRef<'_>> {
        // OpenCL keeps a released buffer until the work in flight on it is done.
        let kept = self.buffer.take().filter(|buffer| buffer.bytes() >= bytes);
        // Doubling keeps a run of growing problems from allocating on every call.
        let grow = || Buffer::new(queue, bytes.next_power_of_two().min(SCRATCH_LIMIT).max(bytes));
        Ok(self.buffer.insert(kept.map_or_else(grow, Ok)?).as_ref())
    }
}
