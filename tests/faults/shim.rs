//! Builds the shims, and routes this process's OpenCL calls through `opencl_shim.c`.

use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, ptr};

use MIOpen::runtime::Device;
use parking_lot::{Mutex, MutexGuard};

/// Empty when the tests start.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faults");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
});

/// The flags for a shim that `OPENCL_DYLIB_PATH` names.
pub const BEFORE_LOADER: [&str; 4] = ["-shared", "-fPIC", "-Wl,--no-as-needed", "-l:libOpenCL.so.1"];

pub fn build(name: &str, flags: &[&str]) -> PathBuf {
    let (source, built) = (format!("{}/tests/faults/{name}.c", env!("CARGO_MANIFEST_DIR")), FOLDER.join(name));
    assert!(Command::new("cc").args([&source, "-o"]).arg(&built).args(flags).arg("-ldl").status().unwrap().success());
    built
}

/// What `setup` sets, and child processes must not inherit.
pub const VARIABLES: [&str; 5] =
    ["OPENCL_DYLIB_PATH", "MIOPEN_CUSTOM_CACHE_DIR", "POCL_DEVICES", "MIOPEN_DISABLE_CACHE", "MIOPEN_LOG_LEVEL"];

static STATE: LazyLock<extern "C" fn() -> *mut State> = LazyLock::new(|| {
    let shim = build("opencl_shim", &BEFORE_LOADER);
    let values = [shim.to_str().unwrap(), FOLDER.to_str().unwrap(), "pthread pthread", "0", "1"];
    unsafe {
        VARIABLES.iter().zip(values).for_each(|(name, value)| env::set_var(name, value));
        let library = libc::dlopen(CString::new(values[0]).unwrap().as_ptr(), libc::RTLD_NOW);
        std::mem::transmute(libc::dlsym(library, c"shim_state".as_ptr()))
    }
});

/// This thread's, as `opencl_shim.c` lays it out.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct State {
    calls_until_fault: i64,
    fault_code: i64,
    pub references: i64,
    pub compilations: i64,
    pub launches: i64,
    pub allocations: i64,
    only_function: *const c_char,
    failed_function: *const c_char,
}

pub fn state() -> State {
    unsafe { *STATE() }
}

/// The way into OpenCL for every test here, so that the shim comes first. Tests take turns, because a call may
/// free what another thread has abandoned, which would upset the counts of both.
pub fn device() -> (MutexGuard<'static, ()>, Device) {
    static TURN: Mutex<()> = Mutex::new(());
    state();
    (TURN.lock(), Device::preferred().unwrap())
}

/// Runs `work` while the call with this index fails, counting calls of one function or of all.
/// Also gives the function that failed, if there were that many calls.
pub fn failing<T>(only: Option<&CStr>, index: i64, code: i32, work: impl FnOnce() -> T) -> (T, Option<&'static str>) {
    let only_function = only.map_or(ptr::null(), CStr::as_ptr);
    let failed_function = ptr::null();
    unsafe {
        *STATE() =
            State { calls_until_fault: index, fault_code: code.into(), only_function, failed_function, ..state() };
        let result = work();
        (*STATE()).fault_code = 0;
        (result, state().failed_function.as_ref().map(|name| CStr::from_ptr(name).to_str().unwrap()))
    }
}
