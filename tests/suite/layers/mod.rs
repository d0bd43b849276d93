//! The memory-bound operations.

mod activation;
mod api;
mod batch_norm;
mod fusion;
mod lrn;
mod softmax;
mod tensor_ops;

use MIOpen::runtime::{Buffer, Call, Capabilities, Plan};
use MIOpen::solver::{Candidate, Problem, Request, candidates};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{Reference, Trial};
use proptest::prelude::*;

use crate::common::{STREAM, check_plan, plain_gpu, queue, quick_to_compile};
use crate::devices::h100;

/// The device itself, unless it is a CPU.
fn gpu() -> Capabilities {
    if queue().capabilities().is_cpu { plain_gpu() } else { queue().capabilities().clone() }
}

/// Checks one plan. Where `pick` is odd it is planned for a plain GPU, so that a CPU tests those kernels too.
fn check<P: Reference>(trial: &Trial<P>, pick: usize) {
    let device = if pick % 2 == 1 { plain_gpu() } else { queue().capabilities().clone() };
    let mut plans = candidates(&trial.problem, &device, &Request::default()).unwrap();
    let mut chosen = plans.swap_remove(pick / 2 % plans.len());
    // Some get the 64-bit indices that only huge tensors would.
    for launch in chosen.plan.launches.iter_mut().filter(|_| pick % 5 == 4) {
        launch.program = launch.program.clone().flag("WIDE", true);
    }
    check_plan(trial, &chosen);
}

/// A plan whose parts meet within one launch, on Hopper or on a CPU that stands in for it.
fn plan_together<P: Problem>(problem: &P, hopper: &Capabilities, suffix: &str) -> Option<Candidate<P>> {
    let own = queue().capabilities();
    let plans = candidates(problem, hopper, &Request::default()).unwrap();
    let together = plans.into_iter().filter(|it| it.plan.variant.ends_with(&format!("{suffix}-together")));
    let mut smallest = together.min_by_key(|it| it.plan.launches[0].group_size).unwrap();
    // Only NVIDIA's compiler takes such a limit.
    smallest.plan.launches[0].program.most_registers.take_if(|_| own.is_cpu);
    (own.is_cpu || own.nvidia == Some((9, 0))).then_some(smallest)
}

fn check_together<P: Reference>(trial: &Trial<P>, shared: [usize; 2]) {
    check_plan_together(trial, plan_together(&trial.problem, &h100(), ""), shared);
}

fn check_plan_together<P: Reference>(trial: &Trial<P>, patient: Option<Candidate<P>>, shared: [usize; 2]) {
    let Some(patient) = patient else { return };
    check_plan(trial, &patient);
    // Here most parts leave their second pass to the last.
    let mut hasty = patient.plan.clone();
    hasty.launches[0].program = hasty.launches[0].program.clone().define("PATIENCE", 0);
    let [first, second] = [&hasty, &patient.plan].map(|plan| trial.run(queue(), &quick_to_compile(plan)).unwrap());
    assert!(first.iter().zip(&second).all(|(a, b)| a.bytes == b.bytes), "{}", trial.problem);
    check_plan_in_place(trial, &hasty, shared);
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

/// Runs the best plan with one buffer for both `input` and `output`, which must be laid out alike.
fn check_in_place<P: Reference>(trial: &Trial<P>, input: usize, output: usize) {
    judge_in_place(trial, [input, output], |call| drop(STREAM.run(&trial.problem, &Request::default(), call).unwrap()));
}

fn check_plan_in_place<P: Reference>(trial: &Trial<P>, plan: &Plan, shared: [usize; 2]) {
    judge_in_place(trial, shared, |call| {
        drop(queue().execute(&queue().load(&quick_to_compile(plan)).unwrap(), call).unwrap())
    });
}

fn judge_in_place<P: Reference>(trial: &Trial<P>, [input, output]: [usize; 2], run: impl Fn(&Call)) {
    let buffers = trial.upload(queue()).unwrap();
    let mut references = Vec::from_iter(buffers.iter().map(Buffer::as_ref));
    references[output] = references[input];
    run(&Call::new(&references, &trial.scalars));
    let mut after = trial.download(queue(), &buffers).unwrap();
    after[output] = std::mem::replace(&mut after[input], trial.operands[input].clone());
    trial.judge(&after).unwrap_or_else(|error| panic!("{} in place: {error}", trial.problem));
}

fn floats(lengths: &[u64]) -> Tensor {
    Tensor::packed(DataType::F32, lengths).unwrap()
}
