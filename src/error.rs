//! The ways in which a call fails.

use cl3::error_codes::{self, error_text};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadParm(String),
    /// A bad argument, in the few places where upstream answers with this status instead.
    #[error("{0}")]
    InvalidValue(String),
    #[error("{0}")]
    NotImplemented(String),
    #[error("{0}")]
    VersionMismatch(String),
    #[error("{0}")]
    OutOfMemory(String),
    #[error("{0}")]
    NoDevice(String),
    #[error("{call} failed: {} ({code})", error_text(*code))]
    OpenCl { call: &'static str, code: i32 },
    #[error("{file} did not build: {log}")]
    Build { file: &'static str, log: String },
    #[error("{0}")]
    Other(String),
}

/// Names the OpenCL call that an error code came from.
pub(crate) trait During<T> {
    fn during(self, call: &'static str) -> Result<T>;
}

impl<T> During<T> for Result<T, i32> {
    fn during(self, call: &'static str) -> Result<T> {
        self.map_err(|code| match code {
            error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | error_codes::CL_OUT_OF_HOST_MEMORY => {
                Error::OutOfMemory(format!("{call} failed: {}", error_text(code)))
            }
            error_codes::DLOPEN_RUNTIME_LOAD_FAILED => Error::NoDevice(
                "libOpenCL.so.1 was not found: install an OpenCL loader, such as ocl-icd-libopencl1".into(),
            ),
            code => Error::OpenCl { call, code },
        })
    }
}

/// `Ok` if the condition holds, else [`Error::BadParm`] with the formatted message.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if $condition { Ok(()) } else { Err($crate::error::Error::BadParm(format!($($message)+))) }
    };
}
