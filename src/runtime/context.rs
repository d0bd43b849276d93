//! One device in one OpenCL context, with the programs built for it.

use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock, Weak};

use lru::LruCache;
use parking_lot::Mutex;

use super::object::Object;
use super::{Device, Program, compiler};
use crate::error::{During, Error, Result};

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

    /// Whether `program` has been built, or is being built.
    pub fn knows(&self, program: &Program) -> bool {
        self.programs.lock().contains(program)
    }

    /// Builds `program` once, however many threads ask for it.
    pub fn program(&self, program: &Program) -> Result<Arc<Object>> {
        let slot = self.programs.lock().get_or_insert_ref(program, Slot::default).clone();
        let built = slot.get_or_init(|| compiler::build(self, program).map(Arc::new)).clone();
        // A compiler's refusal would only repeat, but a shortage of memory may pass.
        if built.as_ref().is_err_and(|error| !matches!(error, Error::Build { .. })) {
            self.programs.lock().pop(program);
        }
        built
    }
}
