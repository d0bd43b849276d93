//! The ways in which work-items may share a reduction.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::{STRETCH_BYTES, WORD_BYTES, Walk};
use crate::elementwise::{ITEMS_PER_UNIT, VECTOR_BYTES, largest_group};
use crate::runtime::SECTOR_BYTES;

/// The most that a work-item adds up one after another. Rounding errors grow with it.
pub const LONGEST_RUN: u64 = 256;

/// Bytes of registers in which a work-item's loads may wait.
const BATCH_BYTES: u64 = 64;

/// How many narrow visits may wait in a work-item's registers from one pass to the next. Each takes a program.
const HELD_VISITS: [u64; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 40, 48];

/// More of those, for kernels with no time for visits that do not exist.
const FINER_VISITS: [u64; 2] = [20, 28];

/// Larger work-groups gain nothing more from overlapping, on an H100.
const LARGEST_OVERLAPPING: u64 = 512;

/// What a work-item may take of each staged tensor: the usual, and the most.
const STAGED_BYTES: [u64; 2] = [64, 96];

/// How much of a row the teams of a work-group may cover, in columns.
const SIDE_BY_SIDE_BYTES: [u64; 4] = [32, 64, 128, 256];

/// More would take the first-level cache that loads in flight need.
pub const SHELVES: u64 = 2;

/// How work-items share the sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Teams {
    pub group: u64,
    /// The work-items on one part of one set.
    pub team: u64,
    pub parts: u64,
    /// The batches that each work-item keeps in local memory between the passes.
    pub shelves: u64,
    /// Whether the parts of a set meet within one launch.
    pub together: bool,
    /// The teams that a work-group has in common with the next one.
    pub overlap: u64,
}

impl Teams {
    /// Each team takes a whole set.
    pub fn whole(group: u64, team: u64) -> Self {
        Self { group, team, parts: 1, shelves: 0, together: false, overlap: 0 }
    }
}

impl Walk<'_> {
    pub(super) fn teams(&self) -> Vec<Teams> {
        match self {
            _ if self.device.is_cpu => vec![self.cpu_teams()],
            _ if self.is_staged => vec![self.staged_teams()],
            _ if self.spread.is_some() => vec![Teams::whole(self.device.group_size(256), 1)],
            _ if self.is_narrowed => self.gpu_teams().into_iter().filter(|&teams| self.is_one_batch(teams)).collect(),
            _ => self.gpu_teams(),
        }
    }

    pub(super) fn is_in_parts(&self, teams: Teams) -> bool {
        teams.parts > 1 || self.set_axis.is_some()
    }

    /// The most visits whose loads are issued together.
    pub(super) fn deepest(&self) -> u64 {
        if self.device.is_cpu {
            1
        } else {
            BATCH_BYTES / self.vector_bytes().max(WORD_BYTES) / self.reduction.inputs.min(2)
        }
    }

    /// The visits of one work-item.
    pub(super) fn run(&self, teams: Teams) -> u64 {
        self.visits.div_ceil(teams.parts * teams.team)
    }

    /// The runs that the kernel serves, if it takes them in one batch. Finding narrow visits would cost most of their time.
    pub(super) fn only_batch(&self, teams: Teams) -> Option<RangeInclusive<u64>> {
        let is_narrow = !self.device.is_cpu && self.vector_bytes() <= WORD_BYTES && !self.is_in_parts(teams);
        let finer: &[u64] = if self.can_overlap() { &FINER_VISITS } else { &[] };
        let counts = [0].iter().chain(&HELD_VISITS).merge(finer).copied();
        let (shorter, longest) = counts.tuple_windows().find(|&(_, longest)| longest >= self.run(teams))?;
        let runs = shorter + 1..=longest;
        // Large groups have few registers for each work-item.
        let fits = longest * if teams.group <= 256 { 1 } else { self.reduction.inputs } <= 32;
        // Long runs leave a group many columns, of which the next one repeats few.
        let is_worth_crowding = self.can_overlap() && teams.group <= LARGEST_OVERLAPPING;
        (self.is_staged || self.spread.is_some() || is_narrow && (fits || is_worth_crowding)).then_some(runs)
    }

    pub(super) fn is_one_batch(&self, teams: Teams) -> bool {
        self.only_batch(teams).is_some()
    }

    pub(super) fn depth(&self, teams: Teams) -> u64 {
        self.only_batch(teams).map_or(self.run(teams).next_power_of_two().min(self.deepest()), |runs| *runs.end())
    }

    pub(super) fn blocks(&self, teams: Teams) -> u64 {
        let step = teams.group / teams.team * self.staged_rounds() - teams.overlap;
        (self.sets / self.sets_per_item() + teams.overlap).div_ceil(step)
    }

    /// The shortest sets fill a work-item's share of local memory only if it takes several.
    pub(super) fn staged_rounds(&self) -> u64 {
        if self.is_staged { (self.staged_bytes() / (self.visits * self.vector_bytes())).max(1) } else { 1 }
    }

    fn staged_team(&self, share_bytes: u64) -> u64 {
        (self.visits * self.vector_bytes()).div_ceil(share_bytes).next_power_of_two()
    }

    /// A work-item's share of each staged tensor. With one 16-bit input, a smaller team is worth fewer work-groups.
    pub(super) fn staged_bytes(&self) -> u64 {
        let [usual, long] = STAGED_BYTES;
        let is_short_of_time = self.reduction.inputs * self.vector_bytes() < WORD_BYTES;
        if is_short_of_time && self.staged_team(long) < self.staged_team(usual) { long } else { usual }
    }

    pub(super) fn staged_teams(&self) -> Teams {
        Teams::whole(self.device.group_size(128), self.staged_team(self.staged_bytes()))
    }

    fn cpu_teams(&self) -> Teams {
        Teams { parts: self.visits.div_ceil(LONGEST_RUN), ..Teams::whole(1, 1) }
    }

    fn gpu_teams(&self) -> Vec<Teams> {
        let board_bytes = 4 * (1 + self.sets_per_item() * self.reduction.state);
        let largest =
            (self.device.local_bytes / board_bytes).clamp(1, largest_group(self.device)).isolate_highest_one();
        let usual = largest.min(256);
        // Neighbouring work-items must fill a stretch of memory between them.
        let columns = |bytes: u64| (bytes / self.vector_bytes()).min((self.sets / self.width).next_power_of_two());
        let teams_over = |bytes| if self.in_columns { columns(bytes) } else { 1 };
        let team_for = |run: u64, most: u64| self.visits.div_ceil(run).next_power_of_two().min(most.max(1));

        let mut choices = Vec::new();
        // Folded sets go in parts anyway, so they need not pay for large teams with the shortest stretches.
        for teams in SIDE_BY_SIDE_BYTES.map(teams_over).into_iter().skip(usize::from(self.set_axis.is_some())) {
            for run in [1, 2, 4, 8, 16, 32, 64] {
                for most in [largest, largest / 2, largest / 4] {
                    let team = team_for(run, most / teams);
                    choices.push(Teams::whole((team * teams).clamp(usual, largest), team));
                }
            }
        }
        let team = team_for(self.deepest(), usual / teams_over(STRETCH_BYTES));
        let whole = Teams::whole(usual, team);
        for waves in [1, 2, 4] {
            let groups = waves * self.device.compute_units * ITEMS_PER_UNIT / usual;
            choices.push(self.in_parts(whole, groups / self.blocks(whole)));
        }
        choices.retain(|&teams| self.run(teams) <= LONGEST_RUN);
        choices.sort();
        choices.dedup();
        let shelving = choices.iter().filter(|&&teams| self.can_shelve(teams));
        choices.extend(Vec::from_iter(shelving.map(|&teams| Teams { shelves: SHELVES, ..teams })));
        choices.extend(Vec::from_iter(choices.iter().filter_map(|&teams| self.overlapping(teams))));
        choices.extend(self.all_teams_together(SIDE_BY_SIDE_BYTES.map(teams_over)));
        choices
    }

    /// With two inputs, the repeated work would cost as much as it saves.
    fn can_overlap(&self) -> bool {
        self.tears() && self.reduction.has_lone_output && self.reduction.inputs == 1
    }

    /// The same teams in work-groups that write only whole sectors, if most of their work is still their own.
    fn overlapping(&self, teams: Teams) -> Option<Teams> {
        let overlap = SECTOR_BYTES / self.vector_bytes() - 1;
        let has_use = self.can_overlap() && self.is_one_batch(teams) && teams.group <= LARGEST_OVERLAPPING;
        // Short rows of half words lose less to tears than to the many teams that a sector spans.
        let is_long = self.vector_bytes() == WORD_BYTES || self.space.axes[0].length > 16 * overlap;
        (has_use && is_long && teams.group / teams.team >= 4 * overlap).then_some(Teams { overlap, ..teams })
    }

    /// In about `wanted` parts, each of at least a batch and at most the longest run.
    pub(super) fn in_parts(&self, whole: Teams, wanted: u64) -> Teams {
        let parts = wanted.min(self.visits / (whole.team * self.deepest()));
        Teams { parts: parts.max(self.visits.div_ceil(whole.team * LONGEST_RUN)), ..whole }
    }

    fn can_shelve(&self, teams: Teams) -> bool {
        let has_room = self.device.most_local_bytes() >= (SHELVES + 1) * BATCH_BYTES * ITEMS_PER_UNIT;
        // Smaller teams keep their sets in the first-level cache, and narrow vectors are short of registers.
        let has_use = teams.team == teams.group && self.vector_bytes() == VECTOR_BYTES && self.reduction.applies;
        has_room && has_use && !self.is_in_parts(teams) && self.run(teams) > self.depth(teams)
    }
}
