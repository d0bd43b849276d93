//! Plans for `kernels/elementwise/reduce.cl`.

mod cost;

use bytemuck::{Pod, Zeroable};

use super::operation::{Binding, Lanes};
use super::space::Space;
use super::{Operation, VECTOR_BYTES, group_size, widths};
use crate::runtime::{Capabilities, Launch, Plan, Program, UNIT_REGISTERS};

/// The most that a work-item adds up one after another. Rounding errors grow with it.
const LONGEST_RUN: u64 = 256;

/// Longer rows lose little to their ragged ends.
const LONGEST_FOLDED_ROW: u64 = 1024;

/// Bytes of registers in which a work-item's loads may wait.
const BATCH_BYTES: u64 = 64;

/// A work-item's share of each staged tensor.
const STAGED_BYTES: u64 = 64;

/// More would take the first-level cache that loads in flight need.
const SHELVES: u64 = 2;

/// Work-items that a GPU's compute unit holds, at these kernels' register counts.
const ITEMS_PER_UNIT: u64 = 1024;

/// What the mechanism must know about a kernel file.
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    /// Floats in the state of a set.
    pub state: u64,
    /// Floats that are known about a set. At least 1.
    pub constants: u64,
    /// Full tensors that a visit reads.
    pub inputs: u64,
    /// Whether a second pass writes every element.
    pub applies: bool,
    /// Whether the inputs are followed by just one tensor, of their lengths, which that pass blends by `beta`.
    pub can_stage: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Division {
    sets: u64,
    columns: u64,
    visits: u64,
    part_visits: u64,
    row_length: u64,
    blocks: u32,
    parts: u32,
    team_bits: u32,
    merge_bits: u32,
}

/// How work-items share the sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Teams {
    group: u64,
    /// The work-items on one part of one set.
    team: u64,
    parts: u64,
    /// The batches that each work-item keeps in local memory between the passes.
    shelves: u64,
}

/// A reduction laid out for one device.
#[derive(Clone)]
struct Walk<'a> {
    operation: &'a Operation,
    reduction: Reduction,
    device: &'a Capabilities,
    space: Space,
    /// The leading axes of the space: those of the sets if `in_columns`, else those within a set.
    inner_rank: usize,
    in_columns: bool,
    width: u64,
    /// The vectors that cover a row, where it does not consist of whole ones.
    masked_row: Option<u64>,
    /// The columns that make one set, if each cell of a row starts its own. They count as sets until they are merged.
    folded_row: Option<u64>,
    /// Whether the sets are worked on in local memory.
    is_staged: bool,
    sets: u64,
    /// The vectors of one set.
    visits: u64,
}

impl Operation {
    /// Ways to reduce over the axes for which `is_reduced` holds, likeliest winner first.
    pub fn reduce(&self, is_reduced: impl Fn(usize) -> bool, reduction: Reduction, device: &Capabilities) -> Vec<Plan> {
        let walk = Walk::new(self, is_reduced, reduction, device);
        let mut plans =
            Vec::from_iter([walk.folded(), walk.staged(), Some(walk)].iter().flatten().flat_map(Walk::plans));
        plans.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        plans.dedup_by(|a, b| a.variant == b.variant);
        plans
    }

    /// Whether rows are contiguous, and every tensor that changes along them lies as the first one does.
    fn has_rows_alike(&self, space: &Space) -> bool {
        let strides = &space.axes[0].strides;
        let is_alike = |(binding, &stride): (&Binding, &u64)| {
            stride == 0 || binding.tensor.has_layout_of(&self.bindings[0].tensor)
        };
        strides[0] == 1 && self.bindings.iter().zip(strides).all(is_alike)
    }
}

impl<'a> Walk<'a> {
    fn new(
        operation: &'a Operation,
        is_reduced: impl Fn(usize) -> bool,
        reduction: Reduction,
        device: &'a Capabilities,
    ) -> Self {
        let rank = if device.is_cpu { 2 } else { 1 };
        let members = operation.space(&is_reduced).padded(rank);
        let sets = operation.space(|axis| !is_reduced(axis)).padded(rank);
        let (set_count, set_size) = (sets.elements(), members.elements());
        let in_columns = set_size == 1 || set_count > 1 && sets.axes[0].strides[0] < members.axes[0].strides[0];
        let (inner, outer) = if in_columns { (sets, members) } else { (members, sets) };
        let inner_rank = inner.axes.len();
        let space = Space { axes: [inner.axes, outer.axes].concat() };

        let (row, leader) = (space.axes[0].length, &operation.bindings[0].tensor);
        let widest = VECTOR_BYTES / leader.data_type().size();
        let aligned = if device.is_cpu {
            [16, 4].into_iter().find(|&width| row.is_multiple_of(width))
        } else {
            widths(widest).find(|&width| space.has_vectors_along(0, 0, width))
        };
        let aligned = aligned.unwrap_or(1);

        // All tensors must be misaligned alike, and end with a whole vector.
        let can_mask = operation.has_rows_alike(&space) && leader.span().is_multiple_of(widest);
        let is_masked = can_mask && !device.is_cpu && !in_columns && 2 * aligned < widest && row >= 2 * widest;
        let masked_row = is_masked.then(|| (row + widest - aligned).div_ceil(widest));
        let width = if is_masked { widest } else { aligned };
        let visits = if in_columns { set_size } else { set_size / row * masked_row.unwrap_or(row / width) };
        let (sets, folded_row) = (set_count, None);
        Self {
            operation,
            reduction,
            device,
            space,
            inner_rank,
            in_columns,
            width,
            masked_row,
            folded_row,
            is_staged: false,
            sets,
            visits,
        }
    }

    /// The same work down columns, for short rows that fill no whole vectors, such as batch norm's 7 x 7 planes.
    fn folded(&self) -> Option<Self> {
        let [row, rows, sets] = &self.space.axes[..] else { return None };
        let width = VECTOR_BYTES / self.operation.bindings[0].tensor.data_type().size();
        let columns = row.length * sets.length;
        let has_use = !self.device.is_cpu && !self.in_columns && !row.length.is_multiple_of(width);
        let lies_end_to_end = self.inner_rank == 2 && sets.strides[0] == row.length;
        let has_vectors = columns.is_multiple_of(width) && rows.strides[0].is_multiple_of(width);
        let is_short = row.length <= LONGEST_FOLDED_ROW;
        (has_use && is_short && lies_end_to_end && has_vectors && self.operation.has_rows_alike(&self.space)).then(
            || Self {
                space: Space { axes: vec![row.clone(), sets.clone(), rows.clone()] },
                in_columns: true,
                width,
                masked_row: None,
                folded_row: Some(row.length),
                sets: columns,
                visits: rows.length,
                ..self.clone()
            },
        )
    }

    /// The same work in local memory, for short sets that fill no whole vectors, such as softmax's over 21 classes.
    fn staged(&self) -> Option<Self> {
        let [row, sets] = &self.space.axes[..] else { return None };
        let Reduction { inputs, can_stage, .. } = self.reduction;
        let has_use = !self.device.is_cpu && !self.in_columns && self.aligned_row_bytes() < VECTOR_BYTES;
        let lie_end_to_end = row.strides.iter().all(|&it| it == 1) && sets.strides.iter().all(|&it| it == row.length);
        let staged = Self { width: 1, masked_row: None, is_staged: true, visits: row.length, ..self.clone() };
        // A group's stretch must start on a whole chunk.
        let Teams { group, team, .. } = staged.staged_teams();
        let fits = group / team * self.aligned_row_bytes() >= VECTOR_BYTES
            && (inputs + 2) * group * STAGED_BYTES <= self.device.local_bytes;
        (has_use && lie_end_to_end && can_stage && fits).then_some(staged)
    }

    fn aligned_row_bytes(&self) -> u64 {
        self.operation.bindings[0].tensor.data_type().size() << self.space.axes[0].length.trailing_zeros()
    }

    fn staged_teams(&self) -> Teams {
        let team = (self.visits * self.vector_bytes()).div_ceil(STAGED_BYTES).next_power_of_two();
        Teams { group: group_size(128, self.device), team, parts: 1, shelves: 0 }
    }

    fn plans(&self) -> Vec<Plan> {
        let choices = match self {
            _ if self.device.is_cpu => vec![self.cpu_teams()],
            _ if self.is_staged => vec![self.staged_teams()],
            _ => self.gpu_teams(),
        };
        choices.into_iter().map(|teams| self.plan(teams)).collect()
    }

    fn is_in_parts(&self, teams: Teams) -> bool {
        teams.parts > 1 || self.folded_row.is_some()
    }

    fn sets_per_item(&self) -> u64 {
        if self.in_columns { self.width } else { 1 }
    }

    fn vector_bytes(&self) -> u64 {
        self.width * self.operation.bindings[0].tensor.data_type().size()
    }

    /// The most visits whose loads are issued together.
    fn deepest(&self) -> u64 {
        if self.device.is_cpu || self.is_staged {
            1
        } else {
            BATCH_BYTES / self.vector_bytes().max(4) / self.reduction.inputs.min(2)
        }
    }

    /// The visits of one work-item.
    fn run(&self, teams: Teams) -> u64 {
        self.visits.div_ceil(teams.parts * teams.team)
    }

    fn depth(&self, teams: Teams) -> u64 {
        self.run(teams).next_power_of_two().min(self.deepest())
    }

    fn blocks(&self, teams: Teams) -> u64 {
        (self.sets / self.sets_per_item()).div_ceil(teams.group / teams.team)
    }

    fn cpu_teams(&self) -> Teams {
        Teams { group: 1, team: 1, parts: self.visits.div_ceil(LONGEST_RUN), shelves: 0 }
    }

    fn gpu_teams(&self) -> Vec<Teams> {
        let board_bytes = 4 * (1 + self.sets_per_item() * self.reduction.state);
        // Deep batches of narrow loads take more registers than 1024 work-items can have.
        let largest = if self.device.nvidia.is_some() { 1024 / self.deepest().div_ceil(4).min(2) } else { 256 };
        let largest = group_size(largest.min(self.device.local_bytes / board_bytes).max(1), self.device);
        let usual = largest.min(256);
        // Neighbouring work-items must fill a stretch of memory between them.
        let columns = |bytes: u64| (bytes / self.vector_bytes()).min((self.sets / self.width).next_power_of_two());
        let teams_over = |bytes| if self.in_columns { columns(bytes) } else { 1 };
        let team_for = |run: u64, most: u64| self.visits.div_ceil(run).next_power_of_two().min(most.max(1));

        let mut choices = Vec::new();
        for teams in [32, 64, 128].map(teams_over) {
            for run in [1, 2, 4, 8, 16, 32, 64] {
                for most in [largest, largest / 2] {
                    let team = team_for(run, most / teams);
                    choices.push(Teams { group: (team * teams).clamp(usual, largest), team, parts: 1, shelves: 0 });
                }
            }
        }
        let team = team_for(self.deepest(), usual / teams_over(256));
        let whole = Teams { group: usual, team, parts: 1, shelves: 0 };
        // With two inputs, registers leave fewer groups resident, and a single wave would have a long tail.
        for waves in [1, 2, 4].map(|waves| waves * self.reduction.inputs) {
            let groups = waves * self.device.compute_units * ITEMS_PER_UNIT / usual;
            let parts = (groups / self.blocks(whole)).min(self.visits / (team * self.deepest()));
            choices.push(Teams { parts: parts.max(self.visits.div_ceil(team * LONGEST_RUN)), ..whole });
        }
        choices.retain(|&teams| self.run(teams) <= LONGEST_RUN);
        choices.sort();
        choices.dedup();
        let shelving = choices.iter().filter(|&&teams| self.can_shelve(teams));
        choices.extend(Vec::from_iter(shelving.map(|&teams| Teams { shelves: SHELVES, ..teams })));
        choices
    }

    fn can_shelve(&self, teams: Teams) -> bool {
        // Hopper has far more local memory than it reports.
        let has_room = self.device.nvidia == Some((9, 0))
            || self.device.local_bytes >= (SHELVES + 1) * BATCH_BYTES * ITEMS_PER_UNIT;
        // Smaller teams keep their sets in the first-level cache, and narrow vectors are short of registers.
        let has_use = teams.team == teams.group && self.vector_bytes() == VECTOR_BYTES && self.reduction.applies;
        has_room && has_use && !self.is_in_parts(teams) && self.run(teams) > self.depth(teams)
    }

    fn program(&self, teams: Teams, merge_group: u64) -> Program {
        let lanes = |operand: usize| match self.space.axes[0].strides[operand] {
            _ if self.device.is_cpu => Lanes::AlongRow,
            0 => Lanes::Same,
            _ if self.masked_row.or(self.folded_row).is_some() => Lanes::Adjacent,
            _ if self.space.has_vectors_along(0, operand, self.width) => Lanes::Adjacent,
            _ => Lanes::AlongRow,
        };
        // A few registers more would leave a compute unit with one such group, and half empty.
        let is_half = self.device.nvidia.is_some() && 2 * teams.group == ITEMS_PER_UNIT;
        let most_registers = is_half.then_some(UNIT_REGISTERS / ITEMS_PER_UNIT);
        self.operation
            .program(&self.space, self.width, lanes)
            .define("STATE", self.reduction.state)
            .define("CONSTANTS", self.reduction.constants)
            .flag("APPLIES", self.reduction.applies)
            .flag("IN_COLUMNS", self.in_columns)
            .flag("MASKED", self.masked_row.is_some())
            .flag("FOLDED", self.folded_row.is_some())
            .flag("STAGED", self.is_staged)
            .define("STAGED_CHUNKS", STAGED_BYTES / VECTOR_BYTES)
            .within_registers(most_registers)
            .flag("IN_PARTS", self.is_in_parts(teams))
            .flag("SHUFFLES", self.device.nvidia.is_some())
            .define("INNER_RANK", self.inner_rank)
            .define("DEPTH", self.depth(teams))
            .define("SHELVES", teams.shelves)
            .define("GROUP", teams.group)
            .define("MERGE_GROUP", merge_group)
    }

    fn plan(&self, teams: Teams) -> Plan {
        let Teams { group, team, parts, shelves } = teams;
        let part_visits = self.visits.div_ceil(parts).next_multiple_of(team);
        let (parts, blocks) = (self.visits.div_ceil(part_visits), self.blocks(teams));
        let teams = Teams { parts, ..teams };
        let merge_group = group_size(if self.device.is_cpu { 64 } else { 256 }, self.device);
        let fold = self.folded_row.unwrap_or(1);
        let (sets, merged_parts) = (self.sets / fold, parts * fold);
        let merge_team = merged_parts.next_power_of_two().min(merge_group);
        let division = Division {
            sets,
            columns: self.sets,
            visits: self.visits,
            part_visits,
            row_length: self.space.axes[0].length,
            blocks: blocks as u32,
            parts: merged_parts as u32,
            team_bits: team.ilog2(),
            merge_bits: merge_team.ilog2(),
        };
        let program = self.program(teams, merge_group);
        let mut space = self.space.clone();
        space.axes[0].length = self.masked_row.unwrap_or(space.axes[0].length);
        let launch = |kernel, groups, group| {
            self.operation.bind(Launch::new(program.clone(), kernel, groups, group), &space).value(division)
        };

        let suffix = if self.folded_row.is_some() {
            "-folded"
        } else if shelves > 0 {
            "-shelved"
        } else if self.is_staged {
            "-staged"
        } else {
            ""
        };
        let mut plan = Plan::new(format!("group{group}-team{team}-parts{parts}{suffix}"));
        if !self.is_in_parts(teams) {
            plan.launches.push(launch(if self.is_staged { "reduce_staged" } else { "reduce_whole" }, blocks, group));
        } else {
            let partials = plan.reserve(4 * self.sets * (1 + self.reduction.state) * parts);
            let results = plan.reserve(4 * sets * self.reduction.constants);
            let stages = [
                ("reduce_parts", blocks * parts, group),
                ("merge_parts", (sets * merge_team).div_ceil(merge_group), merge_group),
                ("apply_parts", blocks * parts, group),
            ];
            for (kernel, groups, group) in stages.into_iter().take(2 + usize::from(self.reduction.applies)) {
                plan.launches.push(launch(kernel, groups, group).buffer(partials).buffer(results));
            }
        }
        // A short kernel takes longer to enqueue than to run, so each further launch costs more than the first.
        let launches = 1.0 + 2.0 * (plan.launches.len() - 1) as f64;
        plan.seconds = launches * self.device.launch_seconds() + self.streaming_seconds(teams);
        plan
    }
}
