//! Teams for `kernels/elementwise/reduce/together.cl`, where the parts of a set meet within one launch.

use itertools::{Itertools, iproduct};

use super::Walk;
use super::teams::{LONGEST_RUN, SHELVES, Teams};
use crate::elementwise::{ITEMS_PER_UNIT, VECTOR_BYTES};
use crate::runtime::{CACHE_LINE_BYTES, COUNTERS, equal_piece};

/// The sets that a work-item posts at a time: beside the usual shelves, and beside one more.
const POSTED_SETS: [u64; 2] = [4, 2];

/// Few of such a row's cache lines hold its ends.
const LONG_ROW_BYTES: u64 = 32 * CACHE_LINE_BYTES;

impl Walk<'_> {
    /// For work-groups that have one of these numbers of teams.
    pub(super) fn all_teams_together(&self, side_by_side: [u64; 4]) -> Vec<Teams> {
        let shapes = iproduct!(self.groups_together(), side_by_side).unique().filter(|_| self.can_meet());
        shapes.flat_map(|(group, teams)| self.teams_together(Teams::whole(group, group / teams))).collect()
    }

    /// Whether the parts of a set hold on to it until all have met.
    pub(super) fn waits(&self, teams: Teams) -> bool {
        teams.together && self.reduction.applies
    }

    pub(super) fn posted_sets(&self, teams: Teams) -> u64 {
        let most = if self.waits(teams) { POSTED_SETS[usize::from(teams.shelves > SHELVES)] } else { u64::MAX };
        self.sets_per_item().min(most)
    }

    fn can_meet(&self) -> bool {
        // In columns, two inputs leave registers for only half a vector each.
        let is_wide = self.vector_bytes() >= VECTOR_BYTES / if self.in_columns { 2 } else { 1 };
        self.device.nvidia == Some((9, 0)) && self.set_axis.is_none() && is_wide
    }

    fn groups_together(&self) -> [u64; 3] {
        if self.in_columns || !self.reduction.applies { [256, 512, 1024] } else { [128, 256, 512] }
    }

    fn teams_together(&self, whole: Teams) -> Vec<Teams> {
        let blocks = self.blocks(whole);
        // Each of a group's sets needs a work-item to merge it.
        if blocks > COUNTERS || whole.team < self.sets_per_item() {
            return Vec::new();
        }
        let resident = self.device.compute_units * (ITEMS_PER_UNIT / whole.group);
        let all = match self.reduction.applies {
            true => self.waiting_teams(whole, resident),
            false => vec![self.in_parts(whole, resident / blocks)],
        };
        all.into_iter().filter(|teams| teams.parts > 1).map(|teams| Teams { together: true, ..teams }).collect()
    }

    /// In as many parts as keep a set on the chip, or as there can be. Columns are few, so they had better fill the device
    /// evenly: in as many waves as that takes, or in one.
    fn waiting_teams(&self, whole: Teams, resident: u64) -> Vec<Teams> {
        let (blocks, is_smallest) = (self.blocks(whole), whole.group == self.groups_together()[0]);
        // Those groups may take twice the registers, and only serve to spread a small problem.
        let resident = if is_smallest { resident / 2 } else { resident };
        let holding = |shelves| self.visits.div_ceil(whole.team * self.deepest() * (1 + shelves));
        let overflows = blocks * holding(SHELVES) > resident;
        let shelves = SHELVES + u64::from(overflows && self.affords_another_shelf());
        let in_waves = equal_piece(blocks, (resident / holding(shelves)).max(1));
        let counts = match (overflows, self.in_columns) {
            (true, _) if is_smallest => vec![],
            (true, true) => vec![resident / in_waves, resident / blocks],
            (false, true) => vec![holding(shelves), resident / blocks],
            (_, false) => vec![holding(shelves)],
        };
        // So many are sure to run at once.
        let counts = counts.into_iter().map(|parts| parts.clamp(1, self.device.compute_units)).dedup();
        let all = counts.map(|parts| Teams { parts, shelves, ..whole });
        all.filter(|&teams| (2..=LONGEST_RUN).contains(&self.run(teams))).collect()
    }

    /// Each wave of parts has its meeting, so more shelves pay where there are several. But the board then takes more
    /// turns, and too little first-level cache is left for loads that use parts of its lines.
    fn affords_another_shelf(&self) -> bool {
        let is_long = !self.in_columns && self.row_bytes() > LONG_ROW_BYTES;
        self.sets_per_item() <= POSTED_SETS[0] && (is_long || self.aligned_row_bytes() >= CACHE_LINE_BYTES)
    }
}
