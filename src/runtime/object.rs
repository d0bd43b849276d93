//! Ownership of OpenCL's reference-counted objects.
//!
//! opencl3's own wrappers panic when a release fails, which must not happen inside a caller's process.

use std::ffi::c_void;

use cl3::event;

use crate::error::During;

type Release = unsafe fn(*mut c_void) -> Result<(), i32>;

/// One reference to an OpenCL object, given up on drop.
#[derive(Debug)]
pub(super) struct Object {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL objects may be used from any thread. Kernel arguments, the one exception, are set under a lock.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Object {
    /// # Safety
    /// The caller owns a reference to `raw`, and `release` is the function for its kind.
    pub unsafe fn adopt(raw: *mut c_void, release: Release) -> Self {
        Self { raw, release }
    }

    pub fn raw(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: `adopt` was given this reference. Nothing can be done about a failure.
        let _ = unsafe { (self.release)(self.raw) };
    }
}

#[derive(Debug)]
pub struct Event(Object);

impl Event {
    /// # Safety
    /// The caller owns a reference to the event `raw`.
    pub(super) unsafe fn adopt(raw: *mut c_void) -> Self {
        // SAFETY: passed on from the caller.
        Self(unsafe { Object::adopt(raw, event::release_event) })
    }

    pub(super) fn raw(&self) -> *mut c_void {
        self.0.raw()
    }

    pub(super) fn retained(&self) -> crate::error::Result<Self> {
        // SAFETY: the event is live, and the reference adopted is the one just taken.
        unsafe { event::retain_event(self.raw()).during("clRetainEvent").map(|()| Self::adopt(self.raw())) }
    }

    /// Whether the command succeeded, once it has ended.
    pub(super) fn outcome(&self) -> Option<bool> {
        let status = event::get_event_info(self.raw(), event::CL_EVENT_COMMAND_EXECUTION_STATUS).ok()?.to_int();
        (status <= event::CL_COMPLETE).then_some(status == event::CL_COMPLETE)
    }

    /// Hands the reference to a C caller.
    pub fn into_raw(self) -> *mut c_void {
        std::mem::ManuallyDrop::new(self).raw()
    }
}
