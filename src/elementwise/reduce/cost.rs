//! What a reduction takes, apart from its launches. The constants were fitted on an H100.

use super::teams::Teams;
use super::{WORD_BYTES, Walk};
use crate::elementwise::{ITEMS_PER_UNIT, VECTOR_BYTES};
use crate::runtime::{CACHE_LINE_BYTES, SECTOR_BYTES, UNIT_REGISTERS};

/// What a kernel needs to keep a GPU's memory busy.
struct Appetite {
    /// Bytes of loads that each compute unit needs in flight to get its share of the bandwidth.
    in_flight: f64,
    /// One compute unit can take this many shares before its arithmetic falls behind.
    most_shares: f64,
    /// The work-groups of a last wave, however few, take this share of a full one's time.
    shortest_wave: f64,
}

const WITH_ONE_PASS: Appetite = Appetite { in_flight: 22.0e3, most_shares: 1.2, shortest_wave: 0.5 };

/// Stores help the loads.
const WITH_TWO_PASSES: Appetite = Appetite { in_flight: 15.0e3, most_shares: 1.5, shortest_wave: 0.12 };

/// One work-group merges all that the parts of a set hand in.
const SECONDS_PER_PARTIAL: f64 = 0.25e-9;

/// Folded columns hand in their states one by one, which gets dear for each beyond this many.
const MANY_COLUMNS: u64 = 400_000;
const SECONDS_PER_COLUMN: f64 = 0.033e-9;

/// The last part to arrive merges the others' summaries: what that takes at least, and more for each of a work-item's loads.
const LAST_MERGE_SECONDS: [f64; 2] = [0.45e-6, 0.12e-6];

impl Walk<'_> {
    pub(super) fn streaming_seconds(&self, teams: Teams) -> f64 {
        if self.is_staged {
            let slowness = 0.99 + 0.26 / self.visit_bytes() + 0.014 * f64::from(teams.team.ilog2());
            return slowness * self.operation.bytes() / self.device.bandwidth();
        }
        let seconds = self.memory_seconds(teams);
        if self.device.is_cpu {
            return seconds;
        }
        if self.waits(teams) {
            return seconds * self.waiting_slowness(teams) + self.meeting_seconds(teams);
        }
        let per_item = self.item_overhead(teams) / self.mean_run(teams);
        let overhead = per_item + self.scattering(teams) + self.visit_overhead(teams);
        seconds / self.busy_share(teams) * (1.0 + overhead) + self.merging_seconds(teams)
    }

    /// The second pass finds some of its inputs on the compute unit, and some in the cache at a fraction of the cost.
    fn memory_seconds(&self, teams: Teams) -> f64 {
        let (bytes, in_passes) = (self.operation.bytes(), self.is_in_passes(teams));
        let input_bytes = (self.sets / self.sets_per_item() * self.visits) as f64 * self.visit_bytes();
        let room = ((1 + teams.shelves) * self.depth(teams)) as f64;
        let held = if in_passes { 0.0 } else { (room / self.mean_run(teams)).min(1.0) };
        let reuse_distance = if in_passes { bytes } else { bytes / self.waves(teams) };
        let cached = (self.device.cache_bytes() / reuse_distance).min(1.0);
        let rereading = (1.0 - 0.67 * cached) * if in_passes { 1.07 } else { 1.0 };
        let read_again = if self.reduction.applies { (1.0 - held) * rereading } else { 0.0 };
        (bytes + read_again * input_bytes) / self.device.bandwidth()
    }

    /// How many times as long as memory alone the passes take, where parts wait for each other.
    fn waiting_slowness(&self, teams: Teams) -> f64 {
        // Neighbouring stretches are visited far apart in time, so what they share of a line or a sector moves twice.
        let [lines, sectors] = [CACHE_LINE_BYTES, SECTOR_BYTES].map(|unit| f64::from(self.aligned_row_bytes() < unit));
        let uncached = (0.7 * self.operation.bytes() / self.device.cache_bytes()).min(1.0);
        let scattering = match self.in_columns {
            true if self.blocks(teams) == 1 => 0.0,
            true => 24.0 * uncached / self.stretch(teams) + 0.12 * lines + 0.21 * sectors,
            false => (11.0 + 160.0 * sectors) / self.row_bytes() as f64,
        };
        // In step, nothing hides the arithmetic, which tells where an element has few bytes.
        let arithmetic = 0.3 / ((self.reduction.inputs * self.operation.element_bytes()) as f64).powi(2);
        (1.05 + scattering + arithmetic) / self.filled_share(teams).powf(0.37)
    }

    /// Each wave has one. Smaller work-groups merge sooner, and leave room on their compute unit for others that hide it.
    fn meeting_seconds(&self, teams: Teams) -> f64 {
        let merging = 0.2e-6 * self.sets_per_item() as f64 + 0.16e-6 * self.merging_loads(teams);
        let meeting = 2.8e-6 + merging + 0.0069e-6 * teams.parts as f64;
        self.waves(teams) * meeting * (teams.group as f64 / ITEMS_PER_UNIT as f64).powf(0.45)
    }

    /// Those of each work-item, where one work-group merges what all parts hand in.
    fn merging_loads(&self, teams: Teams) -> f64 {
        (teams.parts * self.sets_per_item()) as f64 / teams.team as f64
    }

    /// The share of the teams that have a set. The last work-group of a row may have few.
    fn filled_share(&self, teams: Teams) -> f64 {
        (self.sets / self.sets_per_item() * teams.team) as f64 / (self.blocks(teams) * teams.group) as f64
    }

    fn visit_bytes(&self) -> f64 {
        (self.reduction.inputs * self.vector_bytes()) as f64
    }

    fn mean_run(&self, teams: Teams) -> f64 {
        self.visits as f64 / (teams.parts * teams.team) as f64
    }

    /// Whether each pass has a launch of its own.
    fn is_in_passes(&self, teams: Teams) -> bool {
        self.is_in_parts(teams) && !teams.together
    }

    /// How many times the work-groups fill the device, and at least 1. Some with no second pass need fewer registers.
    fn waves(&self, teams: Teams) -> f64 {
        let registers = match () {
            _ if self.reduction.applies || teams.group > 256 => UNIT_REGISTERS / ITEMS_PER_UNIT,
            _ if self.is_in_passes(teams) && self.sets_per_item() < 8 && self.masked_row.is_none() => 32,
            _ => 48,
        };
        let resident = self.device.compute_units * (UNIT_REGISTERS / registers / teams.group);
        if self.waits(teams) {
            return self.blocks(teams).div_ceil(resident / teams.parts) as f64;
        }
        ((self.blocks(teams) * teams.parts) as f64 / resident as f64).max(1.0)
    }

    /// The share of the bandwidth that the work-groups can use.
    fn busy_share(&self, teams: Teams) -> f64 {
        let (units, waves) = (self.device.compute_units as f64, self.waves(teams));
        let groups = (self.blocks(teams) * teams.parts) as f64;
        let items = (self.sets / self.sets_per_item() * teams.team * teams.parts) as f64;
        let in_flight = items / waves * self.mean_run(teams).min(self.depth(teams) as f64) * self.visit_bytes();
        let appetite = if self.reduction.applies { WITH_TWO_PASSES } else { WITH_ONE_PASS };
        let evenness = self.filled_share(teams) * groups / units / (groups / units).ceil();
        let busy = (in_flight / (units * appetite.in_flight)).min(appetite.most_shares * evenness).min(1.0);
        busy * waves / waves.max(waves.ceil() - 1.0 + appetite.shortest_wave)
    }

    fn merging_seconds(&self, teams: Teams) -> f64 {
        if teams.together {
            return LAST_MERGE_SECONDS[0] + LAST_MERGE_SECONDS[1] * self.merging_loads(teams);
        }
        let columns = self.set_axis.map_or(0, |_| self.sets.saturating_sub(MANY_COLUMNS));
        SECONDS_PER_PARTIAL * self.partials(teams) as f64 + SECONDS_PER_COLUMN * columns as f64
    }

    /// What a work-item spends once, in visits.
    fn item_overhead(&self, teams: Teams) -> f64 {
        let starting = if self.masked_row.is_some() { 0.63 } else { 0.0 };
        // Memory idles while a team merges, unless other work-groups share its compute unit.
        let merges = (self.sets_per_item() as f64).powf(1.13) * f64::from(teams.team.ilog2());
        let per_merge = if self.is_torn_batch(teams) { 0.0062 } else { 0.021 };
        let merging = per_merge * self.reduction.state as f64 * merges * teams.group as f64 / 256.0;
        // Each column's state is written and read once, and its constants are fetched one by one.
        let folding = self.set_axis.map_or(0.0, |_| 0.16 + 0.71 / teams.team as f64);
        starting + folding + merging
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
    fn torn_batch_overhead(&self, teams: Teams, stretch: f64) -> f64 {
        let (run, is_half_word) = (self.run(teams) as f64, self.vector_bytes() < WORD_BYTES);
        let held_bytes = run * self.vector_bytes() as f64;
        let doublings = (teams.group as f64 / 256.0).log2().max(0.0);
        let idling = if is_half_word { 0.048 } else { 0.00083 } * doublings.powi(3);
        if teams.overlap == 0 {
            return idling + 13.0 / stretch + 0.0036 * held_bytes;
        }
        let repeated = teams.overlap as f64 / (teams.group / teams.team - teams.overlap) as f64;
        idling + 0.00096 * held_bytes + repeated * (0.071 + 1.21 / run) * if is_half_word { 6.8 } else { 1.0 }
    }

    /// The bytes that neighbouring work-items visit in one piece.
    fn stretch(&self, teams: Teams) -> f64 {
        let side_by_side = if self.in_columns { teams.group / teams.team } else { teams.team };
        let [row, next] = [0, 1].map(|axis| &self.space.axes[axis]);
        let is_seamless = side_by_side * self.width >= row.length && next.strides[0] == row.length;
        (self.vector_bytes() * if is_seamless { teams.group } else { side_by_side }) as f64
    }

    /// What memory loses to short stretches, and to writes of parts of sectors, as a share of its time.
    fn scattering(&self, teams: Teams) -> f64 {
        let (stretch, run) = (self.stretch(teams), self.run(teams) as f64);
        let batches = run / self.depth(teams) as f64;
        let lost_bytes = if self.in_columns { 16.0 } else { 2.1 + if batches > 1.0 { 15.0 } else { 0.0 } };
        let has_torn_rows = !self.in_columns && self.inner_rank > 1 && self.aligned_row_bytes() < SECTOR_BYTES;
        let tearing = match () {
            _ if !self.reduction.applies => 0.00016 * run,
            _ if self.is_torn_batch(teams) => self.torn_batch_overhead(teams, stretch),
            _ if self.tears() => 11.0 / stretch + 0.00011 * run,
            _ if has_torn_rows => (11.0 + 4.0 * batches.min(16.0)) / self.row_bytes() as f64,
            _ => 0.0,
        };
        lost_bytes / (stretch + 2.0) + tearing
    }

    /// What every visit loses on the compute unit, as a share of its time.
    fn visit_overhead(&self, teams: Teams) -> f64 {
        // The ends of masked rows go an element at a time.
        let ends = self.masked_row.map_or(0.0, |vectors| self.width as f64 / vectors as f64);
        let narrowness = f64::from((VECTOR_BYTES / self.vector_bytes()).ilog2());
        if !self.reduction.applies {
            return 0.16 * ends + 0.061 * narrowness;
        }
        if self.spread.is_some() {
            return 0.12 * (self.visits * self.operation.element_bytes()) as f64;
        }
        if self.is_torn_batch(teams) {
            return 0.0;
        }
        let inputs = self.reduction.inputs as f64;
        let raggedness = 0.12 * self.width as f64 * ends / inputs;
        // Narrow visits take more registers, which large groups lack. They take more instructions too, unless they are held.
        let doublings = (teams.group as f64 / 256.0).log2().max(0.0);
        let visiting = match self.only_batch(teams) {
            Some(runs) => {
                (0.0037 + 0.00061 * doublings.powi(2)) * *runs.end() as f64 * inputs + 0.031 * narrowness * doublings
            }
            None => (0.16 / inputs + 0.082 * doublings) * narrowness,
        };
        let has_batches = self.run(teams) > self.depth(teams);
        let reloading = if has_batches { 0.0075 + 0.013 * teams.shelves as f64 } else { 0.0 };
        raggedness + visiting + reloading
    }
}
