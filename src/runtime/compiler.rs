//! Builds a program for a context: from the disk cache if it can, else from source.

use std::ffi::{CString, c_void};
use std::ptr;
use std::time::Instant;

use cl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BINARY};
use opencl3::program;
use parking_lot::Mutex;

use super::context::Context;
use super::disk_cache::Entry;
use super::object::Object;
use super::{Dialect, Program, stored_file};
use crate::error::{During, Error, Result};
use crate::log;

/// Contexts that need the same program take turns, so that one compiles it and the others find it on disk.
/// Processes do not wait for each other, because one that was stopped would hang the rest.
static TURNS: [Mutex<()>; 4096] = [const { Mutex::new(()) }; 4096];

pub(super) fn build(context: &Context, program: &Program) -> Result<Object> {
    let source = program.source(&context.device.capabilities);
    let key = format!("{}\n{:?}\n{:?}\n{source}", context.device.identity, options(program), program.dialect);
    let key = stored_file::digest(key.as_bytes());
    let entry = Entry::new(&context.device, &key);
    let _turn = TURNS[usize::from_str_radix(&key[..3], 16).expect("digests are hex")].lock();

    if let Some(stored) = entry.as_ref().and_then(Entry::read) {
        match from_binary(context, program, &stored) {
            Ok(built) => return Ok(built),
            Err(error) => log!(Info, "the driver rejects the stored binary: {error}"),
        }
    }

    let start = Instant::now();
    let created = program::create_program_with_source(context.raw(), &[&source]);
    let mut built = finish(context, program, created.during("clCreateProgramWithSource")?)?;
    let binary = match program.dialect {
        Dialect::OpenCl => entry.as_ref().and_then(|_| binary_of(&built).ok()),
        Dialect::Sm90a => {
            let ptx = binary_of(&built)?;
            built = from_binary(context, program, &ptx)?;
            Some(ptx)
        }
    };
    if let (Some(entry), Some(binary)) = (entry, binary) {
        entry.write(&binary);
    }
    log!(Info, "compiled {} in {:.2?}", program.file, start.elapsed());
    Ok(built)
}

fn options(program: &Program) -> CString {
    let limit = program.most_registers.map(|most| format!(" -cl-nv-maxrregcount={most}"));
    // Some compilers print their warnings on the caller's stderr.
    CString::new(format!("-w{}", limit.unwrap_or_default())).expect("options hold no NUL")
}

/// `binary` is as the compiler gave it, so that an entry depends on nothing outside its key.
fn from_binary(context: &Context, program: &Program, binary: &[u8]) -> Result<Object> {
    let retargeted = (program.dialect == Dialect::Sm90a).then(|| Program::retarget(&String::from_utf8_lossy(binary)));
    let binary = retargeted.as_ref().map_or(binary, String::as_bytes);
    // SAFETY: the device belongs to the context.
    let created = unsafe { program::create_program_with_binary(context.raw(), &[context.device.id()], &[binary]) };
    finish(context, program, created.during("clCreateProgramWithBinary")?)
}

fn finish(context: &Context, program: &Program, created: *mut c_void) -> Result<Object> {
    // SAFETY: both callers have just created the program.
    let object = unsafe { Object::adopt(created, program::release_program) };
    let device = context.device.id();
    match program::build_program(created, &[device], &options(program), None, ptr::null_mut()) {
        Err(CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BINARY) => {
            let log = program::get_program_build_info(created, device, program::CL_PROGRAM_BUILD_LOG);
            Err(Error::Build { file: program.file, log: log.map(String::from).unwrap_or_default() })
        }
        other => other.during("clBuildProgram").map(|()| object),
    }
}

/// The binary for the one device that the program was built for.
fn binary_of(built: &Object) -> Result<Vec<u8>> {
    let all = program::get_program_info(built.raw(), program::CL_PROGRAM_BINARIES).during("clGetProgramInfo")?;
    let found = all.to_vec_vec_uchar().into_iter().find(|binary| !binary.is_empty());
    found.ok_or_else(|| Error::Other("the driver gives no program binary".into()))
}
