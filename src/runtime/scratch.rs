//! The workspace that a queue keeps for calls that bring none.

use super::{Buffer, Event, Queue};
use crate::error::Result;

/// The most that the library allocates for one queue, in bytes.
pub const SCRATCH_LIMIT: u64 = 256 << 20;

/// How many counters [`Location::COUNTERS`](super::Location::COUNTERS) holds.
pub const COUNTERS: u64 = 1 << 14;

#[derive(Default)]
pub(super) struct Scratch {
    pub buffer: Option<Buffer>,
    pub counters: Option<Buffer>,
    /// On an out-of-order queue, what the next user must wait for.
    pub last_use: Option<Event>,
}

impl Scratch {
    /// Makes sure that there is a buffer of at least this size.
    pub fn reserve(&mut self, queue: &Queue, bytes: u64) -> Result<()> {
        self.settle();
        // OpenCL keeps a released buffer until the work in flight on it is done.
        let kept = self.buffer.take().filter(|buffer| buffer.bytes() >= bytes);
        self.buffer = Some(kept.map_or_else(|| self.allocate(queue, bytes), Ok)?);
        Ok(())
    }

    pub fn reserve_counters(&mut self, queue: &Queue) -> Result<()> {
        self.settle();
        let kept = self.counters.take();
        self.counters = Some(kept.map_or_else(|| Buffer::zeroed(queue, 4 * COUNTERS), Ok)?);
        Ok(())
    }

    /// Forgets a use that has ended. Waiting for one that failed would pass its failure on to every later call.
    pub fn settle(&mut self) {
        match self.last_use.as_ref().and_then(Event::outcome) {
            Some(true) => self.last_use = None,
            // It may have been cut short while earlier uses are still running.
            Some(false) => *self = Self::default(),
            None => {}
        }
    }

    fn allocate(&mut self, queue: &Queue, bytes: u64) -> Result<Buffer> {
        // Doubling keeps a run of growing problems from allocating on every call.
        let roomy = bytes.next_power_of_two().min(SCRATCH_LIMIT).min(queue.capabilities().max_buffer_bytes);
        let buffer = Buffer::new(queue, roomy.max(bytes))?;
        // The event below replaces the one that the counters' next user would have waited for.
        self.counters = None;
        let committed = buffer.commit(queue)?;
        self.last_use = queue.out_of_order.then_some(committed);
        Ok(buffer)
    }
}

impl Queue {
    /// Shows a shortage of scratch memory before a plan has touched any output.
    pub fn reserve_scratch(&self, bytes: u64) -> Result<()> {
        self.scratch.lock().reserve(self, bytes)
    }
}
