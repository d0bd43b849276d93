//! The second kernel of a split product.

use super::job::{Job, Views, with_output};
use crate::runtime::{Divisor, Launch, Location, Program};

const WIDEST: u64 = 4;

/// The quads in a run of C, and how many runs neighbouring items take turns over.
fn interleaving(views: &Views) -> [u64; 2] {
    let suits = |[length, _]: &[u64; 2]| length.is_multiple_of(WIDEST) && views.split_stride() < Divisor::LIMIT;
    views.c.interleaving().filter(suits).map_or([1, 1], |[length, runs]| [length / WIDEST, runs])
}

pub fn seconds(job: &Job) -> f64 {
    let (views, c) = (job.views, &job.views.c);
    if !job.writes_partials() {
        return 0.0;
    }
    let spacing = c.leading_run().1.max(1) / interleaving(views)[1];
    let spacing = if c.vector >= WIDEST { 1 } else { spacing.saturating_mul(WIDEST) };
    job.device.roofline(0.0, 0.75 * (job.output_bytes() + c.bytes())) + views.torn_store_seconds(spacing, job.device)
}

pub fn launch(job: &Job, partials: Location) -> Launch {
    let (views, device, c) = (job.views, job.device, &job.views.c);
    let group_size = device.group_size(256);
    let vectors = views.split_stride() / WIDEST;
    // Few results and many splits would leave the device idle, so several items share each result.
    let wanted = if device.is_cpu { 1 } else { device.compute_units * 1024 / vectors };
    let sharers = wanted.min(job.splits() / 2).min(group_size / 8).max(1).isolate_highest_one();

    let program = Program::new("matmul/reduction.cl")
        .define("INPUT", views.data_type().accumulator())
        .define("OUTPUT", c.matrix.data_type)
        .flag("WIDE", c.is_wide() || views.split_stride() >= Divisor::LIMIT)
        .define("ITEMS", group_size);
    // One program for all narrower stores.
    let program = c.define(program, "C", if c.vector >= WIDEST { WIDEST } else { 1 });
    let launch = Launch::new(program, "reduce", vectors.div_ceil(group_size / sharers), group_size);
    let launch = launch.buffer(partials).value(views.results()).value(job.splits() as u32).value(sharers as u32);
    let [run_quads, runs] = interleaving(views).map(Divisor::new);
    with_output(launch.value(run_quads).value(runs), views)
}
