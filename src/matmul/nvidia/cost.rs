//! What a pipeline takes. Cycles are those of the clock that the device reports, and were fitted on an H200.

use super::pack::Image;
use super::pipeline::{Pipeline, Source};
use super::{BAND, gather};
use crate::matmul::job::{Job, Tile};
use crate::matmul::view::View;
use crate::runtime::slowest_of;
use crate::tensor::DataType;

pub fn seconds(pipeline: &Pipeline, job: &Job) -> Option<f64> {
    let device = job.device;
    let rounds = job.items().div_ceil(device.compute_units) as f64;
    let start = if pipeline.sources.contains(&Source::Mapped) { 5500.0 } else { 3800.0 };
    let is_recomputed = pipeline.data_type == DataType::F32 && job.views.lengths[2] == 1;
    let finishing = store_cycles(job) + if is_recomputed { 20.0 * job.tile.n as f64 } else { 0.0 };
    let cycles = start + rounds * (job.split_steps as f64 * step_cycles(pipeline, job) + finishing);

    let images = Image::of_factors(job).into_iter().zip(pipeline.sources).filter(|it| it.1 == Source::Packed);
    let (packing, image_bytes) =
        images.fold((0.0, 0.0), |sum, (image, _)| (sum.0 + image.seconds(), sum.1 + image.bytes() as f64));
    let memory = job.memory_seconds() + 0.4 * image_bytes / device.bandwidth();
    let others = packing + gather::seconds(job)? + job.torn_store_seconds(1);
    Some(others + device.launch_seconds() + slowest_of([cycles / device.clock_hz, memory]))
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
    let copies: f64 = pipeline.loaded(job).map(|(view, rows)| copies(view, rows, pipeline.loaders)).sum();
    let factors = pipeline.factors(job).into_iter();
    let fetching = factors.map(|(view, rows, source)| rows as f64 * line_cycles(view, source, job)).sum();
    // Other work slows down while tensor cores run, so the parts add up more than they overlap.
    slowest_of([multiplying + splitting + 1.8 * copies, 150.0 + 7.3 * copies, fetching])
}

/// What the second cache takes to deliver 128 bytes of a tile: its share of the bandwidth, or a request for each
/// aligned piece of them.
fn line_cycles(view: &View, source: Source, job: &Job) -> f64 {
    let for_bytes = 2.8 * (job.items() as f64 / job.device.compute_units as f64).min(1.0);
    let pieces = (128 / view.aligned_bytes()) as f64;
    match source {
        // Narrower copies mostly hit the first cache.
        Source::Loaded if view.vector_bytes() < 16 => 0.0,
        Source::Loaded => for_bytes.max(0.8 * pieces),
        Source::Mapped => for_bytes.max(0.55 * pieces),
        Source::Packed => for_bytes,
    }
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
