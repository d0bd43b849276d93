//! Reads and writes what C callers pass. Every dereference of a caller's pointer is here.
//!
//! # Safety
//! The unsafe functions take null, or a pointer to what their type says that stays valid during the call.

use std::ffi::{c_int, c_void};
use std::fmt::{Debug, Display};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use bytemuck::checked::{CheckedBitPattern, try_pod_read_unaligned};
use half::{bf16, f16};

use super::boundary::trace;
use crate::error::{Error, Result};
use crate::require;
use crate::runtime::BufferRef;
use crate::tensor::{DataType, Dims};

/// A parameter with its name, for messages and traces.
#[derive(Clone, Copy)]
pub(super) struct Argument<T> {
    pub name: &'static str,
    pub value: T,
}

macro_rules! arg {
    ($parameter:ident) => {
        $crate::capi::argument::Argument { name: stringify!($parameter), value: $parameter }
    };
}

impl<T> Argument<T> {
    fn non_null<U>(&self, pointer: *const U) -> Result<NonNull<U>> {
        NonNull::new(pointer.cast_mut()).ok_or_else(|| Error::BadParm(format!("{} is null", self.name)))
    }
}

/// C may pass any integer for an enum, so exports take `MaybeUninit<TheEnum>`, which the header shows as the enum.
impl<E: CheckedBitPattern + Debug> Argument<MaybeUninit<E>> {
    pub unsafe fn read(self) -> Result<E> {
        // SAFETY: the caller passed an integer.
        as_enum(self.name, unsafe { self.value.as_ptr().cast::<c_int>().read() })
    }
}

pub(super) fn as_enum<E: CheckedBitPattern + Debug>(name: &str, bits: c_int) -> Result<E> {
    let unknown = |_| Error::BadParm(format!("{name} is {bits}, which is none of its enumerators"));
    try_pod_read_unaligned(&bits.to_ne_bytes()).map_err(unknown).inspect(|value| trace(name, value))
}

impl<T: Copy + Debug + Display + TryInto<u64>> Argument<T> {
    pub fn at_least(self, least: u64) -> Result<u64> {
        trace(self.name, &self.value);
        let value = self.value.try_into().ok().filter(|&value| value >= least);
        value.ok_or_else(|| Error::BadParm(format!("{} is {}, but must be at least {least}", self.name, self.value)))
    }
}

/// An object that the library made, or a place for a result.
impl<T> Argument<*mut T> {
    pub unsafe fn get<'a>(self) -> Result<&'a T>
    where
        T: Debug,
    {
        // SAFETY: see the module's comment.
        Ok(unsafe { self.non_null(self.value)?.as_ref() }).inspect(|value| trace(self.name, value))
    }

    pub unsafe fn get_mut<'a>(self) -> Result<&'a mut T> {
        // SAFETY: see the module's comment.
        Ok(unsafe { self.non_null(self.value)?.as_mut() })
    }

    /// `None` for null.
    pub unsafe fn optional<'a>(self) -> Option<&'a T>
    where
        T: Debug,
    {
        // SAFETY: see the module's comment.
        unsafe { self.value.as_ref() }.inspect(|value| trace(self.name, value))
    }

    /// Take every `Output` of a call before setting the first, so that a failure leaves them all untouched.
    pub unsafe fn output(self) -> Result<Output<T>> {
        self.non_null(self.value).map(Output)
    }

    /// For a call's only result.
    pub unsafe fn set(self, value: T) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe { self.output() }.map(|output| output.set(value))
    }

    pub unsafe fn set_if_given(self, value: T) {
        // SAFETY: see the module's comment.
        unsafe { self.set_all_if_given([value]) }
    }

    pub unsafe fn set_all_if_given(self, values: impl IntoIterator<Item = T>) {
        if let Some(first) = NonNull::new(self.value) {
            Output(first).set_all(values);
        }
    }

    /// Frees what [`create`](Argument::create) made. Null is allowed.
    pub unsafe fn destroy(self) -> Result<()> {
        if !self.value.is_null() {
            // SAFETY: the pointer came from `Box::into_raw`, and the caller gives it up.
            drop(unsafe { Box::from_raw(self.value) });
        }
        Ok(())
    }
}

impl<T> Argument<*mut *mut T> {
    /// Hands a new object to the caller.
    pub unsafe fn create(self, object: T) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe { self.output() }.map(|output| output.set(Box::into_raw(Box::new(object))))
    }
}

impl<T> Argument<*const T> {
    /// An empty array may be null.
    pub unsafe fn slice<'a>(self, length: usize) -> Result<&'a [T]> {
        if length == 0 {
            return Ok(&[]);
        }
        let fits = length <= isize::MAX as usize / size_of::<T>();
        require!(fits, "{} cannot hold {length} elements", self.name)?;
        // SAFETY: see the module's comment.
        Ok(unsafe { std::slice::from_raw_parts(self.non_null(self.value)?.as_ptr(), length) })
    }
}

impl Argument<*const c_int> {
    /// An array of `length` integers, none below `least`.
    pub unsafe fn all_at_least(self, length: usize, least: u64) -> Result<Dims> {
        // SAFETY: see the module's comment.
        all_at_least(self.name, unsafe { self.slice(length) }?, least)
    }
}

pub(super) fn all_at_least(name: &str, values: &[c_int], least: u64) -> Result<Dims> {
    trace(name, values);
    let converted = values.iter().map(|&value| u64::try_from(value).ok().filter(|&value| value >= least));
    let converted: Option<Dims> = converted.collect();
    converted.ok_or_else(|| Error::BadParm(format!("{name} is {values:?}, but each must be at least {least}")))
}

/// For results that the API returns as `int`.
pub(super) fn as_ints(what: &str, values: &[u64]) -> Result<Vec<c_int>> {
    let converted: Result<_, _> = values.iter().map(|&value| c_int::try_from(value)).collect();
    converted.map_err(|_| Error::BadParm(format!("{what} {values:?} do not fit in an int")))
}

/// A host scalar.
impl Argument<*const c_void> {
    /// `None` for null.
    pub unsafe fn scalar(self, data_type: DataType) -> Option<f64> {
        let at = NonNull::new(self.value.cast_mut())?;
        // SAFETY: see the module's comment.
        let value = unsafe {
            match data_type {
                DataType::F16 => at.cast::<f16>().read_unaligned().into(),
                DataType::Bf16 => at.cast::<bf16>().read_unaligned().into(),
                DataType::F32 => at.cast::<f32>().read_unaligned().into(),
                DataType::F64 => at.cast::<f64>().read_unaligned(),
                DataType::I8 => at.cast::<i8>().read_unaligned().into(),
                DataType::I32 => at.cast::<i32>().read_unaligned().into(),
                DataType::U8 | DataType::U16 | DataType::U32 | DataType::U64 => unreachable!("no descriptor has it"),
            }
        };
        trace(self.name, &value);
        Some(value)
    }
}

/// Alpha and beta as host floats. Null means 1 and 0.
pub(super) unsafe fn blend(alpha: *const c_void, beta: *const c_void) -> [f64; 2] {
    // SAFETY: see the module's comment.
    unsafe { [arg!(alpha).scalar(DataType::F32).unwrap_or(1.0), arg!(beta).scalar(DataType::F32).unwrap_or(0.0)] }
}

/// Device pointers are `cl_mem` values. [`Stream::run`](crate::solver::Stream::run) checks them.
pub(super) unsafe fn buffer<'a>(memory: *const c_void) -> BufferRef<'a> {
    // SAFETY: see the module's comment.
    unsafe { BufferRef::from_raw(memory) }
}

pub(super) unsafe fn buffers<'a, const N: usize>(memories: [*const c_void; N]) -> [BufferRef<'a>; N] {
    // SAFETY: see the module's comment.
    memories.map(|memory| unsafe { buffer(memory) })
}

/// A place for a result, or for an array of them, that is known not to be null.
pub(super) struct Output<T>(NonNull<T>);

impl<T> Output<T> {
    pub fn set(self, value: T) {
        self.set_all([value]);
    }

    pub fn set_all(self, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: whoever made this `Output` vouched for the room behind it.
            unsafe { self.0.add(index).write(value) };
        }
    }
}

/// Sets several results of one type, or none if a pointer is null.
pub(super) unsafe fn set_each<T, const N: usize>(
    arguments: [Argument<*mut T>; N],
    values: impl IntoIterator<Item = T>,
) -> Result<()> {
    // SAFETY: see the module's comment.
    let outputs: Result<Vec<_>> = arguments.into_iter().map(|argument| unsafe { argument.output() }).collect();
    outputs?.into_iter().zip(values).for_each(|(output, value)| output.set(value));
    Ok(())
}
