//! The memory-bound operations.

mod tensor_ops;

use MIOpen::runtime::Capabilities;
use MIOpen::solver::{Request, candidates};
use MIOpen::verify::{Reference, Trial};
use proptest::prelude::*;

use crate::common::{check_plan, queue};

/// Checks one plan. Where `pick` is odd it is planned for a plain GPU, so that a CPU tests those kernels too.
fn check<P: Reference>(trial: &Trial<P>, pick: usize) {
    let own = queue().capabilities().clone();
    let plain_gpu = Capabilities { is_cpu: false, nvidia: None, compute_units: 2, max_work_group: 64, ..own.clone() };
    let plans = candidates(&trial.problem, if pick % 2 == 1 { &plain_gpu } else { &own }, &Request::default()).unwrap();
    check_plan(trial, &plans[pick / 2 % plans.len()]);
}

fn any_pick() -> impl Strategy<Value = usize> {
    0..1000_usize
}

/// Lengths that fill vectors, and lengths that do not.
fn any_lengths(ranks: std::ops::RangeInclusive<usize>) -> impl Strategy<Value = Vec<u64>> {
    let length = proptest::sample::select(vec![1, 2, 3, 4, 7, 8, 16, 19, 24, 64, 130]);
    proptest::collection::vec(length, ranks).prop_map(|mut lengths: Vec<u64>| {
        while lengths.iter().product::<u64>() > 60_000 {
            *lengths.iter_mut().max().unwrap() /= 2;
        }
        lengths
    })
}
