//! Plans for `kernels/elementwise/transpose.cl`.

use bytemuck::{Pod, Zeroable};

use super::operation::Lanes;
use super::space::Space;
use super::{Operation, VECTOR_BYTES, group_size, widths};
use crate::runtime::{BANKS, Capabilities, Divisor, Launch, Plan, Program, SECTOR_BYTES, bank_passes};

const FROM: usize = 0;
const TO: usize = 1;

/// The side of a square tile. That of 8-byte elements is half as high.
const SIDE: u64 = 64;

/// Lines of this length lose little to their ends.
const LONG_LINE: u64 = 256;

/// Aligned lines of this length still fill whole sectors.
const SHORT_LINE: u64 = 32;

/// Smaller planes leave most of a work-group idle, and are near enough in memory for caches to serve a plain copy.
const SMALLEST_PLANE: u64 = 256;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tile {
    width: u32,
    height: u32,
    pitch: u32,
    row: Divisor,
    column: Divisor,
}

/// How the lines of a tile move to or from one tensor.
#[derive(Clone, Copy)]
struct Access {
    width: u64,
    /// Every line, or every plane if it is flat, starts and ends on a multiple of this.
    aligned: u64,
    /// Vectors run on from one line into the next. A tile then holds whole lines, in multiples of 16 or all there are.
    is_flat: bool,
}

impl Access {
    /// `side` is both the operand and the axis that is innermost in it.
    fn new(space: &Space, side: usize, widest: u64, longest_flat: u64) -> Self {
        let (line, lines) = (&space.axes[side], &space.axes[1 - side]);
        let is_short = line.length <= longest_flat && lines.length >= SIDE && !line.length.is_multiple_of(widest);
        if is_short && line.strides[side] == 1 && lines.strides[side] == line.length {
            let starts =
                space.axes[2..].iter().fold(line.length * lines.length, |bits, outer| bits | outer.strides[side]);
            return Self { width: widest, aligned: 1 << (starts | widest).trailing_zeros(), is_flat: true };
        }
        let aligned = widths(widest).find(|&width| space.has_vectors_along(side, side, width)).unwrap_or(1);
        let gains_by_vectors = 2 * aligned < widest && line.strides[side] == 1 && line.length >= SIDE;
        Self { width: if gains_by_vectors { widest } else { aligned }, aligned, is_flat: false }
    }

    fn is_ragged(self) -> bool {
        self.width > self.aligned
    }

    fn define(self, program: Program, prefix: &str) -> Program {
        program
            .define(format!("{prefix}_WIDTH"), self.width)
            .flag(format!("{prefix}_FLAT"), self.is_flat)
            .flag(format!("{prefix}_RAGGED"), self.is_ragged())
    }

    /// For a line of this many elements.
    fn accesses(self, length: u64) -> Divisor {
        Divisor::new(if self.is_flat { length } else { length / self.width })
    }
}

impl Operation {
    /// Copies the first tensor to the second by tiles, if their innermost axes differ.
    pub(super) fn transpose(&self, device: &Capabilities) -> Option<Plan> {
        let mut space = self.space(|_| true);
        let innermost =
            (0..space.axes.len()).min_by_key(|&axis| space.axes[axis].strides[TO]).filter(|&axis| axis > 0)?;
        space.axes[1..=innermost].rotate_right(1);
        let mut space = space.padded(if device.is_cpu { 4 } else { 3 });
        let (width, height) = (space.axes[0].length, space.axes[1].length);

        let data_type = self.bindings[FROM].tensor.data_type();
        let (group, widest) =
            if device.is_cpu { (1, 1) } else { (group_size(256, device), VECTOR_BYTES / data_type.size()) };
        let longest_flat = SIDE * 4 / data_type.size().max(4);
        let [mut reads, writes] = [FROM, TO].map(|side| Access::new(&space, side, widest, longest_flat));
        // A tile of fixed width cannot grow to make up for missing rows.
        let has_many_long_rows = width >= LONG_LINE && height >= 3 * SIDE / 4 && group >= SIDE;
        let fixes_width = reads.aligned == 1 && !reads.is_flat && has_many_long_rows && !writes.is_ragged();
        if fixes_width {
            reads.width = 1;
        }

        // Narrow elements get a word each, unless a tile of twice as many saves tearing short or unaligned lines.
        let tears = !(space.axes[0].strides[TO] * data_type.size()).is_multiple_of(SECTOR_BYTES);
        let is_crowded = reads.is_flat || writes.is_flat || tears || reads.is_ragged();
        let cell_bytes = data_type.size().max(if is_crowded { 2 } else { 4 });
        let cell = match (cell_bytes, data_type.size()) {
            (2, _) => "ushort",
            (_, ..4) => "int",
            _ => "Element",
        };
        let elements = SIDE * SIDE * 4 / cell_bytes;
        let cells = elements + elements / 8;
        if width * height < SMALLEST_PLANE || !device.is_cpu && cells * cell_bytes > device.local_bytes {
            return None;
        }
        // Lines that start anywhere are better few and long. Columns come first, because torn stores cost more than loads.
        let tile_width = match () {
            _ if fixes_width => SIDE,
            _ if reads.is_ragged() && !reads.is_flat && !writes.is_flat => {
                let least = if writes.is_ragged() { SIDE } else { elements / SHORT_LINE };
                cut(width, (elements / height).max(least), reads.width)
            }
            _ if tears && writes.width > 1 && !reads.is_flat && !writes.is_flat => {
                cut(width, (elements / height).max(elements / LONG_LINE), reads.width)
            }
            _ => cut(width, (elements / height).max(SIDE), reads.width),
        };
        let tile_height = cut(height, (elements / tile_width).min(cells / (tile_width | 1)), writes.width);
        let program = self
            .program(&space, 1, |_| Lanes::Adjacent)
            .define("TYPE", data_type)
            .define("CELL", cell)
            .define("CELLS", cells)
            .define("ELEMENTS", elements)
            .define("GROUP", group)
            .define("FIXED_WIDTH", if fixes_width { SIDE } else { 0 });
        let program = writes.define(reads.define(program, "READ"), "WRITE");
        let (row, column) = (reads.accesses(tile_width), writes.accesses(tile_height));
        let pitch = if writes.is_flat && !reads.is_flat && !fixes_width {
            let passes = |&pitch: &u64| flat_passes(pitch, tile_height, writes.width, cell_bytes);
            (tile_width..=cells / tile_height).take(16).min_by_key(passes).expect("the tile fits its cells")
        } else {
            tile_width | 1
        };
        let tile = Tile { width: tile_width as u32, height: tile_height as u32, pitch: pitch as u32, row, column };
        space.axes[0].length = width.div_ceil(tile_width);
        space.axes[1].length = height.div_ceil(tile_height);
        let launch = self.bind(Launch::new(program, "transpose", space.elements(), group), &space);
        Some(Plan::single(
            "transpose",
            launch.value(tile).value(width).value(height),
            device.roofline(0.0, self.bytes()),
        ))
    }
}

/// The size of nearly equal pieces of `length`: at most `most`, and whole vectors or better.
fn cut(length: u64, most: u64, vector: u64) -> u64 {
    if length <= most {
        return length;
    }
    let unit = if most >= 16 { 16 } else { vector };
    length.div_ceil(length.div_ceil(most / unit * unit)).next_multiple_of(unit)
}

/// The passes through local memory, when neighbouring work-items each take one element of a flat vector.
fn flat_passes(pitch: u64, height: u64, vector: u64, cell_bytes: u64) -> usize {
    let cell = |element: u64| element % height * pitch + element / height;
    bank_passes((0..BANKS).map(|item| cell(item * vector) * cell_bytes))
}
