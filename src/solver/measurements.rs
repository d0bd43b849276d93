//! What Find has measured, for each problem on each device. Exhaustive results also go to the tuning store.

use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::Problem;
use super::tuning::Store;
use crate::runtime::Capabilities;

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

static KNOWN: LazyLock<Mutex<LruCache<Subject, Arc<Measurements>>>> =
    LazyLock::new(|| Mutex::new(LruCache::sparse(REMEMBERED)));

/// Counts the changes to the measurements of the problems that hash to each place.
static REVISIONS: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Measurement {
    pub solver: u64,
    pub variant: String,
    pub seconds: f64,
}

#[derive(Debug, PartialEq)]
pub(super) struct Measurements {
    pub fastest_first: Vec<Measurement>,
    pub exhaustive: bool,
}

/// What was measured, and where. It leaves out the driver's version, so that an update loses no tuning.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    pub device: String,
    pub problem: String,
}

impl Subject {
    fn new(problem: &impl Problem, device: &Capabilities) -> Self {
        Self {
            device: format!("{}, {} compute units", device.name, device.compute_units),
            problem: problem.to_string(),
        }
    }
}

pub(super) fn recall(problem: &impl Problem, device: &Capabilities) -> Option<Arc<Measurements>> {
    let subject = Subject::new(problem, device);
    if let Some(known) = KNOWN.lock().get(&subject) {
        return Some(known.clone());
    }
    let stored = Measurements { fastest_first: Store::user()?.read(&subject)?, exhaustive: true };
    Some(KNOWN.lock().get_or_insert(subject, || Arc::new(stored)).clone())
}

pub(super) fn record(problem: &impl Problem, device: &Capabilities, mut measurements: Measurements) {
    let subject = Subject::new(problem, device);
    if let Some(store) = Store::user().filter(|_| measurements.exhaustive) {
        store.write(&subject, &measurements.fastest_first);
    }
    let mut known = KNOWN.lock();
    // A short race includes the winner so far, so it undoes no exhaustive one.
    measurements.exhaustive |= known.peek(&subject).is_some_and(|earlier| earlier.exhaustive);
    known.put(subject, Arc::new(measurements));
    Revision::counter(problem).fetch_add(1, Ordering::Release);
}

pub(super) fn erase(problem: &impl Problem, device: &Capabilities) {
    let subject = Subject::new(problem, device);
    Store::user().inspect(|store| store.remove(&subject));
    KNOWN.lock().pop(&subject);
    Revision::counter(problem).fetch_add(1, Ordering::Release);
}

/// Tells any stream, for the price of one load, whether a plan that it chose may have been beaten since.
pub(super) struct Revision {
    counter: &'static AtomicU64,
    seen: u64,
}

impl Revision {
    pub fn current(problem: &impl Problem) -> Self {
        let counter = Self::counter(problem);
        Self { counter, seen: counter.load(Ordering::Acquire) }
    }

    pub fn is_current(&self) -> bool {
        self.counter.load(Ordering::Acquire) == self.seen
    }

    fn counter(problem: &impl Problem) -> &'static AtomicU64 {
        &REVISIONS[FxBuildHasher.hash_one(problem) as usize % REVISIONS.len()]
    }
}
