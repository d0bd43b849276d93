//! Measures plans on the device, so that the fastest runs from then on.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::measurements::{self, Measurement, Measurements};
use super::needs::Needs;
use super::registry::{fitting, is_restricted, lead_with_measured};
use super::shortlist::shortlist;
use super::stream::log_command;
use super::timing::{Lap, fastest_first};
use super::{Candidate, Problem, Request, ranked};
use crate::error::{Error, Result};
use crate::log;
use crate::runtime::{Call, Capabilities, Queue, SCRATCH_LIMIT};

/// Where programs build one at a time, a quick Find starts no more after this. The next may take as long again.
const QUICK_BUILDING: Duration = Duration::from_millis(800);

/// How hard [`find`] looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Runs nothing.
    Estimate,
    /// Measures those of a few likely plans that build quickly, unless that has been done.
    Likely,
    /// Measures a few likely plans.
    LikelyAgain,
    /// Measures every plausible plan and stores the result, unless that has been done.
    Exhaustive,
    /// Measures every plausible plan and stores the result.
    ExhaustiveAgain,
}

/// `MIOPEN_FIND_ENFORCE`.
#[derive(Clone, Copy, PartialEq)]
enum Enforce {
    None,
    DbUpdate,
    Search,
    SearchDbUpdate,
    DbClean,
}

static ENFORCE: LazyLock<Enforce> = LazyLock::new(|| {
    let choices = [
        ("NONE", 1, Enforce::None),
        ("DB_UPDATE", 2, Enforce::DbUpdate),
        ("SEARCH", 3, Enforce::Search),
        ("SEARCH_DB_UPDATE", 4, Enforce::SearchDbUpdate),
        ("DB_CLEAN", 5, Enforce::DbClean),
    ];
    log::choice("MIOPEN_FIND_ENFORCE", &choices).unwrap_or(Enforce::None)
});

impl Effort {
    fn is_exhaustive(self) -> bool {
        matches!(self, Self::Exhaustive | Self::ExhaustiveAgain)
    }

    fn enforced(self) -> Self {
        match *ENFORCE {
            Enforce::None => self,
            Enforce::DbUpdate if self.is_exhaustive() => Self::ExhaustiveAgain,
            Enforce::DbUpdate | Enforce::DbClean => Self::LikelyAgain,
            Enforce::Search if self.is_exhaustive() => self,
            Enforce::Search => Self::Exhaustive,
            Enforce::SearchDbUpdate => Self::ExhaustiveAgain,
        }
    }
}

/// The plans that fit the call's workspace or the queue's scratch, fastest first: those that have been measured, or
/// all by their estimates if none has. Later calls on this device run the first. Never empty.
///
/// Plans run on the call's buffers. `progress` hears how many have been measured, and of how many.
pub fn find<P: Problem>(
    queue: &Queue,
    problem: &P,
    call: &Call,
    effort: Effort,
    progress: &dyn Fn(usize, usize),
) -> Result<Vec<Candidate<P>>> {
    log_command(problem);
    Needs::new(problem).check(call, queue)?;
    let (device, effort, limit) = (queue.capabilities(), effort.enforced(), call.workspace_bytes.max(SCRATCH_LIMIT));
    if *ENFORCE == Enforce::DbClean {
        measurements::erase(problem, device);
    }
    let mut plans = fitting(problem, ranked(problem, device, &Request::default())?, limit)?;
    let is_tuned = plans[0].measured.is_some() && measurements::recall(problem, device).is_some_and(|it| it.exhaustive);
    let is_hurried = effort == Effort::Likely && !device.builds_in_parallel();
    let is_known = match effort {
        Effort::Estimate => true,
        Effort::Likely => {
            // A hurried Find is sure to measure only its first plan.
            let mut due = shortlist(&plans, device, false).into_iter().take(if is_hurried { 1 } else { usize::MAX });
            is_tuned || due.all(|it| it.measured.is_some())
        }
        Effort::Exhaustive => is_tuned,
        Effort::LikelyAgain | Effort::ExhaustiveAgain => false,
    };
    if !is_known {
        let fastest_first = race(queue, &plans, call, effort.is_exhaustive(), is_hurried, progress)?;
        // The best of a few solvers must not outlast the process that was restricted to them.
        let exhaustive = effort.is_exhaustive() && !is_restricted::<P>();
        measurements::record(problem, device, Measurements { fastest_first, exhaustive });
        lead_with_measured(problem, device, &mut plans);
    }
    if plans[0].measured.is_some() {
        plans.retain(|candidate| candidate.measured.is_some());
    }
    log!(Info, "{problem}: found {}, {:.1} us", plans[0], 1e6 * plans[0].seconds());
    Ok(plans)
}

/// A workspace with which neither a default [`find`] nor the call after it needs the queue's scratch.
pub fn likely_workspace<P: Problem>(problem: &P, device: &Capabilities) -> Result<u64> {
    let plans = ranked(problem, device, &Request::default())?;
    Ok(shortlist(&plans, device, false).iter().fold(plans[0].plan.workspace, |most, it| most.max(it.plan.workspace)))
}

/// Measures a shortlist of `plans`, or if none of it runs, a shortlist of the other solvers' plans.
fn race<P: Problem>(
    queue: &Queue,
    plans: &[Candidate<P>],
    call: &Call,
    exhaustive: bool,
    is_hurried: bool,
    progress: &dyn Fn(usize, usize),
) -> Result<Vec<Measurement>> {
    let mut remaining: Vec<_> = plans.iter().collect();
    let mut failure = Error::Other("there is no plan to measure".into());
    while !remaining.is_empty() {
        let entrants = shortlist(remaining.iter().copied(), queue.capabilities(), exhaustive);
        progress(0, entrants.len());
        if !is_hurried {
            queue.build_ahead(entrants.iter().map(|it| &it.plan));
        }
        let (mut laps, mut building) = (Vec::new(), Duration::ZERO);
        for (index, &entrant) in entrants.iter().enumerate() {
            // The winner so far keeps its place.
            let can_wait = !laps.is_empty() && entrant.measured.is_none() && !queue.has_built(&entrant.plan);
            if is_hurried && building > QUICK_BUILDING && can_wait {
                log!(Info, "leaving {entrant} to a later process");
            } else {
                let start = Instant::now();
                let loaded = queue.load(&entrant.plan);
                building += start.elapsed();
                let timer = loaded.map(|executable| move |runs| queue.seconds_per_run(&executable, call, runs));
                match timer.and_then(|timer| Lap::first(entrant, timer)) {
                    Ok(lap) => laps.push(lap),
                    Err(error) => {
                        log!(Warning, "skipping {entrant}: {error}");
                        failure = error;
                    }
                }
            }
            progress(index + 1, entrants.len());
        }
        if !laps.is_empty() {
            return Ok(fastest_first(laps)?.into_iter().map(measurement).collect());
        }
        remaining.retain(|it| entrants.iter().all(|failed| failed.solver.id() != it.solver.id()));
    }
    Err(failure)
}

fn measurement<P: Problem>((entrant, seconds): (&Candidate<P>, f64)) -> Measurement {
    log!(Info, "{entrant} takes {:.1} us; its estimate is {:.1}", 1e6 * seconds, 1e6 * entrant.plan.seconds);
    Measurement { solver: entrant.solver.id(), variant: entrant.plan.variant.clone(), seconds }
}
