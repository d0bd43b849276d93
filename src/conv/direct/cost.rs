//! What a direct kernel takes: the slowest of issuing instructions, serving loads from the first cache, and memory.

use super::footprint::{Footprint, SECTOR, WARP};
use super::seating::{STAGING_LOADS, Seating, group_size};
use super::side::Side;

/// What one warp does, once and in each round.
pub struct Work {
    instructions: [f64; 2],
    waits: [f64; 2],
    cache_cycles: f64,
    fetched_bytes: f64,
    resident_groups: f64,
    memory_seconds: f64,
}

impl Work {
    pub fn seconds(&self, seating: &Seating) -> f64 {
        let (patch, device, rounds) = (seating.patch, seating.patch.device, seating.rounds as f64);
        let [instructions, waits] = [self.instructions, self.waits].map(|[once, each]| once + rounds * each);
        let reduction = match seating.patch_sets() {
            sets if patch.is_gradient() && sets > 1 => {
                device.roofline(0.0, 8.0 * (sets * patch.problem.tensors()[1].elements()) as f64)
            }
            _ => 0.0,
        };
        let per_unit = seating.groups().div_ceil(device.compute_units) as f64;
        if device.is_cpu {
            // Compilers find some short vectors of their own along the columns.
            let per_cycle = 2.0 * patch.lanes.max(3) as f64;
            // Sums that crowd out the window go through memory.
            let spilling = if patch.lanes > 1 && patch.sums() > 16 * patch.lanes { 1.3 } else { 1.0 };
            let issue = per_unit * instructions * spilling / per_cycle / device.clock_hz;
            return device.launch_seconds() + issue.hypot(self.memory_seconds) + reduction;
        }
        let warps = per_unit * group_size(device).div_ceil(WARP) as f64;
        let lanes = device.flops() / 2.0 / device.clock_hz / device.compute_units as f64;
        let issue = warps * instructions * WARP as f64 / lanes;
        let first_cache = warps * rounds * self.cache_cycles;
        let second_cache = warps * rounds * self.fetched_bytes / 32.0;
        // A group waits for memory at every pass, and only the other resident groups can fill that time.
        let life = 900.0 * waits + 1.3 * instructions;
        let waiting = (per_unit / self.resident_groups).ceil() * life;
        let limits = [issue * 1.2, first_cache, second_cache, waiting, self.memory_seconds * device.clock_hz];
        let cycles = limits.iter().map(|limit| limit.powi(4)).sum::<f64>().sqrt().sqrt() + 0.15 * life;
        device.launch_seconds() + cycles / device.clock_hz + reduction
    }

    pub fn of(seating: &Seating) -> Self {
        let patch = seating.patch;
        let (rows, columns, source, target) = (patch.rows, patch.columns, patch.source, patch.target);
        let (passes, lanes) = (patch.passes() as f64, patch.lanes as f64);
        let items = group_size(patch.device) as f64;
        let size = patch.problem.data_type().size() as f64;

        let cells = (rows.cells() * columns.cells() * source.channels) as f64 * passes;
        let pixels = (rows.patch * columns.patch * target.channels) as f64;
        let source_accesses =
            (rows.cells() * columns.runs(source.column_run) * source.channels / source.channel_run) as f64 * passes;
        let target_accesses = pixels / (target.column_run * target.channel_run) as f64;
        let (from, to) = (Footprint::of_source(seating), Footprint::of_target(seating));

        let per_element = if size == 4.0 { 0.5 } else { 1.3 };
        let per_access = if patch.device.is_cpu { lanes * if patch.is_gradient() { 8.0 } else { 3.0 } } else { 4.0 };
        let weights = (patch.taps() * patch.terms() * target.channels) as f64 * lanes;
        let weight_reads = if patch.is_gradient() { 0.0 } else { weights / seating.bundles().0 as f64 };
        let mut each_round = (patch.multiplies() as f64 + 25.0) * passes + 40.0 + weight_reads;
        each_round += (cells + pixels) * lanes * per_element + (source_accesses + target_accesses) * per_access;
        let (instructions, waits) = if patch.is_gradient() {
            let sums = patch.sums() as f64;
            let once = sums * (4.0 + 50.0 * seating.slots as f64 / items);
            ([60.0 + once, each_round], [1.0 + sums / seating.shared_sums() as f64, 1.0])
        } else {
            each_round += pixels * lanes;
            let stages = patch.terms().div_ceil(seating.staged_terms()) as f64;
            let loads = (weights * seating.slots as f64 / items).ceil();
            let staging_waits = 0.5 * (loads / STAGING_LOADS as f64).ceil().max(stages);
            match stages > 1.0 {
                true => ([60.0, each_round + 30.0 * loads], [0.0, passes + staging_waits]),
                false => ([60.0 + 30.0 * loads, each_round], [staging_waits, passes]),
            }
        };

        let slots_in_warp = (WARP / seating.adjacent).min(seating.slots) as f64;
        let read_cycles = if slots_in_warp > 1.0 { 3.0 } else { 2.0 };
        // The cache keeps what neighbouring columns share, and some of what rows and slots do.
        let halo = (rows.cells() as f64 / rows.advance() as f64).sqrt();
        let source_runs = (rows.advance() * columns.advance() * source.channels) as f64
            / (source.column_run * source.channel_run) as f64;
        let used = |side: &Side, sectors: f64| {
            let dense = (WARP * side.column_run * side.channel_run * patch.lanes) as f64 * size;
            ((sectors * SECTOR).min(dense) * sectors * SECTOR).sqrt()
        };
        let fetched =
            source_runs * passes * halo * used(&source, from.sectors) + target_accesses * used(&target, to.sectors);
        let shares = seating.adjacent == WARP && patch.blocks() > patch.problem.groups();
        let planned_pixels = (patch.planes * rows.pixels * columns.pixels) as f64;
        let share = planned_pixels * target.tensor.lengths()[1] as f64 / target.tensor.elements() as f64;
        Self {
            instructions,
            waits,
            cache_cycles: source_accesses * from.lines + target_accesses * to.lines + weight_reads * read_cycles,
            fetched_bytes: if shares { fetched / (seating.slots as f64).sqrt() } else { fetched },
            resident_groups: seating.resident_groups() as f64,
            memory_seconds: share * patch.problem.bytes() / patch.device.bandwidth(),
        }
    }
}
