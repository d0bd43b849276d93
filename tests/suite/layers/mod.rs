//! The memory-bound operations.

mod activation;
mod api;
mod batch_norm;
mod fusion;
mod lrn;
mod softmax;
mod tensor_ops;

use MIOpen::runtime::{Buffer, Call, Capabilities};
use MIOpen::solver::{Request, candidates};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{Reference, Trial};
use proptest::prelude::*;

use crate::common::{STREAM, check_plan, queue};

fn plain_gpu() -> Capabilities {
    Capabilities { is_cpu: false, nvidia: None, compute_units: 2, max_work_group: 64, ..queue().capabilities().clone() }
}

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
    let buffers = trial.upload(queue()).unwrap();
    let mut references = Vec::from_iter(buffers.iter().map(Buffer::as_ref));
    references[output] = references[input];
    STREAM.run(&trial.problem, &Request::default(), &Call::new(&references, &trial.scalars)).unwrap();
    let mut after = trial.download(queue(), &buffers).unwrap();
    after[output] = std::mem::replace(&mut after[input], trial.operands[input].clone());
    trial.judge(&after).unwrap_or_else(|error| panic!("{} in place: {error}", trial.problem));
}

fn floats(lengths: &[u64]) -> Tensor {
    Tensor::packed(DataType::F32, lengths).unwrap()
}
