//! The ways in which a transposition may be cut into tiles.

use std::fmt;

use itertools::Itertools;

use super::{FROM, TO, Transposition};
use crate::elementwise::{VECTOR_BYTES, widths};
use crate::runtime::equal_piece;
use crate::tensor::joined;

/// What a tile takes of local memory, and the work-items that move it.
const TILE_BYTES: u64 = 16 << 10;
const GROUP: u64 = 256;

/// The side of a square tile of floats.
const SIDE: u64 = 64;

/// Smaller planes leave most of a work-group idle, and are near enough in memory for caches to serve a plain copy.
const SMALLEST_PLANE: u64 = 256;

/// How the lines of a tile move to or from one tensor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub width: u64,
    /// Every line, or every tile if it is flat, starts and ends on a multiple of this.
    pub aligned: u64,
    /// Vectors run on from one line into the next. A tile then holds whole lines, in multiples of 16 or all there are.
    pub is_flat: bool,
    /// Work-items take the words of their vectors in different orders.
    pub rotates: bool,
    /// Through local memory, when neighbouring work-items each move one element of their vectors.
    pub passes: u8,
}

impl Access {
    const LONE: Self = Self { width: 1, aligned: 1, is_flat: false, rotates: false, passes: 0 };

    pub fn is_ragged(self) -> bool {
        self.width > self.aligned
    }

    /// The accesses for a line of this length. Flat ones count elements.
    pub fn count(self, length: u64) -> u64 {
        if self.is_flat { length } else { length / self.width }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tiling {
    pub accesses: [Access; 2],
    /// A tile's width, height and planes.
    pub lengths: [u64; 3],
    pub pitch: u64,
    pub group: u64,
    pub cell_bytes: u64,
    /// The most elements in a tile.
    pub capacity: u64,
    pub is_stacked: bool,
    pub fixes_width: bool,
}

impl Tiling {
    /// With room for padding.
    pub fn cells(&self) -> u64 {
        self.capacity + self.capacity / 8
    }

    /// Whether the cells lie as the elements that are read do.
    pub fn reads_as_stored(&self) -> bool {
        self.accesses[FROM].is_flat && self.pitch == self.lengths[0]
    }
}

impl Transposition<'_> {
    /// Each has yet to be placed in local memory.
    pub(super) fn tilings(&self) -> Vec<Tiling> {
        // Narrow elements may have a word each, or fill a tile of twice as many.
        let [roomy, narrow] = [4, 2].map(|least| self.element_bytes.max(least));
        if self.device.is_cpu {
            let empty = Tiling { group: 1, ..self.empty(1, roomy) };
            return Vec::from_iter(self.within_planes(empty, self.width_of_whole_columns(empty).max(SIDE)));
        }
        let largest = if self.device.max_work_group >= 2 * GROUP { 2 } else { 1 };
        let empties = [self.empty(1, roomy), self.empty(1, narrow), self.empty(largest, narrow)].into_iter().dedup();
        let fits = |empty: &Tiling| empty.group > 1 && empty.cells() * empty.cell_bytes <= self.device.local_bytes;
        let shapes = empties.filter(fits).flat_map(|empty| self.stacked(empty).into_iter().chain(self.of_parts(empty)));
        shapes.dedup().collect()
    }

    /// With `scale` times the usual memory and work-items, and no shape yet.
    fn empty(&self, scale: u64, cell_bytes: u64) -> Tiling {
        Tiling {
            accesses: [Access::LONE; 2],
            lengths: [1; 3],
            pitch: 0,
            group: self.device.group_size(scale * GROUP),
            cell_bytes,
            capacity: scale * TILE_BYTES / cell_bytes,
            is_stacked: false,
            fixes_width: false,
        }
    }

    pub(super) fn widest(&self) -> u64 {
        VECTOR_BYTES / self.element_bytes
    }

    /// `starts` are all the offsets at which a tile may start or end, joined as bits.
    fn flat(&self, starts: u64) -> Access {
        let width = self.widest();
        Access { width, aligned: (starts | width).isolate_lowest_one(), is_flat: true, ..Access::LONE }
    }

    /// Whole planes, if they are small and lie end to end in both tensors.
    fn stacked(&self, empty: Tiling) -> Option<Tiling> {
        let [row, column, planes] = &self.space.axes[..] else { return None };
        let (width, height, plane) = (row.length, column.length, row.length * column.length);
        let is_packed = row.strides == [1, height] && column.strides == [width, 1] && planes.strides == [plane; 2];
        let depth = (empty.capacity / plane).min(empty.cells() / (height * (width | 1)));
        let accesses = [self.flat((depth * plane) | (planes.length * plane)); 2];
        let stacked = Tiling { accesses, lengths: [width, height, depth], pitch: width, is_stacked: true, ..empty };
        (is_packed && depth > 0).then_some(stacked)
    }

    /// `side` is both the operand and the axis that is innermost in it.
    fn accesses(&self, side: usize) -> impl Iterator<Item = Access> {
        let (line, lines, widest) = (&self.space.axes[side], &self.space.axes[1 - side], self.widest());
        let aligned = widths(widest).find(|&width| self.space.has_vectors_along(side, side, width)).unwrap_or(1);
        let by_lines = Access { width: aligned, aligned, ..Access::LONE };
        let is_adjacent = line.strides[side] == 1;
        let ragged =
            (is_adjacent && aligned < widest && line.length >= SIDE).then_some(Access { width: widest, ..by_lines });
        let starts = self.space.axes[2..].iter().fold(line.length * lines.length, |bits, it| bits | it.strides[side]);
        let can_be_flat = is_adjacent && lines.strides[side] == line.length && aligned < widest && lines.length >= SIDE;
        let by_lines = (ragged.is_none() || aligned * self.element_bytes >= 4).then_some(by_lines);
        [by_lines, ragged, can_be_flat.then(|| self.flat(starts))].into_iter().flatten()
    }

    /// The most that a tile holds.
    fn width_of_whole_columns(&self, empty: Tiling) -> u64 {
        let height = self.space.axes[1].length;
        (empty.capacity / height).min((empty.cells() / height).saturating_sub(1))
    }

    fn of_parts(&self, empty: Tiling) -> Vec<Tiling> {
        let mut tilings = Vec::new();
        let (width, for_whole_columns) = (self.space.axes[0].length, self.width_of_whole_columns(empty));
        for writes in self.accesses(TO) {
            for reads in self.accesses(FROM) {
                let most_widths = match (reads.is_flat, writes.is_flat) {
                    (true, true) => vec![],
                    (true, _) => vec![width],
                    (_, true) => vec![for_whole_columns],
                    _ => [32, 64, 128, 256].map(|most| for_whole_columns.max(most)).into(),
                };
                let with_accesses = Tiling { accesses: [reads, writes], ..empty };
                tilings.extend(most_widths.into_iter().filter_map(|most| self.within_planes(with_accesses, most)));
            }
            if width >= 4 * SIDE && empty.group >= SIDE && !self.space.has_vectors_along(0, FROM, 2) {
                let fixed = Tiling { accesses: [Access::LONE, writes], fixes_width: true, ..empty };
                tilings.extend(self.within_planes(fixed, SIDE));
            }
        }
        tilings
    }

    fn within_planes(&self, empty: Tiling, most_width: u64) -> Option<Tiling> {
        let (width, height) = (self.space.axes[0].length, self.space.axes[1].length);
        let tile_width = if empty.fixes_width { most_width } else { cut(width, most_width)? };
        let tile_height = cut(height, (empty.capacity / tile_width).min(empty.cells() / (tile_width | 1)))?;
        let holds_lines = !empty.accesses[TO].is_flat || tile_height == height;
        let tiling =
            Tiling { lengths: [tile_width, tile_height, 1], pitch: tile_width | u64::from(empty.fixes_width), ..empty };
        (holds_lines && width * height >= SMALLEST_PLANE).then_some(tiling)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}{}", self.width, if self.is_flat { "f" } else { "" }, if self.rotates { "r" } else { "" })
    }
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self { group, cell_bytes, accesses: [reads, writes], .. }, tile) = (self, joined(&self.lengths));
        let fixed = if self.fixes_width { "-fixed" } else { "" };
        write!(f, "tile{tile}-group{group}-cell{cell_bytes}-read{reads}-write{writes}{fixed}")
    }
}

/// The size of nearly equal pieces of `length`: at most `most`, and whole vectors of any type.
fn cut(length: u64, most: u64) -> Option<u64> {
    match most / 16 * 16 {
        _ if length <= most => Some(length),
        0 => None,
        most => Some(equal_piece(length, most).next_multiple_of(16)),
    }
}
