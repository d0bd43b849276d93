//! A reduction's program and launches.

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;

use super::teams::Teams;
use super::{WORD_BYTES, Walk};
use crate::elementwise::operation::Lanes;
use crate::elementwise::{CPU_WIDTH, ITEMS_PER_UNIT, VECTOR_BYTES, registers_when_full};
use crate::runtime::{Divisor, Launch, Location, Plan, Program};

/// A usual work-group would wait for memory many times over to merge more.
const MANY_PARTIALS: u64 = 2048;

/// How often a part looks whether the others have arrived, for each of them. That is about as long as it would take the
/// last one to apply them all.
const PATIENCE: u64 = 32;

/// What stays in the caches of a CPU's core gains nothing from a prefetch.
const CACHED_BYTES_PER_CORE: u64 = 4 << 20;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Division {
    sets: u64,
    columns: u64,
    visits: u64,
    part_step: u64,
    part_span: u64,
    batch_step: u64,
    row_length: u64,
    span: u64,
    blocks: Divisor,
    parts: u32,
    team_bits: u32,
    merge_bits: u32,
    staged_rounds: u32,
    leftovers: u32,
}

impl Walk<'_> {
    fn program(&self, teams: Teams) -> Program {
        let lanes = |operand: usize| match self.space.axes[0].strides[operand] {
            1 if self.device.is_cpu => Lanes::Unaligned,
            _ if self.device.is_cpu => Lanes::AlongRow,
            0 => Lanes::Same,
            _ if self.masked_row.is_some() || self.set_axis.is_some() => Lanes::Adjacent,
            _ if self.space.has_vectors_along(0, operand, self.width) => Lanes::Adjacent,
            _ => Lanes::AlongRow,
        };
        // A few registers more would leave a compute unit with one such group, and half empty.
        let most_registers = registers_when_full(self.device).filter(|_| 2 * teams.group == ITEMS_PER_UNIT);
        let (is_cpu, is_masked) = (self.device.is_cpu, self.masked_row.is_some());
        self.operation
            .program(&self.space, self.width, lanes)
            .define("OVERLAP", teams.overlap)
            .define("STATE", self.reduction.state)
            .define("CONSTANTS", self.reduction.constants)
            .flag("APPLIES", self.reduction.applies)
            .flag("IN_COLUMNS", self.in_columns)
            .flag("POOLS_LANES", is_masked || !self.in_columns && !is_cpu)
            .flag("RAGGED", is_cpu && self.in_columns && self.width == CPU_WIDTH)
            .define("SPREAD_AXIS", self.spread.map_or(0, |spread| spread.axis))
            .flag("LOOKS_AHEAD", self.looks_ahead())
            .flag("MASKED", is_masked)
            .define("ALIGNMENT", if is_cpu { 1 } else { self.width })
            .flag("ENDS_IN_VECTOR", is_masked && (is_cpu || !self.span().is_multiple_of(self.width)))
            .flag("FOLDED", self.set_axis.is_some())
            .define("SET_AXIS", self.set_axis.unwrap_or(0))
            .flag("STAGED", self.is_staged)
            .define("STAGED_CHUNKS", if self.is_staged { self.staged_bytes() / VECTOR_BYTES } else { 0 })
            .flag("IN_ONE_BATCH", self.is_one_batch(teams))
            .flag("SKIPS_BLENDING", self.is_short_of_instructions(teams))
            .define("LEAST_RUN", self.only_batch(teams).map_or(1, |runs| *runs.start()))
            .define("FIXED_TEAM_BITS", if self.is_one_batch(teams) { teams.team.ilog2() } else { 0 })
            .within_registers(most_registers)
            .flag("IN_PARTS", self.is_in_parts(teams))
            .flag("TOGETHER", teams.together)
            .define("PARTIAL_FLOATS", self.partial_floats())
            .define("PATIENCE", PATIENCE)
            .define("INNER_RANK", self.inner_rank)
            .define("DEPTH", self.depth(teams))
            .define("SHELVES", teams.shelves)
            .define("POSTED_SETS", self.posted_sets(teams))
            .define("GROUP", teams.group)
            .define("MERGE_GROUP", self.merge_group(teams))
    }

    /// So it is with narrow visits, and with full vectors of half words where parts that wait keep in step.
    fn is_short_of_instructions(&self, teams: Teams) -> bool {
        self.is_one_batch(teams) || self.waits(teams) && self.width * WORD_BYTES > VECTOR_BYTES
    }

    /// Whether a CPU prefetches the next work-item's columns. Rows of a few vectors are one stream to it anyway.
    fn looks_ahead(&self) -> bool {
        let is_large = self.operation.bytes() > (self.device.compute_units * CACHED_BYTES_PER_CORE) as f64;
        self.device.is_cpu && self.in_columns && is_large && self.space.axes[0].length >= 4 * CPU_WIDTH
    }

    fn span(&self) -> u64 {
        self.operation.bindings[0].tensor.span()
    }

    fn columns_per_set(&self) -> u64 {
        self.set_axis.map_or(1, |axis| self.sets / self.space.axes[axis].length)
    }

    fn partial_floats(&self) -> u64 {
        (1 + self.reduction.state).next_power_of_two()
    }

    /// What is handed in for each set.
    pub(super) fn partials(&self, teams: Teams) -> u64 {
        teams.parts * self.columns_per_set()
    }

    fn merge_team(&self, teams: Teams) -> u64 {
        self.partials(teams).next_power_of_two().min(self.merge_group(teams))
    }

    fn merge_group(&self, teams: Teams) -> u64 {
        let wanted = match () {
            _ if self.device.is_cpu => 64,
            _ if self.device.nvidia.is_some() && self.partials(teams) > MANY_PARTIALS => 1024,
            _ => 256,
        };
        self.device.group_size(wanted)
    }

    /// Into `parts`, which need not be those of `teams`.
    fn division(&self, teams: Teams, parts: u64) -> Division {
        let batch = self.depth(teams) * teams.team;
        let part = self.visits.div_ceil(parts);
        // On a GPU, parts take batches in turn, so that all of them move through memory in order.
        let [part_step, part_span, batch_step] =
            if self.device.is_cpu { [part, part, batch] } else { [batch, self.visits, parts * batch] };
        Division {
            sets: self.sets / self.columns_per_set(),
            columns: self.sets,
            visits: self.visits,
            part_step,
            part_span,
            batch_step,
            row_length: self.spread.map_or(self.space.axes[0].length, |spread| spread.last_piece),
            span: self.span(),
            // Only sets in parts divide by it, and no memory holds that many of those.
            blocks: Divisor::new(self.blocks(teams).min(Divisor::LIMIT - 1)),
            parts: parts as u32,
            team_bits: teams.team.ilog2(),
            merge_bits: self.merge_team(teams).ilog2(),
            staged_rounds: self.staged_rounds() as u32,
            leftovers: self.leftovers as u32,
        }
    }

    /// For work-groups that take one set after another. They follow memory if its outermost axis counts sets.
    fn ordered(&self, launch: Launch) -> Launch {
        let outermost = self.space.axes.iter().position_max_by_key(|axis| axis.strides[0]).unwrap_or(0);
        let counts_sets = (outermost < self.inner_rank) == self.in_columns;
        if counts_sets { launch.reversible(self.device) } else { launch.irreversible() }
    }

    pub(super) fn plan(&self, teams: Teams) -> Plan {
        let Teams { group, team, parts, shelves, together, overlap } = teams;
        let (program, blocks) = (self.program(teams), self.blocks(teams));
        let mut space = self.space.clone();
        let row = &mut space.axes[0].length;
        *row = self.masked_row.unwrap_or(row.next_multiple_of(if self.device.is_cpu { self.width } else { 1 }));
        let launch = |kernel, groups, group, parts| {
            let launch = Launch::new(program.clone(), kernel, groups, group);
            self.operation.bind(launch, &space).value(self.division(teams, parts))
        };

        let suffix = match () {
            _ if self.inner_rank == 3 && self.set_axis.is_some() => &format!("-by{}-folded", self.space.axes[2].length),
            _ if self.set_axis.is_some() => "-folded",
            _ if together => "-together",
            _ if shelves > 0 => "-shelved",
            _ if self.is_staged => "-staged",
            _ if overlap > 0 && self.is_narrowed => "-narrowed-overlapping",
            _ if overlap > 0 => "-overlapping",
            _ if self.is_narrowed => "-narrowed",
            _ if self.spread.is_some() => "-spread",
            _ => "",
        };
        let mut plan = Plan::new(format!("group{group}-team{team}-parts{parts}{suffix}"));
        let partial_bytes = |sets: u64| 4 * sets * self.partial_floats() * parts;
        if together {
            let partials = plan.reserve(partial_bytes(blocks * group / team * self.sets_per_item()));
            let links = plan.reserve(4 * blocks * parts);
            let launch = launch("reduce_together", blocks * parts, group, parts);
            plan.launches.push(self.ordered(launch.buffer(partials).buffer(links).buffer(Location::COUNTERS)));
        } else if !self.is_in_parts(teams) {
            let kernel = if self.is_staged { "reduce_staged" } else { "reduce_whole" };
            plan.launches.push(self.ordered(launch(kernel, blocks, group, 1)));
        } else {
            let partials = plan.reserve(partial_bytes(self.sets));
            let results = plan.reserve(4 * self.sets * self.reduction.constants);
            let merging_items = self.sets / self.columns_per_set() * self.merge_team(teams);
            // Groups that last for one batch keep a GPU's memory the busiest.
            let batches = self.visits.div_ceil(self.depth(teams) * team);
            let applied_parts = if self.device.is_cpu { parts } else { batches };
            let [reducing, merging, applying] = [
                launch("reduce_parts", blocks * parts, group, parts),
                launch("merge_parts", merging_items.div_ceil(self.merge_group(teams)), self.merge_group(teams), parts),
                launch("apply_parts", blocks * applied_parts, group, applied_parts),
            ]
            .map(|launch| launch.buffer(partials).buffer(results));
            plan.launches.extend([reducing, merging]);
            plan.launches.extend(self.reduction.applies.then(|| applying.reversible(self.device)));
        }
        plan.seconds = plan.launches.len() as f64 * self.device.launch_seconds() + self.streaming_seconds(teams);
        plan
    }
}
