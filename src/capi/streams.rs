//! One [`Stream`] for each `cl_command_queue`, so that handles and GEMM calls share its plans and its scratch.
//!
//! Statics are never dropped, so nothing here calls OpenCL at exit.

use std::ffi::c_void;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::error::Result;
use crate::runtime::Queue;
use crate::solver::Stream;

/// A stream retains its queue, so no other queue can have that address while the stream lives.
static LIVE: Mutex<Vec<(usize, Weak<Stream>)>> = Mutex::new(Vec::new());

/// # Safety
/// `queue` is null or a live `cl_command_queue`.
pub(super) unsafe fn shared(queue: *mut c_void) -> Result<Arc<Stream>> {
    let mut live = LIVE.lock();
    live.retain(|(_, stream)| stream.strong_count() > 0);
    if let Some(known) = live.iter().find(|(address, _)| *address == queue.addr()).and_then(|(_, it)| it.upgrade()) {
        return Ok(known);
    }
    // SAFETY: passed on from the caller.
    let created = Arc::new(Stream::new(unsafe { Queue::retain(queue) }?));
    live.push((queue.addr(), Arc::downgrade(&created)));
    Ok(created)
}
