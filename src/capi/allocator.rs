//! Buffers that a handle allocates on its caller's behalf, through the caller's callbacks if there are any.

use std::ffi::c_void;
use std::ptr;

use opencl3::{command_queue, memory};

use super::argument::buffer;
use crate::error::{During, Error, Result};
use crate::runtime::{Buffer, Queue};

/// Returns a new `cl_mem` of at least `sizeBytes` bytes, or null if it cannot.
pub type miopenAllocatorFunction = Option<unsafe extern "C" fn(context: *mut c_void, sizeBytes: usize) -> *mut c_void>;

/// Releases a `cl_mem` that the allocator returned.
pub type miopenDeallocatorFunction = Option<unsafe extern "C" fn(context: *mut c_void, memory: *mut c_void)>;

/// Repeated, it makes an ordinary number of every type. What memory happens to hold may be denormal, and slow.
const FILLER: u8 = 0x3c;

/// What is null takes its default.
#[derive(Clone, Copy, Default)]
pub(super) struct Allocator {
    pub allocate: miopenAllocatorFunction,
    pub release: miopenDeallocatorFunction,
    pub context: *mut c_void,
}

impl Allocator {
    /// A buffer for plans to be timed on.
    pub fn allocate(mut self, queue: &Queue, bytes: u64) -> Result<Allocation> {
        if self.context.is_null() {
            self.context = queue.raw_context();
        }
        let memory = match self.allocate {
            // SAFETY: the caller vouched for the callback.
            Some(allocate) => unsafe { allocate(self.context, bytes as usize) },
            None => Buffer::new(queue, bytes)?.into_raw(),
        };
        if memory.is_null() {
            return Err(Error::OutOfMemory(format!("the allocator returned null for {bytes} bytes")));
        }
        let allocation = Allocation { memory, allocator: self };
        // SAFETY: the memory is a `cl_mem`, OpenCL copies the pattern, and the event is new.
        unsafe {
            buffer(memory).check("the allocator's buffer", bytes, queue)?;
            let (pattern, size) = (ptr::from_ref(&FILLER).cast(), bytes as usize);
            let filled = command_queue::enqueue_fill_buffer(queue.raw(), memory, pattern, 1, 0, size, 0, ptr::null());
            cl3::event::release_event(filled.during("clEnqueueFillBuffer")?).during("clReleaseEvent")?;
        }
        queue.finish().map(|()| allocation)
    }
}

pub(super) struct Allocation {
    memory: *mut c_void,
    allocator: Allocator,
}

impl Allocation {
    pub fn memory(&self) -> *mut c_void {
        self.memory
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: this is the reference that the allocator returned. Nothing can be done about a failure.
        unsafe {
            match self.allocator.release {
                Some(release) => release(self.allocator.context, self.memory),
                None => drop(memory::release_mem_object(self.memory)),
            }
        }
    }
}
