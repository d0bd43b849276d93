//! Compiles several programs at once.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::thread;

use parking_lot::Mutex;

use super::{Plan, Queue};

/// Compilers recurse deeply, and expect a main thread's stack.
const STACK_BYTES: usize = 16 << 20;

static THREADS: LazyLock<usize> = LazyLock::new(|| {
    let given = std::env::var("MIOPEN_COMPILE_PARALLEL_LEVEL").ok().and_then(|level| level.parse().ok());
    given.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
});

impl Queue {
    pub fn has_built(&self, plan: &Plan) -> bool {
        plan.launches.iter().all(|launch| self.context.knows(&launch.program))
    }

    /// Fills the program cache for these plans. [`load`](Self::load) reports the failures.
    pub fn build_ahead<'a>(&self, plans: impl IntoIterator<Item = &'a Plan>) {
        let mut missing = Vec::new();
        for program in plans.into_iter().flat_map(|plan| &plan.launches).map(|launch| &launch.program) {
            if !missing.contains(&program) && !self.context.knows(program) {
                missing.push(program);
            }
        }
        let (threads, missing) = (missing.len().min(*THREADS), Mutex::new(missing.into_iter()));
        let work = || std::iter::from_fn(|| missing.lock().next()).for_each(|it| drop(self.context.program(it)));
        thread::scope(|scope| {
            for _ in 1..threads {
                // This thread does the share of one that cannot start.
                let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            }
            work();
        });
    }
}
