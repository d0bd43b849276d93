//! Status codes, messages and the version.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;

use super::{boundary, guard};
use crate::error::Error;

versioned!(miopenGetErrorString, miopenClGetLastError, miopenGetVersion);

/// What every call returns. A failure also prints one line on stderr, which `miopenClGetLastError` repeats.
#[repr(C)]
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenStatus_t {
    miopenStatusSuccess = 0,
    /// Never returned.
    miopenStatusNotInitialized = 1,
    /// A required part of an argument is missing.
    miopenStatusInvalidValue = 2,
    /// An argument is null, out of range, too small or at odds with another. Nothing was changed.
    miopenStatusBadParm = 3,
    /// The device or the host is out of memory.
    miopenStatusAllocFailed = 4,
    /// A fault in this library.
    miopenStatusInternalError = 5,
    /// The arguments are valid, but no kernel takes them on this device.
    miopenStatusNotImplemented = 6,
    /// There is no device, or OpenCL reported a failure.
    miopenStatusUnknownError = 7,
    miopenStatusUnsupportedOp = 8,
    /// Never returned.
    miopenStatusGpuOperationsSkipped = 9,
    /// The bytes were saved in a format that this release does not know.
    miopenStatusVersionMismatch = 10,
}

impl From<&Error> for miopenStatus_t {
    fn from(error: &Error) -> Self {
        match error {
            Error::BadParm(_) => Self::miopenStatusBadParm,
            Error::InvalidValue(_) => Self::miopenStatusInvalidValue,
            Error::NotImplemented(_) => Self::miopenStatusNotImplemented,
            Error::VersionMismatch(_) => Self::miopenStatusVersionMismatch,
            Error::OutOfMemory(_) => Self::miopenStatusAllocFailed,
            Error::NoDevice(_) | Error::OpenCl { .. } | Error::Build { .. } | Error::Other(_) => {
                Self::miopenStatusUnknownError
            }
        }
    }
}

/// The name of a status, as a static string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetErrorString(error: MaybeUninit<miopenStatus_t>) -> *const c_char {
    use miopenStatus_t::*;
    let name = match unsafe { arg!(error).read() } {
        Ok(miopenStatusSuccess) => c"miopenStatusSuccess",
        Ok(miopenStatusNotInitialized) => c"miopenStatusNotInitialized",
        Ok(miopenStatusInvalidValue) => c"miopenStatusInvalidValue",
        Ok(miopenStatusBadParm) => c"miopenStatusBadParm",
        Ok(miopenStatusAllocFailed) => c"miopenStatusAllocFailed",
        Ok(miopenStatusInternalError) => c"miopenStatusInternalError",
        Ok(miopenStatusNotImplemented) => c"miopenStatusNotImplemented",
        Ok(miopenStatusUnknownError) => c"miopenStatusUnknownError",
        Ok(miopenStatusUnsupportedOp) => c"miopenStatusUnsupportedOp",
        Ok(miopenStatusGpuOperationsSkipped) => c"miopenStatusGpuOperationsSkipped",
        Ok(miopenStatusVersionMismatch) => c"miopenStatusVersionMismatch",
        Err(_) => c"Unknown error status",
    };
    name.as_ptr()
}

/// Why the latest failed call on this thread failed, GEMM calls included, or "" if none has.
/// The text stays valid until this thread's next failure. AMD's MIOpen lacks this function.
#[unsafe(no_mangle)]
pub extern "C" fn miopenClGetLastError() -> *const c_char {
    boundary::last_error()
}

/// The version of MIOpen whose API this library provides. Null pointers are skipped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetVersion(major: *mut usize, minor: *mut usize, patch: *mut usize) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(major).set_if_given(2);
        arg!(minor).set_if_given(20);
        arg!(patch).set_if_given(0);
        Ok(())
    })
}
