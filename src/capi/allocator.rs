//! The callbacks through which a handle allocates buffers on its caller's behalf.

use std::ffi::c_void;

/// Returns a new `cl_mem` of at least `sizeBytes` bytes, or null if it cannot.
pub type miopenAllocatorFunction = Option<unsafe extern "C" fn(context: *mut c_void, sizeBytes: usize) -> *mut c_void>;

/// Releases a `cl_mem` that the allocator returned.
pub type miopenDeallocatorFunction = Option<unsafe extern "C" fn(context: *mut c_void, memory: *mut c_void)>;

/// What is null takes its default.
#[derive(Clone, Copy, Default)]
#[expect(dead_code)]
pub(super) struct Allocator {
    pub allocate: miopenAllocatorFunction,
    pub release: miopenDeallocatorFunction,
    pub context: *mut c_void,
}
