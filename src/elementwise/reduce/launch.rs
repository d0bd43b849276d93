//! A reduction's program and launches.

use bytemuck::{Pod, Zeroable};

use super::teams::{ITEMS_PER_UNIT, Teams};
use super::{STAGED_BYTES, Walk};
use crate::elementwise::operation::Lanes;
use crate::elementwise::{VECTOR_BYTES, group_size};
use crate::runtime::{Launch, Plan, Program, UNIT_REGISTERS};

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

impl Walk<'_> {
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

    pub(super) fn plan(&self, teams: Teams) -> Plan {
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
