//! Handles: a queue, an allocator and a stopwatch.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use opencl3::types::cl_command_queue;
use parking_lot::Mutex;

use super::allocator::{Allocation, Allocator};
use super::{guard, miopenAllocatorFunction, miopenDeallocatorFunction, miopenStatus_t, streams};
use crate::error::Result;
use crate::require;
use crate::runtime::{Call, Capabilities, Device, Queue};
use crate::solver::{Problem, Request, Stream};

versioned!(
    miopenCreate,
    miopenCreateWithStream,
    miopenDestroy,
    miopenSetStream,
    miopenGetStream,
    miopenSetAllocator,
    miopenGetKernelTime,
    miopenEnableProfiling,
);

/// The queue on which a handle's work runs.
pub type miopenAcceleratorQueue_t = cl_command_queue;

pub struct miopenHandle {
    stream: Arc<Stream>,
    allocator: Allocator,
    profiling: bool,
    kernel_milliseconds: Mutex<f32>,
}

/// The first argument of every operation. It names a command queue.
pub type miopenHandle_t = *mut miopenHandle;

impl miopenHandle {
    unsafe fn new(queue: cl_command_queue) -> Result<Self> {
        let stream = unsafe { streams::shared(queue) }?;
        Ok(Self { stream, allocator: Allocator::default(), profiling: false, kernel_milliseconds: Mutex::new(0.0) })
    }

    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    pub fn device(&self) -> &Capabilities {
        self.stream.queue().capabilities()
    }

    pub(super) fn allocate(&self, bytes: u64) -> Result<Allocation> {
        self.allocator.allocate(self.stream.queue(), bytes)
    }

    /// Runs the best plan for `problem`, and records its time while profiling is on.
    pub fn run<P: Problem>(&self, problem: &P, call: Call) -> Result<()> {
        self.run_requested(problem, &Request::default(), call)
    }

    pub fn run_requested<P: Problem>(&self, problem: &P, request: &Request, call: Call) -> Result<()> {
        let outcome = self.stream.run(problem, request, &Call { timed: self.profiling, ..call })?;
        outcome.seconds.inspect(|&seconds| self.record_time(seconds));
        Ok(())
    }

    pub(super) fn record_time(&self, seconds: f64) {
        *self.kernel_milliseconds.lock() = (1e3 * seconds) as f32;
    }
}

impl fmt::Debug for miopenHandle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let queue = self.stream.queue();
        write!(f, "queue {:?} on {}", queue.raw(), queue.capabilities().name)
    }
}

/// Creates a handle with a context and an in-order queue of its own, on the strongest GPU or else on a CPU.
/// `MIOPEN_CL_DEVICE` chooses another device. Query the queue from `miopenGetStream` for the context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreate(handle: *mut miopenHandle_t) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(handle).output()?;
        let queue = Queue::create(&Device::preferred()?)?;
        arg!(handle).create(miopenHandle::new(queue.raw())?)
    })
}

/// Creates a handle on the caller's queue, which it retains. The queue may be out of order and needs no profiling.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateWithStream(
    handle: *mut miopenHandle_t,
    stream: miopenAcceleratorQueue_t,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(handle).create(miopenHandle::new(stream)?) })
}

/// Frees a handle and releases its queue, without waiting for the work on it. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroy(handle: miopenHandle_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(handle).destroy().map(|()| streams::release_abandoned()) })
}

/// Moves a handle to another queue, which may belong to another context or device. It retains the new queue and
/// releases the old.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetStream(handle: miopenHandle_t, streamId: miopenAcceleratorQueue_t) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(handle).get_mut()?.stream = streams::shared(streamId)?;
        Ok(())
    })
}

/// Gives the handle's queue, without retaining it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetStream(
    handle: miopenHandle_t,
    streamId: *mut miopenAcceleratorQueue_t,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(streamId).set(arg!(handle).get()?.stream.queue().raw()) })
}

/// Sets how `miopenFindSolutions` obtains the buffers that it is not given. A null callback selects its default.
/// The callbacks receive `allocatorContext`, or the handle's `cl_context` if that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetAllocator(
    handle: miopenHandle_t,
    allocator: miopenAllocatorFunction,
    deallocator: miopenDeallocatorFunction,
    allocatorContext: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let has_use = allocator.is_some() || allocatorContext.is_null();
        require!(has_use, "allocatorContext is given, but allocator is null")?;
        arg!(handle).get_mut()?.allocator =
            Allocator { allocate: allocator, release: deallocator, context: allocatorContext };
        Ok(())
    })
}

/// Gives the milliseconds that the kernels of the latest profiled operation took together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetKernelTime(handle: miopenHandle_t, time: *mut f32) -> miopenStatus_t {
    guard(|| unsafe { arg!(time).set(*arg!(handle).get()?.kernel_milliseconds.lock()) })
}

/// While profiling is on, each operation waits for its kernels and records their time. It starts off.
/// On a queue without `CL_QUEUE_PROFILING_ENABLE`, the time is taken on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenEnableProfiling(handle: miopenHandle_t, enable: bool) -> miopenStatus_t {
    guard(|| unsafe { arg!(handle).get_mut().map(|handle| handle.profiling = enable) })
}
