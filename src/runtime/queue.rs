//! A command queue, with its context and its scratch memory.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use opencl3::command_queue as cl;
use parking_lot::Mutex;

use super::context::Context;
use super::object::Object;
use super::scratch::Scratch;
use super::{Capabilities, Device};
use crate::error::{During, Error, Result};
use crate::require;

pub struct Queue {
    /// Held while a plan is enqueued, so that its launches stay together and its kernels' arguments stay put.
    pub(super) scratch: Mutex<Scratch>,
    /// Whether the last kernel went through memory in reverse. It changes under that lock.
    pub(super) was_reversed: AtomicBool,
    object: Object,
    pub(super) context: Arc<Context>,
    pub(super) out_of_order: bool,
    pub(super) has_profiling: bool,
}

impl Queue {
    /// An in-order queue with profiling, in a new context.
    pub fn create(device: &Device) -> Result<Self> {
        let context = cl3::context::create_context(&[device.id()], ptr::null(), None, ptr::null_mut());
        // SAFETY: both objects are new, and `retain` takes references of its own before these are dropped.
        unsafe {
            let context = Object::adopt(context.during("clCreateContext")?, cl3::context::release_context);
            let queue = cl::create_command_queue(context.raw(), device.id(), cl::CL_QUEUE_PROFILING_ENABLE);
            let queue = Object::adopt(queue.during("clCreateCommandQueue")?, cl::release_command_queue);
            Self::retain(queue.raw())
        }
    }

    /// Shares a caller's queue.
    ///
    /// # Safety
    /// `raw` is null or a live `cl_command_queue`.
    pub unsafe fn retain(raw: *mut c_void) -> Result<Self> {
        require!(!raw.is_null(), "the queue is null")?;
        let info = |what| {
            cl::get_command_queue_info(raw, what)
                .map_err(|_| Error::BadParm("the queue is not a cl_command_queue".into()))
        };
        let properties = info(cl::CL_QUEUE_PROPERTIES)?.to_ulong();
        let (context, device) = (info(cl::CL_QUEUE_CONTEXT)?.to_ptr(), info(cl::CL_QUEUE_DEVICE)?.to_ptr());
        // SAFETY: the queue keeps its context alive, and the reference adopted is the one just taken.
        let (context, object) = unsafe {
            let context = Context::shared(context as *mut c_void, device as *mut c_void)?;
            cl::retain_command_queue(raw).during("clRetainCommandQueue")?;
            (context, Object::adopt(raw, cl::release_command_queue))
        };
        Ok(Self {
            scratch: Mutex::default(),
            was_reversed: AtomicBool::new(false),
            object,
            context,
            out_of_order: properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            has_profiling: properties & cl::CL_QUEUE_PROFILING_ENABLE != 0,
        })
    }

    pub fn raw(&self) -> *mut c_void {
        self.object.raw()
    }

    pub fn raw_context(&self) -> *mut c_void {
        self.context.raw()
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.context.device.capabilities
    }

    /// Whether the caller has released the queue. OpenCL's counts are only hints, so this is one too.
    pub fn seems_abandoned(&self) -> bool {
        // An event may count as a reference to its queue.
        self.scratch.lock().settle();
        cl::get_command_queue_info(self.raw(), cl::CL_QUEUE_REFERENCE_COUNT).is_ok_and(|count| count.to_uint() == 1)
    }

    pub fn finish(&self) -> Result<()> {
        cl::finish(self.raw()).during("clFinish")
    }
}
