//! What a reduction takes, apart from its launches. The constants were fitted on an H200 and an H100.

use super::teams::Teams;
use super::{WORD_BYTES, Walk};
use crate::elementwise::{ITEMS_PER_UNIT, VECTOR_BYTES};
use crate::runtime::{CACHE_PER_UNIT, SECTOR_BYTES, UNIT_REGISTERS};

/// Bytes of loads that a GPU's compute unit needs in flight to get its share of the bandwidth.
const IN_FLIGHT_PER_UNIT: f64 = 17.5e3;

/// One compute unit can take this many shares of the bandwidth before its arithmetic falls behind.
const MOST_SHARES: f64 = 1.87;

/// One work-group merges all that the parts of a set hand in.
const SECONDS_PER_PARTIAL: f64 = 0.5e-9;

/// Folded columns hand in their states one by one, which gets dear for each beyond this many.
const MANY_COLUMNS: u64 = 400_000;
const SECONDS_PER_COLUMN: f64 = 0.04e-9;

/// With no second pass, the work-groups of a last wave, however few, take this share of a full one's time.
const SHORTEST_WAVE: f64 = 0.6;

/// Parts that wait keep in step, so nothing hides the first and the last of their waits: in rows, and in columns.
const MEETING_SECONDS: [f64; 2] = [4e-6, 1e-6];

/// The last part to arrive merges the others' summaries: what that takes at least, and more for each of a work-item's loads.
const LAST_MERGE_SECONDS: [f64; 2] = [0.8e-6, 0.17e-6];

impl Walk<'_> {
    pub(super) fn streaming_seconds(&self, teams: Teams) -> f64 {
        let (device, units, bytes) = (self.device, self.device.compute_units as f64, self.operation.bytes());
        let visit_bytes = (self.reduction.inputs * self.vector_bytes()) as f64;
        if self.is_staged {
            return (0.92 + 0.34 / visit_bytes) * bytes / device.bandwidth();
        }
        let input_bytes = (self.sets / self.sets_per_item() * self.visits) as f64 * visit_bytes;
        let groups = (self.blocks(teams) * teams.parts) as f64;
        // With no second pass, a work-item needs fewer registers, but no stores help its loads to keep memory busy.
        let (registers, wanted_in_flight) = match self.reduction.applies {
            true => (UNIT_REGISTERS / ITEMS_PER_UNIT, IN_FLIGHT_PER_UNIT),
            false => (if self.width < 8 { 32 } else { 48 }, 1.91 * IN_FLIGHT_PER_UNIT),
        };
        let resident_groups = groups.min(units * (UNIT_REGISTERS / registers / teams.group) as f64);
        let (run, depth) = (self.visits as f64 / (teams.parts * teams.team) as f64, self.depth(teams) as f64);

        // The second pass finds some of its inputs on the compute unit, and some in the cache at a fraction of the cost.
        let in_passes = self.is_in_parts(teams) && !teams.together;
        let held = if in_passes { 0.0 } else { ((1 + teams.shelves) as f64 * depth / run).min(1.0) };
        let reuse_distance = if in_passes { bytes } else { bytes * resident_groups / groups };
        let cached = (units * CACHE_PER_UNIT / reuse_distance).min(1.0);
        let read_again = if self.reduction.applies { (1.0 - held) * (1.0 - 0.8 * cached) } else { 0.0 };
        let seconds = (bytes + read_again * input_bytes) / device.bandwidth();
        if device.is_cpu {
            return seconds;
        }

        let in_flight = resident_groups * teams.group as f64 * run.min(depth) * visit_bytes;
        let evenness = groups / units / (groups / units).ceil();
        let busy = (in_flight / (units * wanted_in_flight)).min(MOST_SHARES * evenness).min(1.0);
        let waves = groups / resident_groups;
        let padded_waves = if self.reduction.applies { waves } else { waves.max(waves.ceil() - 1.0 + SHORTEST_WAVE) };
        let busy = busy * waves / padded_waves;
        seconds / busy * (1.0 + self.item_overhead(teams) / run + self.access_overhead(teams, run > depth))
            + self.merging_seconds(teams)
    }

    fn merging_seconds(&self, teams: Teams) -> f64 {
        let columns = self.set_axis.map_or(0, |_| self.sets.saturating_sub(MANY_COLUMNS));
        let collecting = SECONDS_PER_PARTIAL * self.partials(teams) as f64 + SECONDS_PER_COLUMN * columns as f64;
        let loads = (teams.parts * self.sets_per_item()) as f64 / teams.team as f64;
        match (teams.together, self.reduction.applies) {
            (false, _) => collecting,
            (true, true) => collecting + MEETING_SECONDS[usize::from(self.in_columns)],
            (true, false) => LAST_MERGE_SECONDS[0] + LAST_MERGE_SECONDS[1] * loads,
        }
    }

    /// What a work-item spends once, in visits.
    fn item_overhead(&self, teams: Teams) -> f64 {
        let starting = if self.masked_row.is_some() { 0.62 } else { 0.0 };
        // Memory idles while a team merges, unless other work-groups share its compute unit.
        let merges = (self.sets_per_item() as f64).powf(1.34) * f64::from(teams.team.ilog2());
        let per_merge = if self.is_torn_batch(teams) { 0.0039 } else { 0.028 };
        let merging = per_merge * self.reduction.state as f64 * merges * (teams.group as f64 / 256.0).powf(0.88);
        // Each column's state is written and read once, and its constants are fetched one by one.
        let folding = self.set_axis.map_or(0.0, |_| 0.053 + 0.64 / teams.team as f64);
        // The parts of a set wait for each other's summaries. In columns, they merge those one set at a time.
        let meeting = match (self.waits(teams), self.in_columns) {
            (false, _) => merging,
            (true, false) => merging + 0.13 * self.width as f64 + 0.026 * teams.parts as f64,
            (true, true) => (0.32 + 0.17 * teams.group as f64 / 256.0) * self.width as f64,
        };
        starting + folding + meeting
    }

    /// Whether stretches of columns start anywhere, and so write parts of sectors.
    pub(super) fn tears(&self) -> bool {
        self.in_columns && self.aligned_bytes(self.space.axes[self.inner_rank].strides[0]) < SECTOR_BYTES
    }

    fn is_torn_batch(&self, teams: Teams) -> bool {
        self.tears() && self.is_one_batch(teams)
    }

    /// The longer a work-group lasts, the further apart the parts of a sector reach the cache. That favours large groups
    /// with short runs, unless their visits are too narrow to keep memory busy while they merge.
    fn torn_batch_overhead(&self, teams: Teams, stretch: u64) -> f64 {
        let (run, is_half_word) = (self.run(teams) as f64, self.vector_bytes() < WORD_BYTES);
        let held_bytes = run * self.vector_bytes() as f64;
        let doublings = (teams.group as f64 / 256.0).log2().max(0.0);
        let idling = if is_half_word { 0.043 } else { 0.0008 } * doublings.powi(3);
        if teams.overlap == 0 {
            return idling + 13.0 / stretch as f64 + 0.0023 * held_bytes;
        }
        let repeated = teams.overlap as f64 / (teams.group / teams.team - teams.overlap) as f64;
        idling + 0.00037 * held_bytes + repeated * (0.048 + 0.73 / run) * if is_half_word { 5.4 } else { 1.0 }
    }

    /// What every visit loses, as a share of its time.
    fn access_overhead(&self, teams: Teams, has_batches: bool) -> f64 {
        let stretch = self.vector_bytes() * if self.in_columns { teams.group / teams.team } else { teams.team };
        let scattering = match (self.in_columns, self.waits(teams)) {
            (false, _) => 5.5,
            (true, false) => 9.1,
            // Neighbouring columns are read at different times, the more so in long parts.
            (true, true) => 18.8 + 0.9 * (self.run(teams) / self.depth(teams)) as f64,
        } / stretch as f64;
        let ends = self.masked_row.map_or(0.0, |vectors| self.width as f64 / vectors as f64);
        let narrowness = f64::from((VECTOR_BYTES / self.vector_bytes()).ilog2());
        if !self.reduction.applies {
            return scattering + 0.37 * ends + 0.062 * narrowness;
        }
        if self.is_torn_batch(teams) {
            return scattering + self.torn_batch_overhead(teams, stretch);
        }
        let tearing = if self.tears() { 12.0 / stretch as f64 + 0.00061 * self.run(teams) as f64 } else { 0.0 };
        // The ends of masked rows go an element at a time.
        let raggedness = 0.13 * self.width as f64 * ends;
        // Narrow visits take more registers, which large groups lack. They take more instructions too, unless they are held.
        let inputs = self.reduction.inputs as f64;
        let crowding = 0.068 * narrowness * (teams.group as f64 / 256.0).log2().max(0.0);
        let visiting = match self.only_batch(teams) {
            Some(runs) => 0.0011 * *runs.end() as f64 * inputs,
            None => 0.1 * narrowness / inputs,
        };
        let rescattering = if self.in_columns { 0.0 } else { 6.0 / stretch as f64 };
        let reloading = if has_batches { 0.028 + 0.0091 * teams.shelves as f64 + rescattering } else { 0.0 };
        scattering + tearing + raggedness / inputs + crowding + visiting + reloading
    }
}
