//! One [`Stream`] for each `cl_command_queue`, so that handles and GEMM calls share its plans and its scratch.
//!
//! Statics are never dropped, so nothing here calls OpenCL at exit.

use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Weak};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::error::Result;
use crate::runtime::Queue;
use crate::solver::Stream;

/// A stream retains its queue, so no other queue can have that address while the stream lives.
static LIVE: Mutex<Vec<(usize, Weak<Stream>)>> = Mutex::new(Vec::new());

const KEPT_STREAMS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// GEMM calls have no handle to own their stream, so the latest ones are owned here.
static KEPT: LazyLock<Mutex<LruCache<usize, Arc<Stream>, FxBuildHasher>>> =
    LazyLock::new(|| Mutex::new(LruCache::with_hasher(KEPT_STREAMS, FxBuildHasher)));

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

/// The [`shared`] stream, which stays alive for later calls.
///
/// # Safety
/// `queue` is null or a live `cl_command_queue`.
pub(super) unsafe fn kept(queue: *mut c_void) -> Result<Arc<Stream>> {
    if let Some(known) = KEPT.lock().get(&queue.addr()) {
        return Ok(known.clone());
    }
    // SAFETY: passed on from the caller.
    let stream = unsafe { shared(queue) }?;
    // Only now, so that a context's programs pass from an abandoned queue to the new one.
    release_abandoned();
    let evicted = KEPT.lock().push(queue.addr(), stream.clone());
    drop(evicted);
    Ok(stream)
}

/// Lets go of the kept streams whose queues nobody else holds.
pub(super) fn release_abandoned() {
    let mut kept = KEPT.lock();
    let abandoned: Vec<_> = kept.iter().filter(|(_, it)| it.queue().seems_abandoned()).map(|(&key, _)| key).collect();
    let released: Vec<_> = abandoned.iter().map(|key| kept.pop(key)).collect();
    // Releasing a queue may wait for its work, which must not hold up other threads' calls.
    drop(kept);
    drop(released);
}
