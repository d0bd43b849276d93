//! Plans for `kernels/elementwise/stencil/lines.cl`.

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;

use super::Layout;
use crate::elementwise::operation::Lanes;
use crate::elementwise::space::{Axis, Space};
use crate::elementwise::{ITEMS_PER_UNIT, VECTOR_BYTES, registers_when_full};
use crate::runtime::{Launch, Plan};

/// The cells of a line, and the lines abreast. More share more terms and index arithmetic, but need more registers.
const BLOCKS: [[u64; 2]; 6] = [[8, 1], [16, 1], [4, 1], [4, 8], [4, 4], [4, 2]];

/// How much of axis 0 a piece may take. Longer ones use more of each cache line, but leave a group fewer neighbours.
const PIECE_BYTES: [u64; 4] = [64, 128, 256, 512];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Division {
    items: u64,
    line_length: u64,
    inner_length: u64,
    margin: u32,
    owners: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lines {
    pub cells: u64,
    /// The lines that a work-item takes side by side, as a vector along axis 0.
    pub abreast: u64,
    pub group: u64,
    /// With shared sums, the work-items from one neighbour to the next.
    pub piece: Option<u64>,
}

/// Pieces of the `most` items line up with warps, and equal ones do not. So those serve only where they save much.
fn piece_of(row: u64, most: u64) -> u64 {
    let pieces = row.div_ceil(most);
    if pieces == 1 || 5 * pieces * most > 6 * row { row.div_ceil(pieces) } else { most }
}

impl Layout<'_> {
    pub(super) fn plans_by_lines(&self) -> Vec<Plan> {
        let groups: &[u64] = match self.side_axis() {
            _ if self.device.is_cpu => &[16],
            Some(1) => &[128, 256, 512],
            _ => &[128, 256],
        };
        let mut choices = Vec::new();
        // With several inputs, the longest lines run out of a GPU's registers.
        let longest = if self.stencil.inputs == 1 || self.device.is_cpu { 16 } else { 8 };
        let fits = |&[cells, abreast]: &[u64; 2]| cells <= longest && self.can_go_abreast(abreast);
        for [cells, abreast] in BLOCKS.into_iter().filter(fits) {
            for group in groups.iter().map(|&group| self.device.group_size(group)) {
                let alone = Lines { cells, abreast, group, piece: None };
                choices.extend(PIECE_BYTES.into_iter().filter_map(|bytes| self.sharing(alone, bytes)).chain([alone]));
            }
        }
        if choices.iter().any(|lines| lines.piece.is_some()) {
            choices.retain(|lines| lines.piece.is_some());
        }
        choices.into_iter().unique().map(|lines| self.plan_by_lines(lines)).collect()
    }

    /// Of two axes, lines follow the outer one, so that neighbouring work-items stay neighbours in memory.
    pub(super) fn line_axis(&self) -> usize {
        self.window[self.window.len() - 1]
    }

    pub(super) fn side_axis(&self) -> Option<usize> {
        (self.window.len() == 2).then_some(self.window[0])
    }

    fn can_go_abreast(&self, lines: u64) -> bool {
        match () {
            _ if lines == 1 || self.window[0] == 0 => lines == 1,
            _ if self.device.is_cpu => lines == 8,
            _ => lines * self.operation.element_bytes() <= VECTOR_BYTES && self.space.has_vectors_along(0, 0, lines),
        }
    }

    /// The same with shared sums, if at least half of a work-group would own its lines.
    fn sharing(&self, lines: Lines, piece_bytes: u64) -> Option<Lines> {
        let piece = match self.side_axis()? {
            0 => 1,
            1 => {
                let most = piece_bytes / self.operation.element_bytes();
                piece_of(self.space.axes[0].length / lines.abreast, most / lines.abreast)
            }
            _ => return None,
        };
        let sharing = Lines { piece: Some(piece), ..lines };
        let has_room = 4 * lines.cells * lines.abreast * lines.group <= self.device.local_bytes;
        (has_room && !self.device.is_cpu && 2 * self.owners(sharing).1 >= lines.group).then_some(sharing)
    }

    /// The work-items of a group before its first owner, and its owners.
    fn owners(&self, Lines { group, piece, .. }: Lines) -> (u64, u64) {
        let Some(piece) = piece else { return (0, group) };
        let row = piece * self.space.axes[self.window[0]].length;
        let (in_whole_rows, overlapping) = (group / row * row, group.saturating_sub(self.margin() * piece));
        if in_whole_rows >= overlapping { (0, in_whole_rows) } else { (self.stencil.reach[0] * piece, overlapping) }
    }

    fn plan_by_lines(&self, lines: Lines) -> Plan {
        let Lines { cells, abreast, group, piece } = lines;
        let (mut space, mut line_axis) = (self.space.clone(), self.line_axis());
        let (line_length, inner_length) = (space.axes[line_axis].length, space.axes[0].length);
        let piece_axis = piece.and(self.side_axis()).filter(|&side| side > 0).map(|side| side + 1);
        if let Some(axis) = piece_axis {
            space.axes.insert(axis, Axis { length: 1, strides: vec![0; self.operation.bindings.len()] });
            line_axis += 1;
        }
        let (lane_axis, width, run) = if abreast == 1 { (line_axis, cells, 1) } else { (0, abreast, cells) };
        let has_vectors =
            |space: &Space, operand| !self.device.is_cpu && space.has_vectors_along(lane_axis, operand, width);
        let lanes = |operand| if has_vectors(&space, operand) { Lanes::Adjacent } else { Lanes::AlongRow };
        let vector = if has_vectors(&space, 0) { width } else { 1 };
        // Several inputs would leave a compute unit with one such group. With one, the limit invites the use of more.
        let is_tight = 2 * group == ITEMS_PER_UNIT && self.stencil.inputs > 1;
        let most_registers = registers_when_full(self.device).filter(|_| is_tight);
        let mut program = self
            .program("LINES", &space, width, lanes)
            .define("LANE_AXIS", lane_axis)
            .define("LINE_AXIS", line_axis)
            .define("RUN", run)
            .flag("SHARES_SUMS", piece.is_some())
            .flag("RAGGED", self.device.is_cpu || !space.axes[lane_axis].length.is_multiple_of(width))
            .flag("HAS_SHORT_ROWS", self.device.is_cpu || space.axes[lane_axis].length < width)
            .within_registers(most_registers)
            .define("GROUP", group);
        for (name, axis) in [("SIDE_AXIS", self.side_axis()), ("PIECE_AXIS", piece_axis)] {
            program = axis.into_iter().fold(program, |program, axis| program.define(name, axis));
        }

        space.axes[0].length = inner_length.div_ceil(abreast);
        space.axes[line_axis].length = line_length.div_ceil(cells);
        if let Some((axis, piece)) = piece_axis.zip(piece) {
            (space.axes[0].length, space.axes[axis].length) = (piece, space.axes[0].length.div_ceil(piece));
        }
        let (items, (margin, owners)) = (space.elements(), self.owners(lines));
        let division = Division { items, line_length, inner_length, margin: margin as u32, owners: owners as u32 };
        let launch = self.operation.bind(Launch::new(program, "stencil", items.div_ceil(owners), group), &space);
        let seconds = self.seconds_by_lines(lines, launch.groups[0] * group, vector);
        let variant = format!("line{cells}x{abreast}-group{group}-piece{}", piece.unwrap_or(0));
        Plan::single(variant, self.paced(launch.value(division), true), seconds)
    }
}
