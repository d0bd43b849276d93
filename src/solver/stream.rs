//! Runs problems on a queue, remembering the plan chosen for each.

use std::any::Any;
use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::measurements::Revision;
use super::needs::Needs;
use super::registry::fitting;
use super::{Candidate, Problem, Request, ranked, stated_workspace};
use crate::error::{Error, Result};
use crate::log;
use crate::runtime::{Call, Executable, Outcome, Queue, SCRATCH_LIMIT};

const CACHED_PLANS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

static LOG_COMMANDS: LazyLock<bool> = LazyLock::new(|| log::switch("MIOPEN_ENABLE_LOGGING_CMD"));

/// A chosen plan, with the question that it answers.
struct Prepared<P> {
    problem: P,
    request: Request,
    workspace_limit: u64,
    revision: Revision,
    needs: Needs,
    description: String,
    executable: Executable,
}

pub struct Stream {
    /// Keyed by hash, so that a repeated call copies nothing. A collision is only a miss.
    prepared: Mutex<LruCache<u64, Arc<dyn Any + Send + Sync>, FxBuildHasher>>,
    queue: Queue,
}

impl Stream {
    pub fn new(queue: Queue) -> Self {
        Self { prepared: Mutex::new(LruCache::with_hasher(CACHED_PLANS, FxBuildHasher)), queue }
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Checks the call's buffers, then enqueues the best plan that fits its workspace or the queue's scratch.
    /// A request for a solver but for none of its variants must bring that solver's [`stated_workspace`].
    pub fn run<P: Problem>(&self, problem: &P, request: &Request, call: &Call) -> Result<Outcome> {
        log_command(problem);
        let mut prepared = self.prepare(problem, request, call.workspace_bytes.max(SCRATCH_LIMIT), Some(call))?;
        // Only here may another plan take over: once a kernel is enqueued, an output may have changed.
        let workspace = prepared.executable.workspace();
        if workspace > call.workspace_bytes
            && let Err(shortage) = self.queue.reserve_scratch(workspace)
        {
            log!(Info, "going without scratch memory: {shortage}");
            prepared = self.prepare(problem, request, call.workspace_bytes, None).map_err(|_| shortage)?;
        }
        log!(Info, "{problem}: running {}", prepared.description);
        self.queue.execute(&prepared.executable, call)
    }

    /// Does the building that [`run`](Self::run) would, ahead of time.
    pub fn compile<P: Problem>(&self, problem: &P, request: &Request, workspace_bytes: u64) -> Result<()> {
        self.prepare(problem, request, workspace_bytes.max(SCRATCH_LIMIT), None).map(drop)
    }

    /// Checks the call, if there is one, before it plans or compiles anything.
    fn prepare<P: Problem>(
        &self,
        problem: &P,
        request: &Request,
        workspace_limit: u64,
        call: Option<&Call>,
    ) -> Result<Arc<Prepared<P>>> {
        let check = |needs: &Needs| call.map_or(Ok(()), |call| needs.check(call, &self.queue));
        let question = (problem, request, workspace_limit);
        let key = FxBuildHasher.hash_one(question);
        let cached = self.prepared.lock().get(&key).and_then(|entry| entry.clone().downcast::<Prepared<P>>().ok());
        let answers = |it: &Arc<Prepared<P>>| (&it.problem, &it.request, it.workspace_limit) == question;
        if let Some(cached) = cached.filter(|it| answers(it) && it.revision.is_current()) {
            return check(&cached.needs).map(|()| cached);
        }

        let (revision, mut needs) = (Revision::current(problem), Needs::new(problem));
        check(&needs)?;
        let plans = ranked(problem, self.queue.capabilities(), request)?;
        if let Request { solver: Some(solver), variant: None } = *request {
            needs.least_workspace = stated_workspace(&plans, solver);
            check(&needs)?;
        }
        let (description, executable) = self.load_first(fitting(problem, plans, workspace_limit)?)?;
        let prepared = Arc::new(Prepared {
            problem: problem.clone(),
            request: request.clone(),
            workspace_limit,
            revision,
            needs,
            description,
            executable,
        });
        self.prepared.lock().put(key, prepared.clone());
        Ok(prepared)
    }

    /// Loads the first plan that builds, or gives the last failure.
    fn load_first<P: Problem>(&self, plans: Vec<Candidate<P>>) -> Result<(String, Executable)> {
        let mut failure = None;
        let mut broken_solvers = Vec::new();
        for candidate in plans {
            if broken_solvers.contains(&candidate.solver.id()) {
                continue;
            }
            self.queue.build_ahead([&candidate.plan]);
            match self.queue.load(&candidate.plan) {
                Ok(executable) => return Ok((candidate.to_string(), executable)),
                Err(error) => {
                    log!(Warning, "skipping {candidate}: {error}");
                    // A solver's other plans may need less of the device, but share the source. Only the plain
                    // solver's are still worth a try.
                    if matches!(error, Error::Build { .. }) && !candidate.is_plain() {
                        broken_solvers.push(candidate.solver.id());
                    }
                    failure = Some(error);
                }
            }
        }
        Err(failure.expect("there is a plan"))
    }
}

pub(super) fn log_command(problem: &impl Problem) {
    if *LOG_COMMANDS {
        log::write_line(format_args!("MIOpen(OpenCL): Command ./bin/MIOpenDriver {problem}"));
    }
}
