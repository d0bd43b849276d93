//! Which plans Find measures. Compiling costs far more than timing, so the budget counts what must be compiled.

use super::{Candidate, Problem};
use crate::runtime::{Capabilities, Program};

struct Budget {
    /// How many times the best estimate a plan's may be.
    within: f64,
    plans: usize,
    /// How many of the plans may need a program that no earlier one has.
    compiled_plans: usize,
}

const EXHAUSTIVE: Budget = Budget { within: 8.0, plans: 64, compiled_plans: 64 };
const LIKELY_ON_GPU: Budget = Budget { within: 2.0, plans: 8, compiled_plans: 3 };
const LIKELY_ON_CPU: Budget = Budget { within: 2.0, plans: 4, compiled_plans: 3 };

const SAME_SOLVER_HANDICAP: f64 = 1.25;
const SAME_ESTIMATE_HANDICAP: f64 = 1.5;

/// The plans worth measuring, out of some that are [`ranked`](super::ranked). Apart from the winner so far, they go
/// by the estimates alone, so a second Find meets the same plans.
pub(super) fn shortlist<'a, P: Problem>(
    plans: impl IntoIterator<Item = &'a Candidate<P>>,
    device: &Capabilities,
    exhaustive: bool,
) -> Vec<&'a Candidate<P>> {
    let budget = match (exhaustive, device.is_cpu) {
        (true, _) => EXHAUSTIVE,
        (false, false) => LIKELY_ON_GPU,
        (false, true) => LIKELY_ON_CPU,
    };
    let mut plans: Vec<_> = plans.into_iter().collect();
    if !plans.iter().all(|it| it.is_plain()) {
        plans.retain(|it| !it.is_plain());
    }
    let winner = plans.first().copied().filter(|it| it.measured.is_some());

    let (mut chosen, mut compiled_plans) = (Vec::new(), 0);
    let mut programs: Vec<&Program> = Vec::new();
    for candidate in most_promising_first(plans, budget.within) {
        let needed = candidate.plan.launches.iter().map(|launch| &launch.program);
        let compiles = needed.clone().any(|program| !programs.contains(&program));
        if chosen.len() < budget.plans && (!compiles || compiled_plans < budget.compiled_plans) {
            compiled_plans += usize::from(compiles);
            programs.extend(needed);
            chosen.push(candidate);
        }
    }
    chosen.extend(winner.filter(|&winner| !chosen.iter().any(|&it| std::ptr::eq(it, winner))));
    chosen
}

/// By their estimates, with a handicap for a plan that resembles an earlier one. Estimates compare worst across
/// solvers, and plans that one cost model cannot tell apart tend to run alike too.
fn most_promising_first<'a, P>(mut plans: Vec<&'a Candidate<P>>, within: f64) -> Vec<&'a Candidate<P>> {
    plans.sort_by(|a, b| a.plan.seconds.total_cmp(&b.plan.seconds).then(a.place.cmp(&b.place)));
    let bar = within * plans[0].plan.seconds;
    plans.truncate(plans.partition_point(|it| it.plan.seconds <= bar).max(1));
    let score = |(index, &it): (usize, &&'a Candidate<P>)| {
        let handicap = match plans[..index].iter().rfind(|earlier| earlier.solver.id() == it.solver.id()) {
            None => 1.0,
            Some(earlier) if earlier.plan.seconds < it.plan.seconds => SAME_SOLVER_HANDICAP,
            Some(_) => SAME_ESTIMATE_HANDICAP,
        };
        (handicap * it.plan.seconds, it)
    };
    let mut scored: Vec<_> = plans.iter().enumerate().map(score).collect();
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    scored.into_iter().map(|(_, it)| it).collect()
}
