//! What the tests of the C API share: owned objects, and small buffers of floats.

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use MIOpen::capi::miopenDataType_t::*;
pub use MIOpen::capi::miopenStatus_t::*;
use MIOpen::capi::*;
use MIOpen::runtime::{Buffer, Queue};
use MIOpen::tensor::{DataType, Tensor};

use crate::common::queue;

pub fn last_error() -> String {
    unsafe { CStr::from_ptr(miopenClGetLastError()) }.to_string_lossy().into()
}

#[track_caller]
pub fn ok(status: miopenStatus_t) {
    assert_eq!(status, miopenStatusSuccess, "{}", last_error());
}

/// Expects BadParm, with a message that holds `words`.
#[track_caller]
pub fn refused(status: miopenStatus_t, words: &str) {
    assert_eq!(status, miopenStatusBadParm, "expected: {words}");
    assert!(last_error().contains(words), "{:?} lacks {words:?}", last_error());
}

/// An enum argument.
pub fn given<E>(value: E) -> MaybeUninit<E> {
    MaybeUninit::new(value)
}

/// An enum argument that holds any integer, as C allows.
pub fn raw_enum<E>(value: c_int) -> MaybeUninit<E> {
    unsafe { std::mem::transmute_copy(&value) }
}

/// An alpha or a beta.
pub fn scalar(value: &f32) -> *const c_void {
    ptr::from_ref(value).cast()
}

/// The one result of a call that must succeed.
#[track_caller]
pub fn result<T>(call: impl FnOnce(*mut T) -> miopenStatus_t) -> T {
    let mut value = MaybeUninit::uninit();
    ok(call(value.as_mut_ptr()));
    unsafe { value.assume_init() }
}

/// An object of the API, destroyed on drop. `.0` is its pointer.
pub struct Owned<T>(pub *mut T, unsafe extern "C" fn(*mut T) -> miopenStatus_t);

impl<T> Owned<T> {
    #[track_caller]
    pub fn new(
        create: impl FnOnce(*mut *mut T) -> miopenStatus_t,
        destroy: unsafe extern "C" fn(*mut T) -> miopenStatus_t,
    ) -> Self {
        Self(result(create), destroy)
    }

    pub fn adopt(object: *mut T, destroy: unsafe extern "C" fn(*mut T) -> miopenStatus_t) -> Self {
        Self(object, destroy)
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        ok(unsafe { self.1(self.0) });
    }
}

/// A handle on the tests' shared queue.
pub fn handle() -> Owned<miopenHandle> {
    handle_on(queue())
}

pub fn handle_on(queue: &Queue) -> Owned<miopenHandle> {
    Owned::new(|out| unsafe { miopenCreateWithStream(out, queue.raw()) }, miopenDestroy)
}

/// A queue without profiling, in the context of the tests' shared queue.
pub fn sibling_queue(out_of_order: bool) -> Queue {
    use opencl3::command_queue as cl;
    let device = cl::get_command_queue_info(queue().raw(), cl::CL_QUEUE_DEVICE).unwrap().to_ptr() as *mut c_void;
    let properties = if out_of_order { cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 };
    unsafe {
        let raw = cl::create_command_queue(queue().raw_context(), device, properties).unwrap();
        let retained = Queue::retain(raw).unwrap();
        cl::release_command_queue(raw).unwrap();
        retained
    }
}

pub fn unset_descriptor() -> Owned<miopenTensorDescriptor> {
    Owned::new(|out| unsafe { miopenCreateTensorDescriptor(out) }, miopenDestroyTensorDescriptor)
}

pub fn ints(values: &[u64]) -> Vec<c_int> {
    values.iter().map(|&value| value.try_into().unwrap()).collect()
}

pub fn describe(tensor: &Tensor) -> Owned<miopenTensorDescriptor> {
    let types = [miopenHalf, miopenFloat, miopenInt32, miopenInt8, miopenBFloat16, miopenDouble];
    let data_type = types.into_iter().find(|&listed| DataType::from(listed) == tensor.data_type()).unwrap();
    let (descriptor, lengths, strides) = (unset_descriptor(), ints(tensor.lengths()), ints(tensor.strides()));
    let rank = lengths.len() as c_int;
    ok(unsafe { miopenSetTensorDescriptor(descriptor.0, given(data_type), rank, lengths.as_ptr(), strides.as_ptr()) });
    descriptor
}

/// A packed f32 tensor.
pub fn describe_floats(lengths: &[u64]) -> Owned<miopenTensorDescriptor> {
    describe(&Tensor::packed(DataType::F32, lengths).unwrap())
}

pub fn upload(values: &[f32]) -> Buffer {
    Buffer::with_contents(queue(), bytemuck::cast_slice(values)).unwrap()
}

pub fn download(buffer: &Buffer) -> Vec<f32> {
    buffer.read(queue()).unwrap().chunks(4).map(bytemuck::pod_read_unaligned).collect()
}

/// The `cl_mem`.
pub fn memory(buffer: &Buffer) -> *mut c_void {
    buffer.as_ref().raw()
}
