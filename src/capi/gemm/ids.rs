//! The numbers by which MIOpenGEMM's callers know a geometry. Plans are found by geometry, so no call relies on one.

use std::ffi::c_int;
use std::num::NonZeroUsize;
use std::sync::LazyLock;

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::gemm::Geometry;

/// As many as upstream holds before it fails.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(20_000).unwrap();

struct Ids {
    known: LruCache<Geometry, c_int, FxBuildHasher>,
    next: c_int,
}

static IDS: LazyLock<Mutex<Ids>> =
    LazyLock::new(|| Mutex::new(Ids { known: LruCache::with_hasher(REMEMBERED, FxBuildHasher), next: 0 }));

pub(super) fn of(mut geometry: Geometry) -> c_int {
    (geometry.a.offset, geometry.b.offset, geometry.c.offset) = (0, 0, 0);
    let Ids { known, next } = &mut *IDS.lock();
    *known.get_or_insert(geometry, || std::mem::replace(next, next.checked_add(1).unwrap_or(0)))
}

pub(super) fn forget(id: usize) {
    let known = &mut IDS.lock().known;
    let geometry = known.iter().find(|&(_, &listed)| listed as usize == id).map(|(&geometry, _)| geometry);
    geometry.map(|geometry| known.pop(&geometry));
}
