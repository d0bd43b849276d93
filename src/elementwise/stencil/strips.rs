//! Plans for `kernels/elementwise/stencil/strips.cl`.

use bytemuck::{Pod, Zeroable};
use itertools::{Itertools, iproduct};

use super::Layout;
use crate::elementwise::operation::Lanes;
use crate::elementwise::space::{Axis, Space};
use crate::elementwise::{VECTOR_BYTES, group_size};
use crate::runtime::{Launch, Plan};

/// The lanes of a vector, and the vectors of a row.
const ROWS: [[u64; 2]; 8] = [[1, 4], [1, 6], [1, 8], [2, 4], [4, 2], [4, 4], [8, 1], [8, 2]];
const PIECE_BYTES: [u64; 3] = [128, 256, 8192];
const STRIP_ROWS: [u64; 3] = [8, 16, 32];

const STAGED_CELLS: [u64; 5] = [2, 3, 4, 6, 7];
/// Work-items, and the chunks that each copies.
const STAGES: [[u64; 2]; 5] = [[128, 4], [256, 4], [128, 6], [128, 8], [64, 8]];

/// Each open row takes registers.
const WIDEST_MARGIN: u64 = 6;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Division {
    items: u64,
    lanes: u64,
    cells: u64,
    rows: u64,
    strip_rows: u64,
    owners: u64,
    elements: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Strips {
    pub width: u64,
    pub cells: u64,
    pub rows: u64,
    /// The work-items from one neighbour in a row to the next.
    pub piece: u64,
    pub group: u64,
    /// The work-items of a group that have a strip.
    pub owners: u64,
    /// What each work-item copies to local memory, if any.
    pub chunks: u64,
}

impl Layout<'_> {
    pub(super) fn plans_by_strips(&self) -> Vec<Plan> {
        let choices = match self.window[..] {
            _ if self.device.is_cpu || self.margin() > WIDEST_MARGIN => Vec::new(),
            [1, 2] => self.strips_abreast(),
            [0, 1] | [1] => self.staged_strips(),
            _ => Vec::new(),
        };
        choices.into_iter().unique().map(|strips| self.plan_by_strips(strips)).collect()
    }

    fn strips_abreast(&self) -> Vec<Strips> {
        let (axes, group) = (&self.space.axes, group_size(knob("GROUP", 128), self.device));
        let has_vectors = |width| {
            let is_aligned = (0..self.operation.bindings.len()).all(|it| self.space.has_vectors_along(0, it, width));
            width == 1 || is_aligned && width <= self.width()
        };
        let fits = |&[width, cells]: &[u64; 2]| has_vectors(width) && cells <= axes[1].length;
        let is_wide = |&[width, _]: &[u64; 2]| width > 1 || !has_vectors(4);
        let strips = |([width, cells], piece_bytes, rows): ([u64; 2], u64, u64)| {
            let piece = evenly(axes[0].length / width, piece_bytes / self.element_bytes() / width);
            let is_whole = piece * width == axes[0].length;
            let piece = if is_whole { piece } else { piece.next_multiple_of(32 / self.element_bytes() / width) };
            Strips { width, cells, rows: evenly(axes[2].length, rows), piece, group, owners: group, chunks: 0 }
        };
        iproduct!(ROWS.into_iter().filter(fits).filter(is_wide), PIECE_BYTES, STRIP_ROWS).map(strips).collect()
    }

    fn staged_strips(&self) -> Vec<Strips> {
        if self.packed().is_none() || self.operation.bindings.len() != 2 {
            return Vec::new();
        }
        let (row, height) = (self.space.axes[0].length, self.space.axes[1].length);
        let strips = |(cells, [group, chunks]): (u64, [u64; 2])| {
            let (group, across) = (group_size(group, self.device), row.div_ceil(cells));
            let room = ((group * chunks - 2) * self.width() / row).checked_sub(self.margin())?;
            let rows = evenly(height, room.checked_div(group / across)?.max(1));
            let owners = (group / across).min(room / rows) * across;
            let fits = 2 * group * chunks * VECTOR_BYTES <= self.device.local_bytes && cells <= row;
            (fits && owners > 0).then_some(Strips { width: 1, cells, rows, piece: 1, group, owners, chunks })
        };
        iproduct!(STAGED_CELLS, STAGES).filter_map(strips).collect()
    }

    fn plan_by_strips(&self, strips: Strips) -> Plan {
        let Strips { width, cells, rows, piece, group, owners, chunks } = strips;
        let unit = Axis { length: 1, strides: vec![0; self.operation.bindings.len()] };
        let mut space = Space::clone(&self.space).padded(self.line_axis() + 2);
        if chunks > 0 {
            space.axes.insert(0, unit.clone());
        }
        space.axes.insert(2, unit);
        let program = self
            .program(&space, width, |_| Lanes::Adjacent)
            .flag("STRIPS", true)
            .flag("SIDEWAYS", self.side_axis().is_some())
            .flag("STAGED", chunks > 0)
            .define("CELL_STRIDE", if knob("FIXED", 0) == 0 || chunks > 0 { 0 } else { space.axes[1].strides[0] })
            .define("STRIDE", knob("STRIDE", 1))
            .flag("HOLDS", self.stencil.inputs == 1 && width <= knob("HOLDS", 1))
            .define("LEAD", knob("LEAD", 3))
            .define("STAGED_CHUNKS", chunks)
            .define("RUN", cells)
            .define("GROUP", group);

        let lengths = [0, 1, 3].map(|axis| space.axes[axis].length);
        let counts = [piece, lengths[1].div_ceil(cells), lengths[0].div_ceil(piece * width), lengths[2].div_ceil(rows)];
        space.axes.iter_mut().zip(counts).for_each(|(axis, count)| axis.length = count);
        let (items, elements) = (space.elements(), self.space.elements());
        let division =
            Division { items, lanes: lengths[0], cells: lengths[1], rows: lengths[2], strip_rows: rows, owners, elements };
        let launch = self.operation.bind(Launch::new(program, "stencil", items.div_ceil(owners), group), &space);
        let variant = format!("strip{width}x{cells}x{rows}-group{group}-piece{piece}-chunks{chunks}");
        Plan::single(variant, launch.value(division), 1.0)
    }
}

/// The size of nearly equal pieces of `length`, which is at most `most`.
fn evenly(length: u64, most: u64) -> u64 {
    length.div_ceil(length.div_ceil(most))
}

pub fn knob(name: &str, usual: u64) -> u64 {
    std::env::var(format!("K_{name}")).map_or(usual, |it| it.parse().unwrap())
}
