//! Asks a problem's solvers for their plans and ranks them.

use std::sync::LazyLock;

use super::{Problem, Solver};
use crate::error::{Error, Result};
use crate::runtime::{Capabilities, Plan};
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
}

impl<P> Candidate<P> {
    /// Asks for this very plan again.
    pub fn request(&self) -> Request {
        Request { solver: Some(self.solver.id()), variant: Some(self.plan.variant.clone()) }
    }
}

/// Every plan that `request` allows, likeliest winner first. Never empty.
pub fn candidates<P: Problem>(problem: &P, device: &Capabilities, request: &Request) -> Result<Vec<Candidate<P>>> {
    let mut found = Vec::new();
    let mut refusals = Vec::new();
    for solver in allowed_solvers::<P>(request)? {
        match solver.plans(problem, device) {
            Ok(plans) => found.extend(plans.into_iter().map(|plan| Candidate { solver, plan })),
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
