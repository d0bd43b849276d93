//! Turns a plan into kernels, binds a call's arguments to them and enqueues them.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use opencl3::{command_queue, event};
use smallvec::SmallVec;

use super::scratch::Scratch;
use super::step::Step;
use super::{Buffer, BufferRef, Event, Plan, Queue};
use crate::error::{During, Result};

/// The arguments that change from call to call.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// One for each of the problem's operands.
    pub buffers: &'a [BufferRef<'a>],
    /// Alpha, beta, then whatever else the problem defines.
    pub scalars: &'a [f64],
    pub workspace: BufferRef<'a>,
    pub workspace_bytes: u64,
    /// Without these, the call is ordered after all earlier work on the queue and before all later work.
    pub events: Option<Events<'a>>,
    /// Wait for the kernels and report their time.
    pub timed: bool,
    /// Run as on a new queue, wherever the last kernel stopped. Repeated calls then find little of their data in the cache.
    pub isolated: bool,
}

impl<'a> Call<'a> {
    pub fn new(buffers: &'a [BufferRef<'a>], scalars: &'a [f64]) -> Self {
        Self {
            buffers,
            scalars,
            workspace: BufferRef::NULL,
            workspace_bytes: 0,
            events: None,
            timed: false,
            isolated: false,
        }
    }

    /// A null workspace counts as an empty one, whatever size is claimed for it.
    pub fn with_workspace(self, workspace: BufferRef<'a>, bytes: u64) -> Self {
        Self { workspace, workspace_bytes: if workspace.is_null() { 0 } else { bytes }, ..self }
    }
}

/// Ordering as OpenCL's own calls have it.
#[derive(Clone, Copy)]
pub struct Events<'a> {
    wait_for: &'a [*mut c_void],
    wants_event: bool,
}

impl<'a> Events<'a> {
    /// # Safety
    /// `wait_for` holds live `cl_event`s.
    pub unsafe fn new(wait_for: &'a [*mut c_void], wants_event: bool) -> Self {
        Self { wait_for, wants_event }
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// Completes with the last kernel, if the call asked for it.
    pub event: Option<Event>,
    /// The kernels' times summed, if the call was timed.
    pub seconds: Option<f64>,
}

/// A plan's kernels, with their constant arguments already set. It runs on the queue that loaded it.
pub struct Executable {
    steps: Vec<Step>,
    workspace: u64,
    uses_counters: bool,
}

impl Executable {
    pub fn workspace(&self) -> u64 {
        self.workspace
    }
}

/// A wait list as OpenCL takes it: an empty one must be null.
fn as_list(events: &[*mut c_void]) -> (u32, *const *mut c_void) {
    (events.len() as u32, if events.is_empty() { ptr::null() } else { events.as_ptr() })
}

impl Queue {
    /// Builds the plan's programs, unless they are cached, and prepares its kernels.
    pub fn load(&self, plan: &Plan) -> Result<Executable> {
        // OpenCL 1.2 takes an empty launch for an error.
        let steps = plan.launches.iter().filter(|launch| !launch.groups.contains(&0)).map(|launch| {
            let step = Step::new(&*self.context.program(&launch.program)?, launch)?;
            step.check_limits(launch, &self.context.device).map(|()| step)
        });
        let steps: Vec<_> = steps.collect::<Result<_>>()?;
        let uses_counters = steps.iter().any(Step::uses_counters);
        Ok(Executable { steps, workspace: plan.workspace, uses_counters })
    }

    /// Enqueues the kernels. The queue's scratch stands in for a workspace that is too small.
    /// The call's buffers must have passed [`BufferRef::check`].
    pub fn execute(&self, executable: &Executable, call: &Call) -> Result<Outcome> {
        let stopwatch =
            (call.timed && !self.has_profiling).then(|| self.finish().map(|()| Instant::now())).transpose()?;
        let mut events = self.enqueue(executable, call)?;
        let seconds = match stopwatch {
            Some(start) => Some(self.finish().map(|()| start.elapsed().as_secs_f64())?),
            None => call.timed.then(|| events.iter().map(kernel_seconds).sum()).transpose()?,
        };
        Ok(Outcome { event: events.pop().filter(|_| call.events.is_some_and(|events| events.wants_event)), seconds })
    }

    /// Runs the kernels and gives the time of each. The queue must have profiling.
    pub fn profile(&self, executable: &Executable, call: &Call) -> Result<Vec<f64>> {
        let events = self.enqueue(executable, &Call { timed: true, isolated: true, ..*call })?;
        let mut times = events.iter().map(kernel_seconds);
        executable
            .steps
            .iter()
            .map(|step| step.runs_in(call).then(|| times.next()).flatten().unwrap_or(Ok(0.0)))
            .collect()
    }

    /// The wall time of one of `runs` calls made back to back, each isolated.
    pub fn seconds_per_run(&self, executable: &Executable, call: &Call, runs: u32) -> Result<f64> {
        let call = &Call { isolated: true, ..*call };
        self.finish()?;
        let start = Instant::now();
        (0..runs).try_for_each(|_| self.enqueue(executable, call).map(drop))?;
        self.finish().map(|()| start.elapsed().as_secs_f64() / f64::from(runs))
    }

    /// Returns the events that were needed, the last launch's last.
    fn enqueue(&self, executable: &Executable, call: &Call) -> Result<SmallVec<Event, 4>> {
        let mut scratch = self.scratch.lock();
        let uses_scratch = executable.workspace > call.workspace_bytes;
        if uses_scratch {
            scratch.reserve(self, executable.workspace)?;
        }
        if executable.uses_counters {
            scratch.reserve_counters(self)?;
        }
        let Scratch { buffer, counters, last_use } = &mut *scratch;
        let workspace = buffer.as_ref().filter(|_| uses_scratch).map_or(call.workspace, Buffer::as_ref);
        let counters = counters.as_ref().map_or(BufferRef::NULL, Buffer::as_ref);
        let takes_turns = uses_scratch || executable.uses_counters;
        let mut wait_for: SmallVec<_, 4> = call.events.map_or(&[][..], |events| events.wait_for).into();
        wait_for.extend(last_use.iter().filter(|_| takes_turns).map(Event::raw));

        let fenced = self.out_of_order && call.events.is_none();
        if fenced {
            self.barrier()?;
        }
        let wants_event = call.events.is_some_and(|events| events.wants_event);
        let mut events = SmallVec::<Event, 4>::new();
        let mut is_reversed = !call.isolated && self.was_reversed.load(Relaxed);
        for (index, step) in executable.steps.iter().enumerate().filter(|(_, step)| step.runs_in(call)) {
            is_reversed = step.is_reversible && !is_reversed;
            self.was_reversed.store(is_reversed, Relaxed);
            step.bind(call, workspace, counters, is_reversed)?;
            // An event costs the driver time, so none is made unless something needs it.
            let needs_event = self.out_of_order || call.timed || wants_event && index + 1 == executable.steps.len();
            events.extend(self.launch(step, &wait_for, needs_event)?);
            wait_for.clear();
            if let Some(done) = events.last().filter(|_| self.out_of_order) {
                wait_for.push(done.raw());
                // After every launch, because the next one may fail while this one is still in flight.
                if takes_turns {
                    *last_use = Some(done.retained()?);
                }
            }
        }
        if executable.steps.is_empty() && call.events.is_some() {
            events.push(self.marker(&wait_for)?);
        }
        if fenced {
            self.barrier()?;
        }
        Ok(events)
    }

    fn launch(&self, step: &Step, wait_for: &[*mut c_void], needs_event: bool) -> Result<Option<Event>> {
        let mut event = ptr::null_mut();
        let event_out = if needs_event { &raw mut event } else { ptr::null_mut() };
        let (count, list) = as_list(wait_for);
        let (global, local) = (step.global.as_ptr(), step.local.as_ptr());
        // The wrapper in opencl3 always asks for an event.
        let status = cl3::load_library().as_ref().ok().and_then(|api| {
            api.clEnqueueNDRangeKernel(
                self.raw(),
                step.kernel.raw(),
                3,
                ptr::null(),
                global,
                local,
                count,
                list,
                event_out,
            )
        });
        match status.unwrap_or(cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE) {
            // SAFETY: the event is new.
            cl3::error_codes::CL_SUCCESS => Ok(needs_event.then(|| unsafe { Event::adopt(event) })),
            code => Err(code).during("clEnqueueNDRangeKernel"),
        }
    }

    fn barrier(&self) -> Result<Event> {
        // SAFETY: the wait list is empty, and the event is new.
        unsafe {
            let event = command_queue::enqueue_barrier_with_wait_list(self.raw(), 0, ptr::null());
            Ok(Event::adopt(event.during("clEnqueueBarrierWithWaitList")?))
        }
    }

    fn marker(&self, wait_for: &[*mut c_void]) -> Result<Event> {
        let (count, list) = as_list(wait_for);
        // SAFETY: the list holds live events, and the one returned is new.
        unsafe {
            let event = command_queue::enqueue_marker_with_wait_list(self.raw(), count, list);
            Ok(Event::adopt(event.during("clEnqueueMarkerWithWaitList")?))
        }
    }
}

fn kernel_seconds(done: &Event) -> Result<f64> {
    event::wait_for_events(&[done.raw()]).during("clWaitForEvents")?;
    let time = |what| event::get_event_profiling_info(done.raw(), what).during("clGetEventProfilingInfo");
    let (start, end) = (time(event::CL_PROFILING_COMMAND_START)?, time(event::CL_PROFILING_COMMAND_END)?);
    Ok(1e-9 * end.to_ulong().saturating_sub(start.to_ulong()) as f64)
}
