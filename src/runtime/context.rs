//! One device in one OpenCL context, with the programs built for it.

use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::ptr;
use std::sync::{Arc, OnceLock, Weak};

use lru::LruCache;
use opencl3::program;
use parking_lot::Mutex;

use super::object::Object;
use super::{Device, Dialect, Program};
use crate::error::{During, Error, Result};
use crate::log;

const CACHED_PROGRAMS: NonZeroUsize = NonZeroUsize::new(512).unwrap();

static LIVE: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());

/// Filled by the first thread that needs it. Others wait there, not on the whole cache.
type Slot = Arc<OnceLock<Result<Arc<Object>>>>;

pub(super) struct Context {
    programs: Mutex<LruCache<Program, Slot>>,
    object: Object,
    pub device: Device,
}

impl Context {
    /// The state that all queues on this context and device share.
    ///
    /// # Safety
    /// `context` is a live context that holds `device`.
    pub unsafe fn shared(context: *mut c_void, device: *mut c_void) -> Result<Arc<Self>> {
        let mut live = LIVE.lock();
        live.retain(|known| known.strong_count() > 0);
        let same = |known: &Arc<Self>| known.raw() == context && known.device.id() == device;
        if let Some(known) = live.iter().filter_map(Weak::upgrade).find(same) {
            return Ok(known);
        }
        // SAFETY: the context is live, and the reference adopted is the one just taken.
        let object = unsafe {
            cl3::context::retain_context(context).during("clRetainContext")?;
            Object::adopt(context, cl3::context::release_context)
        };
        let programs = Mutex::new(LruCache::new(CACHED_PROGRAMS));
        let created = Arc::new(Self { programs, object, device: Device::query(device)? });
        live.push(Arc::downgrade(&created));
        Ok(created)
    }

    pub fn raw(&self) -> *mut c_void {
        self.object.raw()
    }

    /// Builds `program` once, however many threads ask for it.
    pub fn program(&self, program: &Program) -> Result<Arc<Object>> {
        let slot = self.programs.lock().get_or_insert_ref(program, Slot::default).clone();
        let built = slot.get_or_init(|| self.compile(program).map(Arc::new)).clone();
        // A compiler's refusal would only repeat, but a shortage of memory may pass.
        if built.as_ref().is_err_and(|error| !matches!(error, Error::Build { .. })) {
            self.programs.lock().pop(program);
        }
        built
    }

    fn compile(&self, program: &Program) -> Result<Object> {
        log!(Info, "compiling {}", program.file);
        let source = program.source(&self.device.capabilities);
        let created =
            program::create_program_with_source(self.raw(), &[&source]).during("clCreateProgramWithSource")?;
        let built = self.build(created, program)?;
        match program.dialect {
            Dialect::OpenCl => Ok(built),
            Dialect::Sm90a => {
                let ptx = Program::retarget(&String::from_utf8_lossy(&binary(&built)?));
                self.load(ptx.as_bytes(), program)
            }
        }
    }

    fn load(&self, binary: &[u8], program: &Program) -> Result<Object> {
        // SAFETY: the device belongs to the context.
        let created = unsafe { program::create_program_with_binary(self.raw(), &[self.device.id()], &[binary]) };
        self.build(created.during("clCreateProgramWithBinary")?, program)
    }

    fn build(&self, created: *mut c_void, program: &Program) -> Result<Object> {
        // SAFETY: both callers have just created the program.
        let object = unsafe { Object::adopt(created, program::release_program) };
        // Some compilers print their warnings on the caller's stderr.
        match program::build_program(created, &[self.device.id()], c"-w", None, ptr::null_mut()) {
            Err(cl3::error_codes::CL_BUILD_PROGRAM_FAILURE | cl3::error_codes::CL_INVALID_BINARY) => {
                let log = program::get_program_build_info(created, self.device.id(), program::CL_PROGRAM_BUILD_LOG);
                Err(Error::Build { file: program.file, log: log.map(String::from).unwrap_or_default() })
            }
            other => other.during("clBuildProgram").map(|()| object),
        }
    }
}

/// The binary for the one device that the program was built for.
fn binary(built: &Object) -> Result<Vec<u8>> {
    let all = program::get_program_info(built.raw(), program::CL_PROGRAM_BINARIES).during("clGetProgramInfo")?;
    Ok(all.to_vec_vec_uchar().into_iter().find(|binary| !binary.is_empty()).unwrap_or_default())
}
