//! What a reduction takes, apart from its launches. The constants were fitted on an H200.

use super::Walk;
use super::teams::Teams;
use crate::elementwise::{ITEMS_PER_UNIT, VECTOR_BYTES};
use crate::runtime::CACHE_PER_UNIT;

/// Bytes of loads that a GPU's compute unit needs in flight to get its share of the bandwidth.
const IN_FLIGHT_PER_UNIT: f64 = 26e3;

/// One work-group merges all that the parts of a set hand in.
const SECONDS_PER_PARTIAL: f64 = 0.5e-9;

impl Walk<'_> {
    pub(super) fn streaming_seconds(&self, teams: Teams) -> f64 {
        let (device, units, bytes) = (self.device, self.device.compute_units as f64, self.operation.bytes());
        let visit_bytes = (self.reduction.inputs * self.vector_bytes()) as f64;
        if self.is_staged {
            return (1.2 + 0.35 / visit_bytes) * bytes / device.bandwidth();
        }
        let input_bytes = (self.sets / self.sets_per_item() * self.visits) as f64 * visit_bytes;
        let groups = (self.blocks(teams) * teams.parts) as f64;
        let resident_groups = groups.min(units * (ITEMS_PER_UNIT / teams.group) as f64);
        let (run, depth) = (self.visits as f64 / (teams.parts * teams.team) as f64, self.depth(teams) as f64);

        // The second pass finds some of its inputs on the compute unit, and some in the cache at a fraction of the cost.
        let held = if self.is_in_parts(teams) { 0.0 } else { ((1 + teams.shelves) as f64 * depth / run).min(1.0) };
        let reuse_distance = if self.is_in_parts(teams) { bytes } else { bytes * resident_groups / groups };
        let cached = (units * CACHE_PER_UNIT / reuse_distance).min(1.0);
        let read_again = if self.reduction.applies { (1.0 - held) * (1.0 - 0.86 * cached) } else { 0.0 };
        let seconds = (bytes + read_again * input_bytes) / device.bandwidth();
        if device.is_cpu {
            return seconds;
        }

        // One compute unit can take more than its share of the bandwidth, as far as its arithmetic keeps up.
        let most_shares = if self.vector_bytes() / self.width < 4 { 1.3 } else { 1.8 };
        let in_flight = resident_groups * teams.group as f64 * run.min(depth) * visit_bytes;
        let busy = (in_flight / (units * IN_FLIGHT_PER_UNIT)).min(most_shares * groups / units).min(1.0);
        seconds / busy * (1.0 + self.item_overhead(teams) / run + self.access_overhead(teams, run > depth))
            + SECONDS_PER_PARTIAL * self.partials(teams) as f64
    }

    /// What a work-item spends once, in visits.
    fn item_overhead(&self, teams: Teams) -> f64 {
        let starting = if self.masked_row.is_some() { 0.3 } else { 0.09 };
        // Memory idles while a team merges, unless other work-groups share its compute unit.
        let merges = (self.sets_per_item() as f64).powf(0.9) * f64::from(teams.team.ilog2());
        let merging = 0.026 * self.reduction.state as f64 * merges * (teams.group as f64 / 256.0).powf(0.75);
        // Each column's state is written and read once, and its constants are fetched one by one.
        let folding = self.folded_axis.map_or(0.0, |_| 0.21 + 4.1 / teams.team as f64);
        starting + merging + folding
    }

    /// What every visit loses, as a share of its time.
    fn access_overhead(&self, teams: Teams, has_batches: bool) -> f64 {
        let stretch = self.vector_bytes() * if self.in_columns { teams.group / teams.team } else { teams.team };
        let scattering = 8.6 / stretch as f64;
        if !self.reduction.applies {
            return scattering;
        }
        // The ends of masked rows are stored an element at a time, and narrow vectors take more instructions.
        let narrowness = f64::from((VECTOR_BYTES / self.vector_bytes()).ilog2());
        let raggedness =
            self.masked_row.map_or(0.12 * narrowness, |vectors| 0.34 * self.width.pow(2) as f64 / vectors as f64);
        let reloading = if has_batches { 0.052 + 0.014 * teams.shelves as f64 } else { 0.0 };
        // Long batches of lone floats run slower than two work-items with half each.
        let lone_bytes =
            if self.is_one_batch(teams) && self.width == 1 { self.run(teams) * self.vector_bytes() } else { 0 };
        scattering + 0.002 * lone_bytes as f64 + raggedness / self.reduction.inputs as f64 + reloading
    }
}
