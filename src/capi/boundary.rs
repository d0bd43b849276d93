//! What happens at the edge of every export: panics stop, errors become statuses, and calls are traced.

use std::any::type_name;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use super::miopenStatus_t;
use crate::error::Result;
use crate::log;

static TRACING: LazyLock<bool> = LazyLock::new(|| log::switch("MIOPEN_ENABLE_LOGGING"));

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Puts exports in upstream's version node. It works only in the module that defines them.
macro_rules! versioned {
    ($($function:ident),+ $(,)?) => {
        versioned!("MIOPEN_OpenCL_1": $(stringify!($function)),+);
    };
    ($node:literal: $($symbol:expr),+ $(,)?) => {
        #[cfg(symbol_versions)]
        std::arch::global_asm!($(concat!(".symver ", $symbol, ", ", $symbol, "@@@", $node)),+);
    };
}

/// Runs the body of an export. Messages name the function in which the closure is written.
pub(super) fn guard<F: FnOnce() -> Result<()>>(body: F) -> miopenStatus_t {
    catch(body).err().unwrap_or(miopenStatus_t::miopenStatusSuccess)
}

/// [`guard`], for an export that does not return a status.
pub(super) fn catch<T, F: FnOnce() -> Result<T>>(body: F) -> Result<T, miopenStatus_t> {
    let closure = type_name::<F>();
    if *TRACING {
        log::write_line(format_args!("MIOpen(OpenCL): {}", enclosing_function(closure)));
    }
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(outcome) => outcome.map_err(|error| report(closure, &error.to_string(), (&error).into())),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let message = format!("internal error: {}", message.unwrap_or("a panic"));
            Err(report(closure, &message, miopenStatus_t::miopenStatusInternalError))
        }
    }
}

/// `miopenCreate` for `MIOpen::capi::handle::miopenCreate::{{closure}}`.
fn enclosing_function(closure: &str) -> &str {
    closure.rsplit("::").find(|segment| !segment.starts_with('{')).unwrap_or(closure)
}

#[cold]
fn report(closure: &str, message: &str, status: miopenStatus_t) -> miopenStatus_t {
    let message = format!("{}: {}", enclosing_function(closure), message.trim_end().replace('\0', ""));
    log::write_line(format_args!("MIOpen Error: {message}"));
    // A call from a C++ static destructor finds the thread's storage gone.
    let _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    status
}

/// Valid until the next failure on this thread.
pub(super) fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Adds an argument to the trace of the current call.
pub(super) fn trace(name: &str, value: &(impl Debug + ?Sized)) {
    if *TRACING {
        log::write_line(format_args!("MIOpen(OpenCL):     {name} = {value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("broken {}", 1)), miopenStatus_t::miopenStatusInternalError);
        let message = unsafe { CStr::from_ptr(last_error()) };
        assert_eq!(message, c"a_panic_becomes_a_status_and_a_message: internal error: broken 1");
    }
}
