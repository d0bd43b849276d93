//! Asks a problem's solvers for their plans and ranks them.

use std::fmt;
use std::sync::LazyLock;

use super::{Problem, Refusal, Solver, measurements, needs};
use crate::error::{Error, Result};
use crate::runtime::{Capabilities, Plan, Scalar, slowest_of};
use crate::{log, require};

/// Names or ids, separated by semicolons. Operations that have none of these solvers are not restricted.
static ONLY_SOLVERS: LazyLock<Vec<String>> = LazyLock::new(|| {
    std::env::var("MIOPEN_DEBUG_FIND_ONLY_SOLVER").unwrap_or_default().split(';').map(String::from).collect()
});

/// Narrows the choice of plan. The default leaves it free.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    pub solver: Option<u64>,
    /// Preferred if the solver still offers it.
    pub variant: Option<String>,
}

pub struct Candidate<P: 'static> {
    pub solver: &'static dyn Solver<P>,
    pub plan: Plan,
    /// The seconds that Find measured. Only [`ranked`] fills it in.
    pub measured: Option<f64>,
    /// Its place among the plans as the solvers listed them, which settles ties.
    pub(super) place: usize,
}

impl<P> Candidate<P> {
    /// Asks for this very plan again.
    pub fn request(&self) -> Request {
        Request { solver: Some(self.solver.id()), variant: Some(self.plan.variant.clone()) }
    }

    /// Measured, or else estimated.
    pub fn seconds(&self) -> f64 {
        self.measured.unwrap_or(self.plan.seconds)
    }
}

impl<P: Problem> Candidate<P> {
    /// Whether it comes from the last solver, which takes every problem.
    pub(super) fn is_plain(&self) -> bool {
        P::SOLVERS.last().is_some_and(|plain| plain.id() == self.solver.id())
    }
}

impl<P> fmt::Display for Candidate<P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.solver.name(), self.plan.variant)
    }
}

/// Every plan that `request` allows, lowest estimate first. Never empty.
pub fn candidates<P: Problem>(problem: &P, device: &Capabilities, request: &Request) -> Result<Vec<Candidate<P>>> {
    let mut found = Vec::new();
    let mut refusals = Vec::new();
    for solver in allowed_solvers::<P>(request)? {
        match possible_plans(solver, problem, device) {
            Ok(plans) => {
                let placed = plans.into_iter().zip(found.len()..);
                found.extend(placed.map(|(plan, place)| Candidate { solver, plan, measured: None, place }));
            }
            Err(refusal) => {
                log!(Detail, "{} refuses {problem}: {refusal}", solver.name());
                refusals.push(format!("{}: {refusal}", solver.name()));
            }
        }
    }
    if found.is_empty() {
        let message = format!("no solver takes {problem} ({})", refusals.join("; "));
        return Err(if request.solver.is_some() { Error::BadParm(message) } else { Error::NotImplemented(message) });
    }
    found.sort_by(|a, b| a.plan.seconds.total_cmp(&b.plan.seconds));
    found.sort_by_key(|candidate| Some(&candidate.plan.variant) != request.variant.as_ref());
    Ok(found)
}

/// Leaves out the plans whose workspace no buffer on the device can hold, and counts the host's time into the others'.
fn possible_plans<P>(solver: &dyn Solver<P>, problem: &P, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
    let mut plans = solver.plans(problem, device)?;
    plans.retain(|plan| plan.workspace <= device.max_buffer_bytes);
    for plan in &mut plans {
        // The others run only to blend, which is rare.
        let launches = plan.launches.iter().filter(|launch| launch.condition == Scalar::ONE).count();
        plan.seconds = slowest_of([plan.seconds, launches as f64 * device.enqueue_seconds()]);
    }
    needs(!plans.is_empty(), "no plan fits the device's memory").map(|()| plans)
}

/// The [`candidates`] in the order in which calls try them: those that Find has measured lead, fastest first.
pub fn ranked<P: Problem>(problem: &P, device: &Capabilities, request: &Request) -> Result<Vec<Candidate<P>>> {
    let mut found = candidates(problem, device, request)?;
    lead_with_measured(problem, device, &mut found);
    found.sort_by_key(|candidate| Some(&candidate.plan.variant) != request.variant.as_ref());
    Ok(found)
}

pub(super) fn lead_with_measured<P: Problem>(problem: &P, device: &Capabilities, plans: &mut [Candidate<P>]) {
    let Some(known) = measurements::recall(problem, device) else { return };
    for Candidate { solver, plan, measured, .. } in plans.iter_mut() {
        let same = known.fastest_first.iter().find(|it| it.solver == solver.id() && it.variant == plan.variant);
        *measured = same.map(|it| it.seconds);
    }
    let time = |it: &Candidate<P>| it.measured.unwrap_or(f64::INFINITY);
    plans.sort_by(|a, b| time(a).total_cmp(&time(b)));
}

/// The workspace that a caller who names `solver` must bring. It goes by the estimates alone, so that no later Find
/// changes what the caller was told.
pub fn stated_workspace<P>(plans: &[Candidate<P>], solver: u64) -> u64 {
    let own = plans.iter().filter(|it| it.solver.id() == solver).map(|it| &it.plan);
    let favourite = own.min_by(|a, b| a.seconds.total_cmp(&b.seconds).then(a.workspace.cmp(&b.workspace)));
    favourite.map_or(0, |plan| plan.workspace)
}

/// The plans whose workspace is at most `limit` bytes. Never empty.
pub(super) fn fitting<P: Problem>(problem: &P, mut plans: Vec<Candidate<P>>, limit: u64) -> Result<Vec<Candidate<P>>> {
    plans.retain(|candidate| candidate.plan.workspace <= limit);
    require!(!plans.is_empty(), "no plan for {problem} fits a workspace of {limit} bytes").map(|()| plans)
}

/// Whether `MIOPEN_DEBUG_FIND_ONLY_SOLVER` rules out some of the solvers.
pub(super) fn is_restricted<P: Problem>() -> bool {
    allowed_solvers::<P>(&Request::default()).is_ok_and(|allowed| allowed.len() < P::SOLVERS.len())
}

fn allowed_solvers<P: Problem>(request: &Request) -> Result<Vec<&'static dyn Solver<P>>> {
    let matching = |wanted: &dyn Fn(&dyn Solver<P>) -> bool| -> Vec<_> {
        P::SOLVERS.iter().copied().filter(|&solver| wanted(solver)).collect()
    };
    if let Some(id) = request.solver {
        let requested = matching(&|solver| solver.id() == id);
        require!(!requested.is_empty(), "no solver has the id {id}")?;
        return Ok(requested);
    }
    let forced =
        matching(&|solver| ONLY_SOLVERS.iter().any(|only| only == solver.name() || only.parse() == Ok(solver.id())));
    Ok(if forced.is_empty() { P::SOLVERS.to_vec() } else { forced })
}
