//! What a direct kernel takes: the slowest of issuing instructions, serving loads from the first cache, and memory.

use super::patch::{CHANNEL, COLUMN, ROW, Side};
use super::seating::{Seating, group_size};

const WARP: u64 = 32;
const CACHE_LINE: u64 = 128;
const SECTOR: u64 = 32;

pub fn seconds(seating: &Seating) -> f64 {
    let (patch, device) = (seating.patch, seating.patch.device);
    let work = Work::of(seating);
    let reduction = match seating.patch_sets() {
        sets if patch.is_gradient() && sets > 1 => {
            device.roofline(0.0, 8.0 * (sets * patch.problem.tensors()[1].elements()) as f64)
        }
        _ => 0.0,
    };
    let memory = patch.problem.bytes() / device.bandwidth();
    let per_unit = seating.groups().div_ceil(device.compute_units) as f64;
    if device.is_cpu {
        // Compilers find some short vectors of their own along the columns.
        let per_cycle = 2.0 * patch.lanes.max(3) as f64;
        let issue = per_unit * work.instructions / per_cycle / device.clock_hz;
        return device.launch_seconds() + issue.hypot(memory) + reduction;
    }
    let warps = group_size(device).div_ceil(WARP) as f64;
    let lanes = device.flops() / 2.0 / device.clock_hz / device.compute_units as f64;
    let issue = per_unit * warps * work.instructions * WARP as f64 / lanes;
    let first_cache = per_unit * warps * work.cache_cycles;
    let second_cache = per_unit * warps * work.fetched_bytes / 24.0;
    // A group waits for memory at every pass, and only the other resident groups can fill that time.
    let waiting = (per_unit / seating.resident_groups() as f64).ceil() * (900.0 * work.waits + work.instructions);
    let limits = [issue * 1.1, first_cache, second_cache, waiting, memory * device.clock_hz];
    let cycles = limits.iter().map(|limit| limit.powi(3)).sum::<f64>().cbrt();
    device.launch_seconds() + cycles / device.clock_hz + reduction
}

/// What one warp does from start to end.
struct Work {
    instructions: f64,
    cache_cycles: f64,
    fetched_bytes: f64,
    waits: f64,
}

impl Work {
    fn of(seating: &Seating) -> Self {
        let patch = seating.patch;
        let (rows, columns, source, target) = (patch.rows, patch.columns, patch.source, patch.target);
        let (passes, rounds, lanes) = (patch.passes() as f64, seating.rounds as f64, patch.lanes as f64);
        let items = group_size(patch.device) as f64;
        let size = patch.problem.data_type().size() as f64;

        let cells = (rows.runs(1) * columns.runs(1) * source.channels) as f64 * passes;
        let pixels = (rows.patch * columns.patch * target.channels) as f64;
        let source_accesses =
            (rows.runs(1) * columns.runs(source.column_run) * source.channels / source.channel_run) as f64 * passes;
        let target_accesses = pixels / (target.column_run * target.channel_run) as f64;
        let [source_lines, source_sectors] = footprint(seating, &source, true);
        let [target_lines, target_sectors] = footprint(seating, &target, false);

        let per_element = if size == 4.0 { 0.5 } else { 1.3 };
        let per_access = if patch.device.is_cpu { 3.0 * lanes } else { 4.0 };
        let weights = (patch.taps() * patch.terms() * target.channels) as f64 * lanes;
        let weight_reads = if patch.is_gradient() { 0.0 } else { weights / seating.bundles().0 as f64 };
        let mut each_round = (patch.multiplies() as f64 + 25.0) * passes + 40.0 + weight_reads;
        each_round += (cells + pixels) * lanes * per_element + (source_accesses + target_accesses) * per_access;
        let (once, stages) = if patch.is_gradient() {
            let sums = patch.sums() as f64;
            (sums * (4.0 + 50.0 * seating.slots as f64 / items), 1.0 + sums / seating.shared_sums() as f64)
        } else {
            each_round += pixels * lanes * 1.5;
            let stages = patch.terms().div_ceil(seating.staged_terms()) as f64;
            let repeats = if stages > 1.0 { rounds } else { 1.0 };
            let loads = (weights * seating.slots as f64 / items).ceil();
            (30.0 * loads * repeats, (stages + loads / 8.0) * repeats)
        };

        let slots_in_warp = (WARP / seating.adjacent).min(seating.slots) as f64;
        let read_cycles = if slots_in_warp > 1.0 { 3.0 } else { 2.0 };
        // The cache keeps what neighbouring columns share, and some of what rows and slots do.
        let halo = (rows.runs(1) as f64 / rows.advance() as f64).sqrt();
        let source_runs = (rows.advance() * columns.advance() * source.channels) as f64
            / (source.column_run * source.channel_run) as f64;
        let used = |side: &Side, sectors: f64| {
            let dense = (WARP * side.column_run * side.channel_run * patch.lanes) as f64 * size;
            (sectors * SECTOR as f64).min(dense).sqrt() * (sectors * SECTOR as f64).sqrt()
        };
        let fetched = source_runs * passes * halo * used(&source, source_sectors)
            + target_accesses * used(&target, target_sectors);
        let shared = if seating.adjacent == WARP && patch.blocks() > patch.problem.groups() {
            (seating.slots as f64).sqrt()
        } else {
            1.0
        };
        Self {
            instructions: 60.0 + once + rounds * each_round,
            cache_cycles: rounds
                * (source_accesses * source_lines + target_accesses * target_lines + weight_reads * read_cycles),
            fetched_bytes: rounds * fetched / shared,
            waits: stages + rounds * passes,
        }
    }
}

/// The cache lines and the sectors that one access of a warp touches.
fn footprint(seating: &Seating, side: &Side, is_source: bool) -> [f64; 2] {
    let (patch, strides) = (seating.patch, side.tensor.strides());
    let filter_blocks = if patch.is_gradient() { patch.source.blocks() } else { 1 };
    let offset = |item: u64| {
        let (block, team) = (item / seating.adjacent % seating.slots, item / (seating.adjacent * seating.slots));
        let channel = match is_source {
            true => {
                block / filter_blocks / patch.target.blocks() * side.group_channels
                    + block % filter_blocks * side.channels
            }
            false => block / filter_blocks * side.channels,
        };
        let mut index = team * seating.adjacent + item % seating.adjacent;
        let mut offset = channel * patch.lanes * strides[CHANNEL];
        for (axis, stride) in [(patch.columns, strides[COLUMN]), (patch.rows, strides[ROW])] {
            let (digit, length) = (index % axis.patches, if is_source { axis.advance() } else { axis.patch });
            offset += (digit / axis.gap * length * axis.gap + digit % axis.gap) * stride;
            index /= axis.patches;
        }
        (offset + index * strides[if patch.is_volume() { 2 } else { 0 }]) * side.tensor.data_type().size()
    };
    let mut offsets: [u64; WARP as usize] = std::array::from_fn(|item| offset(item as u64));
    offsets.sort_unstable();
    [CACHE_LINE, SECTOR].map(|unit| offsets.chunk_by(|a, b| a / unit == b / unit).count() as f64)
}
