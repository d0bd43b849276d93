//! What a pipeline takes. Cycles are those of the clock that the device reports, and were fitted on an H200.

use super::pack::Image;
use super::pipeline::Pipeline;
use super::{BAND, gather};
use crate::matmul::job::{Job, Tile};
use crate::matmul::view::View;
use crate::runtime::slowest_of;
use crate::tensor::DataType;

pub fn seconds(pipeline: &Pipeline, job: &Job) -> Option<f64> {
    let device = job.device;
    let rounds = job.items().div_ceil(device.compute_units) as f64;
    let cycles = 3800.0 + rounds * (job.split_steps as f64 * step_cycles(pipeline, job) + store_cycles(job));

    let images = Image::of_factors(job).into_iter().zip(pipeline.packed).filter(|(_, packed)| *packed);
    let (packing, image_bytes) =
        images.fold((0.0, 0.0), |sum, (image, _)| (sum.0 + image.seconds(), sum.1 + image.bytes() as f64));
    let memory = job.memory_seconds() + 0.4 * image_bytes / device.bandwidth();
    Some(packing + gather::seconds(job)? + device.launch_seconds() + slowest_of([cycles / device.clock_hz, memory]))
}

fn step_cycles(pipeline: &Pipeline, job: &Job) -> f64 {
    let Tile { m, n, .. } = pipeline.tile;
    let (bands, n) = ((m / BAND) as f64, n as f64);
    let multiplying = match (pipeline.data_type, pipeline.wgmma) {
        // One multiplier cannot keep the tensor cores busy.
        (DataType::F32, true) => bands.max(1.6) * (195.0 + 5.65 * n),
        (DataType::F32, false) => bands * (150.0 + 11.5 * n),
        (DataType::F64, _) => bands * (31.0 + 8.33 * n),
        (_, true) => bands * (70.0 + 1.88 * n),
        (_, false) => bands * (111.0 + 3.86 * n),
    };
    let splitting = if pipeline.has_splitter() { 36.0 + 2.8 * n } else { 0.0 };
    let copies: f64 = pipeline.unpacked(job).map(|(view, rows)| copies(view, rows, pipeline.loaders)).sum();
    // Other work slows down while tensor cores run, so the parts add up more than they overlap.
    slowest_of([multiplying + splitting + 1.8 * copies, 150.0 + 7.3 * copies])
}

/// The warp-wide copies that bring in one step of a factor, weighted by what each costs.
fn copies(view: &View, rows: u64, loaders: u64) -> f64 {
    let bytes = view.vector_bytes();
    let waiting = if bytes < 4 { 0.6 + 2.7 / loaders as f64 } else { 1.0 };
    let guarding = if view.is_guarded() { 1.1 } else { 1.0 };
    (rows * 128) as f64 / (32 * bytes) as f64 * waiting * guarding * (0.82 + 0.18 * view.lines as f64)
}

fn store_cycles(job: &Job) -> f64 {
    let c = &job.views.c;
    let lines_per_element = if job.splits() > 1 { 0.25 } else { c.lines as f64 / c.vector.min(4) as f64 };
    800.0 + (job.tile.m * job.tile.n) as f64 * (0.13 + 0.14 * lines_per_element)
}
