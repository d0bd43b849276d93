//! Runs problems on a queue, remembering the plan chosen for each.

use std::any::Any;
use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::{Access, Problem, Request, candidates};
use crate::error::{Error, Result};
use crate::log;
use crate::runtime::{Call, Executable, Outcome, Queue, SCRATCH_LIMIT};

const CACHED_PLANS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

static LOG_COMMANDS: LazyLock<bool> = LazyLock::new(|| log::switch("MIOPEN_ENABLE_LOGGING_CMD"));

/// The name, size and use of a buffer that a call must bring.
type Need = (&'static str, u64, Access);

/// A chosen plan, with the question that it answers.
struct Prepared<P> {
    problem: P,
    request: Request,
    workspace_limit: u64,
    buffers: Vec<Option<Need>>,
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
    pub fn run<P: Problem>(&self, problem: &P, request: &Request, call: &Call) -> Result<Outcome> {
        if *LOG_COMMANDS {
            log::write_line(format_args!("MIOpen(OpenCL): Command ./bin/MIOpenDriver {problem}"));
        }
        let mut prepared = self.prepare(problem, request, call.workspace_bytes.max(SCRATCH_LIMIT))?;
        self.check_buffers(&prepared.buffers, call)?;
        // Only here may another plan take over: once a kernel is enqueued, an output may have changed.
        let workspace = prepared.executable.workspace();
        if workspace > call.workspace_bytes
            && let Err(shortage) = self.queue.reserve_scratch(workspace)
        {
            log!(Info, "going without scratch memory: {shortage}");
            prepared = self.prepare(problem, request, call.workspace_bytes).map_err(|_| shortage)?;
        }
        log!(Info, "{problem}: running {}", prepared.description);
        self.queue.execute(&prepared.executable, call)
    }

    /// Does the building that [`run`](Self::run) would, ahead of time.
    pub fn compile<P: Problem>(&self, problem: &P, request: &Request, workspace_bytes: u64) -> Result<()> {
        self.prepare(problem, request, workspace_bytes.max(SCRATCH_LIMIT)).map(drop)
    }

    /// Drops the plans chosen for `problem`, so that its next call chooses afresh.
    pub fn forget<P: Problem>(&self, problem: &P) {
        let mut prepared = self.prepared.lock();
        let is_stale = |entry: &Arc<dyn Any + Send + Sync>| {
            entry.downcast_ref::<Prepared<P>>().is_some_and(|entry| entry.problem == *problem)
        };
        let stale: Vec<_> = prepared.iter().filter(|(_, entry)| is_stale(entry)).map(|(&key, _)| key).collect();
        for key in stale {
            prepared.pop(&key);
        }
    }

    fn check_buffers(&self, needs: &[Option<Need>], call: &Call) -> Result<()> {
        let workspace = (call.workspace_bytes > 0).then_some(("the workspace", call.workspace_bytes, Access::Write));
        for (need, buffer) in needs.iter().zip(call.buffers).chain([(&workspace, &call.workspace)]) {
            let Some((name, bytes, access)) = *need else { continue };
            buffer.check(name, bytes, &self.queue)?;
            if access != Access::Read {
                buffer.check_writable(name)?;
            }
        }
        Ok(())
    }

    fn prepare<P: Problem>(&self, problem: &P, request: &Request, workspace_limit: u64) -> Result<Arc<Prepared<P>>> {
        let question = (problem, request, workspace_limit);
        let key = FxBuildHasher.hash_one(question);
        let cached = self.prepared.lock().get(&key).and_then(|entry| entry.clone().downcast::<Prepared<P>>().ok());
        if let Some(cached) = cached.filter(|entry| (&entry.problem, &entry.request, entry.workspace_limit) == question)
        {
            return Ok(cached);
        }
        let (description, executable) = self.load_best(problem, request, workspace_limit)?;
        let buffers = problem.operands().into_iter().map(|it| Some((it.name, it.tensor?.bytes(), it.access)));
        let prepared = Arc::new(Prepared {
            problem: problem.clone(),
            request: request.clone(),
            workspace_limit,
            buffers: buffers.collect(),
            description,
            executable,
        });
        self.prepared.lock().put(key, prepared.clone());
        Ok(prepared)
    }

    /// Loads the likeliest winner that fits and builds.
    fn load_best<P: Problem>(
        &self,
        problem: &P,
        request: &Request,
        workspace_limit: u64,
    ) -> Result<(String, Executable)> {
        let mut failure = Error::BadParm(format!("no plan for {problem} fits a workspace of {workspace_limit} bytes"));
        let mut broken_solvers = Vec::new();
        for candidate in candidates(problem, self.queue.capabilities(), request)? {
            if candidate.plan.workspace > workspace_limit || broken_solvers.contains(&candidate.solver.id()) {
                continue;
            }
            let description = format!("{} {}", candidate.solver.name(), candidate.plan.variant);
            match self.queue.load(&candidate.plan) {
                Ok(executable) => return Ok((description, executable)),
                Err(error) => {
                    log!(Warning, "skipping {description}: {error}");
                    // A solver's other plans may need less of the device, but share the source.
                    if matches!(error, Error::Build { .. }) {
                        broken_solvers.push(candidate.solver.id());
                    }
                    failure = error;
                }
            }
        }
        Err(failure)
    }
}
