//! Device memory: buffers that the library owns, and references to a caller's.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

use opencl3::{command_queue, memory, types::CL_BLOCKING};

use super::object::Object;
use super::{Event, Queue};
use crate::error::{During, Error, Result};
use crate::require;

/// A `cl_mem`, possibly null, and the byte at which an operand starts in it.
#[derive(Clone, Copy, Debug)]
pub struct BufferRef<'a> {
    pub(super) raw: *mut c_void,
    pub(super) offset: u64,
    lifetime: PhantomData<&'a Buffer>,
}

impl BufferRef<'_> {
    pub const NULL: Self = Self { raw: ptr::null_mut(), offset: 0, lifetime: PhantomData };

    /// # Safety
    /// `raw` is null or a `cl_mem` that outlives the result.
    pub unsafe fn from_raw(raw: *const c_void) -> Self {
        Self { raw: raw.cast_mut(), ..Self::NULL }
    }

    pub fn raw(self) -> *mut c_void {
        self.raw
    }

    pub fn is_null(self) -> bool {
        self.raw.is_null()
    }

    pub fn offset(self) -> u64 {
        self.offset
    }

    pub fn advanced(self, bytes: u64) -> Self {
        Self { offset: self.offset.saturating_add(bytes), ..self }
    }

    /// Whether `bytes` from here and `other_bytes` from `other` share a byte of one `cl_mem`.
    pub fn overlaps(self, bytes: u64, other: BufferRef, other_bytes: u64) -> bool {
        let end = self.advanced(bytes).offset.min(other.advanced(other_bytes).offset);
        self.raw == other.raw && self.offset.max(other.offset) < end
    }

    /// What a kernel writes to a read-only buffer may be lost without a word.
    pub fn check_writable(self, name: &str) -> Result<()> {
        let flags = memory::get_mem_object_info(self.raw, memory::CL_MEM_FLAGS).during("clGetMemObjectInfo")?;
        require!(flags.to_ulong() & memory::CL_MEM_READ_ONLY == 0, "{name} is written, but is CL_MEM_READ_ONLY")
    }

    /// Checks that kernels on `queue` can reach `bytes` bytes from here.
    pub fn check(self, name: &str, bytes: u64, queue: &Queue) -> Result<()> {
        require!(!self.is_null(), "{name} is null")?;
        let info = |what| {
            memory::get_mem_object_info(self.raw, what).map_err(|_| Error::BadParm(format!("{name} is not a cl_mem")))
        };
        let context = info(memory::CL_MEM_CONTEXT)?.to_ptr() as *mut c_void;
        require!(context == queue.raw_context(), "{name} belongs to another context than the queue")?;
        let (size, needed) = (info(memory::CL_MEM_SIZE)?.to_size() as u64, self.offset.saturating_add(bytes));
        require!(size >= needed, "{name} holds {size} bytes, but {needed} are needed")
    }
}

fn shortage(bytes: u64, code: i32) -> Error {
    Error::OutOfMemory(format!("cannot allocate {bytes} bytes: {}", cl3::error_codes::error_text(code)))
}

#[derive(Debug)]
pub struct Buffer {
    object: Object,
    bytes: u64,
}

impl Buffer {
    pub fn new(queue: &Queue, bytes: u64) -> Result<Self> {
        Self::create(queue, bytes, None)
    }

    /// Filled on creation, so it waits for nothing on the queue.
    pub(super) fn zeroed(queue: &Queue, bytes: u64) -> Result<Self> {
        Self::create(queue, bytes, Some(vec![0; bytes.max(1) as usize]))
    }

    fn create(queue: &Queue, bytes: u64, mut contents: Option<Vec<u8>>) -> Result<Self> {
        let flags = memory::CL_MEM_READ_WRITE | if contents.is_some() { memory::CL_MEM_COPY_HOST_PTR } else { 0 };
        let from = contents.as_mut().map_or(ptr::null_mut(), |contents| contents.as_mut_ptr().cast());
        // SAFETY: the contents, if any, are of the buffer's size, and OpenCL copies them before it returns.
        let created = unsafe { memory::create_buffer(queue.raw_context(), flags, bytes.max(1) as usize, from) };
        let raw = created.map_err(|code| shortage(bytes, code))?;
        // SAFETY: the buffer is new.
        Ok(Self { object: unsafe { Object::adopt(raw, memory::release_mem_object) }, bytes })
    }

    /// Drivers may put an allocation off until the first command that uses it. This is such a command, which
    /// clears one byte. It does not wait, because the queue may be held up by an event that the caller sets later.
    pub(super) fn commit(&self, queue: &Queue) -> Result<Event> {
        let (raw, zero) = (self.object.raw(), ptr::from_ref(&0_u8).cast());
        // SAFETY: OpenCL copies the pattern, and the event is new.
        unsafe {
            let done = command_queue::enqueue_fill_buffer(queue.raw(), raw, zero, 1, 0, 1, 0, ptr::null());
            Ok(Event::adopt(done.map_err(|code| shortage(self.bytes, code))?))
        }
    }

    pub fn with_contents(queue: &Queue, contents: &[u8]) -> Result<Self> {
        let buffer = Self::new(queue, contents.len() as u64)?;
        buffer.write(queue, contents).map(|()| buffer)
    }

    /// Holds `pattern` over and over. The copies are made on the device.
    pub fn repeating(queue: &Queue, pattern: &[u8], bytes: u64) -> Result<Self> {
        let (buffer, mut filled) = (Self::new(queue, bytes)?, pattern.len().min(bytes as usize));
        buffer.write(queue, &pattern[..filled])?;
        while (1..bytes as usize).contains(&filled) {
            let (raw, size) = (buffer.object.raw(), filled.min(bytes as usize - filled));
            // SAFETY: no host memory is involved, and the event is new.
            unsafe {
                let done = command_queue::enqueue_copy_buffer(queue.raw(), raw, raw, 0, filled, size, 0, ptr::null());
                Event::adopt(done.during("clEnqueueCopyBuffer")?);
            }
            queue.finish()?;
            filled += size;
        }
        Ok(buffer)
    }

    fn write(&self, queue: &Queue, contents: &[u8]) -> Result<()> {
        if !contents.is_empty() {
            let (raw, from, size) = (self.object.raw(), contents.as_ptr().cast(), contents.len());
            // SAFETY: the write blocks, so `contents` outlives it.
            unsafe {
                let done =
                    command_queue::enqueue_write_buffer(queue.raw(), raw, CL_BLOCKING, 0, size, from, 0, ptr::null());
                Event::adopt(done.during("clEnqueueWriteBuffer")?);
            }
        }
        Ok(())
    }

    /// The contents, once everything on `queue` has finished.
    pub fn read(&self, queue: &Queue) -> Result<Vec<u8>> {
        self.read_range(queue, 0..self.bytes)
    }

    pub fn read_range(&self, queue: &Queue, range: Range<u64>) -> Result<Vec<u8>> {
        queue.finish()?;
        let mut contents = vec![0; (range.end - range.start) as usize];
        if !contents.is_empty() {
            let (raw, into, size) = (self.object.raw(), contents.as_mut_ptr().cast(), contents.len());
            let at = range.start as usize;
            // SAFETY: the read blocks, so `contents` outlives it.
            unsafe {
                let done =
                    command_queue::enqueue_read_buffer(queue.raw(), raw, CL_BLOCKING, at, size, into, 0, ptr::null());
                Event::adopt(done.during("clEnqueueReadBuffer")?);
            }
        }
        Ok(contents)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Hands the reference to a C caller.
    pub fn into_raw(self) -> *mut c_void {
        std::mem::ManuallyDrop::new(self).object.raw()
    }

    pub fn as_ref(&self) -> BufferRef<'_> {
        BufferRef { raw: self.object.raw(), ..BufferRef::NULL }
    }
}
