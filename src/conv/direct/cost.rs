//! What a direct kernel takes: about the slowest of issuing instructions, serving accesses from the two caches, waiting
//! for loads, and memory. The figures for GPUs are fitted to timings on an H200.

use super::footprint::{Footprint, SECTOR, slots_in_warp};
use super::patch::Patch;
use super::seating::{STAGING_LOADS, Seating, group_size};
use super::side::{CHANNEL, COLUMN, Side};
use crate::runtime::{WARP, slowest_of};

const CYCLES_PER_INSTRUCTION: f64 = 1.4;
const CYCLES_PER_LINE_LOADED: f64 = 1.1;
const CYCLES_PER_LINE_STORED: f64 = 3.8;
const SECOND_CACHE_BYTES_PER_CYCLE: f64 = 23.0;
const WAIT_CYCLES: f64 = 420.0;

/// A count for one warp.
#[derive(Clone, Copy, Default)]
struct Count {
    once: f64,
    each_round: f64,
}

impl Count {
    fn each_round(each_round: f64) -> Self {
        Self { once: 0.0, each_round }
    }

    fn add(&mut self, count: f64, repeats: bool) {
        *(if repeats { &mut self.each_round } else { &mut self.once }) += count;
    }
}

#[derive(Clone, Copy)]
pub struct Work<'a> {
    patch: &'a Patch<'a>,
    instructions: Count,
    /// For loads that nothing else in the warp hides.
    waits: Count,
    // These are for each round.
    source_accesses: f64,
    target_accesses: f64,
    weight_reads: f64,
    first_cache_cycles: f64,
    second_cache_bytes: f64,
    resident_groups: f64,
    memory_seconds: f64,
}

impl<'a> Work<'a> {
    /// The part that no seating changes.
    pub fn of(patch: &'a Patch) -> Self {
        let Patch { problem, device, source, target, rows, columns, .. } = patch;
        let (passes, lanes) = (patch.passes() as f64, patch.lanes as f64);
        let cells = (rows.cells() * columns.cells() * source.channels) as f64 * passes;
        let pixels = (rows.patch * columns.patch * target.channels) as f64;
        let runs = rows.cells() * columns.runs(source.column_run) * source.channels / source.channel_run;
        let source_accesses = runs as f64 * passes;
        let target_accesses = pixels / (target.column_run * target.channel_run) as f64;
        let weight_reads = patch.weights() as f64 / patch.bundle() as f64;

        let per_access = match device.is_cpu {
            false => 7.0,
            // Several blocks of a group's gradient each fetch the same pixels.
            true if patch.is_gradient() && patch.lanes > patch.group_lanes() => 8.0 * lanes,
            true => 3.0 * lanes,
        };
        let scaling = if patch.is_gradient() { 0.0 } else { pixels * lanes };
        let arithmetic = (patch.multiplies() as f64 + 25.0) * passes + scaling;
        let moves = (cells + pixels) * lanes / 2.0 + (source_accesses + target_accesses) * per_access;

        let loaded_per_wait = if patch.is_gradient() { 50.0 } else { 200.0 };

        let planned = patch.planes * rows.pixels * columns.pixels * target.tensor.lengths()[CHANNEL];
        let bytes = problem.bytes() * planned as f64 / target.tensor.elements() as f64;
        Self {
            patch,
            instructions: Count::each_round(30.0 + arithmetic + moves + weight_reads),
            waits: Count::each_round(passes * (1.0 + patch.loaded() as f64 / loaded_per_wait)),
            source_accesses,
            target_accesses,
            weight_reads,
            first_cache_cycles: 0.0,
            second_cache_bytes: 0.0,
            resident_groups: Seating::most_resident_groups(patch) as f64,
            memory_seconds: bytes / device.bandwidth(),
        }
    }

    /// With what depends on the seating's shape.
    pub fn seated(mut self, seating: &Seating) -> Self {
        let patch @ Patch { source, target, rows, columns, .. } = self.patch;
        let slots_per_item = seating.slots as f64 / group_size(patch.device) as f64;
        self.instructions.once = 60.0;
        if patch.is_gradient() {
            let sums = patch.sums() as f64;
            self.instructions.once += sums * (14.0 + 65.0 * slots_per_item);
            let additions = seating.teams() as f64 * (sums * slots_per_item).ceil();
            self.waits.once = (sums / seating.shared_sums() as f64).ceil() + additions * 12.0 / WAIT_CYCLES;
        } else {
            let stages = patch.terms().div_ceil(seating.staged_terms()) as f64;
            let loads = (patch.weights() as f64 * slots_per_item).ceil();
            self.instructions.add(35.0 * loads, stages > 1.0);
            self.waits.add(0.5 * (loads / STAGING_LOADS as f64).ceil().max(stages), stages > 1.0);
        }

        let (from, to) = (Footprint::of_source(seating), Footprint::of_target(seating));
        // Stores take longer in the first cache than loads, but nothing waits for them beyond it.
        let (target_cycles, target_weight) =
            if patch.is_gradient() { (CYCLES_PER_LINE_LOADED, 1.0) } else { (CYCLES_PER_LINE_STORED, 0.4) };
        let line_cycles = self.source_accesses * from.lines * CYCLES_PER_LINE_LOADED
            + self.target_accesses * to.lines * target_cycles;
        let cycles_per_read = if slots_in_warp(seating) > 1.0 { 4.8 } else { 1.4 };
        // The cache keeps what neighbouring columns share, and some of what rows and slots do.
        let halo = (rows.cells() as f64 / rows.advance() as f64).sqrt();
        let advance = rows.advance() * columns.advance() * patch.passes() * source.channels;
        let fresh_accesses = advance as f64 / (source.column_run * source.channel_run) as f64;
        let fetched = |side: &Side, footprint: &Footprint| {
            let (used, touched) = (WARP * side.width() * side.tensor.data_type().size(), footprint.sectors * SECTOR);
            (touched.min(used as f64) * touched).sqrt()
        };
        let bytes = fresh_accesses * halo * fetched(source, &from)
            + target_weight * self.target_accesses * fetched(target, &to);
        let shares = seating.adjacent == WARP && patch.blocks() > patch.groups();
        Self {
            first_cache_cycles: line_cycles + self.weight_reads * cycles_per_read,
            second_cache_bytes: if shares { bytes / (seating.slots as f64).sqrt() } else { bytes },
            resident_groups: seating.resident_groups() as f64,
            memory_seconds: self.memory_seconds * (1.0 + torn_stores(seating)),
            ..self
        }
    }

    /// For the shape that was [`seated`](Self::seated), in any number of rounds.
    pub fn seconds(&self, seating: &Seating) -> f64 {
        let Patch { problem, device, .. } = self.patch;
        let per_unit = seating.groups().div_ceil(device.compute_units) as f64;
        let sweep = self.sweep_seconds(per_unit, (per_unit / self.resident_groups).ceil(), seating.rounds as f64);
        match seating.patch_sets() {
            sets if self.patch.is_gradient() && sets > 1 => {
                sweep + device.roofline(0.0, 28.0 * (sets * problem.tensors()[1].elements()) as f64)
            }
            _ => sweep,
        }
    }

    /// No seating takes less.
    pub fn least_seconds(&self) -> f64 {
        let (patch, device) = (self.patch, self.patch.device);
        let per_unit =
            patch.count() as f64 * patch.blocks() as f64 / (group_size(device) * device.compute_units) as f64;
        self.sweep_seconds(per_unit, (per_unit / self.resident_groups).max(1.0), 1.0)
    }

    /// Each compute unit runs `groups` groups, in `waves` that are resident together.
    fn sweep_seconds(&self, groups: f64, waves: f64, rounds: f64) -> f64 {
        let (patch, device) = (self.patch, self.patch.device);
        let [instructions, waits] = [self.instructions, self.waits].map(|it| it.once + rounds * it.each_round);
        if device.is_cpu {
            // Compilers find some short vectors of their own along the columns.
            let per_cycle = 2.0 * patch.lanes.max(3) as f64;
            // Sums that crowd out the window go through memory.
            let spilling = if patch.lanes > 1 && patch.sums() > 16 * patch.lanes { 1.3 } else { 1.0 };
            let issue = groups * instructions * spilling / per_cycle / device.clock_hz;
            return device.launch_seconds() + issue.hypot(self.memory_seconds);
        }
        let warps = groups * group_size(device).div_ceil(WARP) as f64;
        let warps_per_cycle = device.flops() / (device.clock_hz * (2 * WARP * device.compute_units) as f64);
        let life = WAIT_CYCLES * waits + 1.9 * instructions + 0.6 * rounds * self.first_cache_cycles;
        let limits = [
            warps * instructions * CYCLES_PER_INSTRUCTION / warps_per_cycle,
            warps * rounds * self.first_cache_cycles,
            warps * rounds * self.second_cache_bytes / SECOND_CACHE_BYTES_PER_CYCLE,
            waves * life,
            self.memory_seconds * device.clock_hz,
        ];
        // The last groups finish on a device that is mostly idle.
        let tail = 0.065 * life;
        // The compiler gives up on loading early as registers run short.
        let crowding = if patch.is_gradient() { 0 } else { patch.live_values().saturating_sub(80) };
        device.launch_seconds() + (slowest_of(limits) + tail) * (1.0 + crowding as f64 / 560.0) / device.clock_hz
    }
}

/// The extra share of the memory's time that it takes if groups store parts of a pixel that end inside sectors.
fn torn_stores(seating: &Seating) -> f64 {
    let patch @ Patch { problem, device, target, .. } = seating.patch;
    let size = problem.data_type().size();
    let (part, pixel) = (seating.slots * target.channels * target.lanes * size, target.tensor.strides()[COLUMN] * size);
    let is_torn = part < pixel && !(part | pixel).is_multiple_of(SECTOR as u64);
    if !is_torn || device.is_cpu || patch.is_gradient() || !target.is_channels_last() {
        return 0.0;
    }
    let stored = (target.tensor.elements() * size) as f64 / problem.bytes();
    7.0 * stored / (part as f64).max(SECTOR).sqrt()
}
