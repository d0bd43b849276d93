//! Plans for `kernels/elementwise/transpose.cl`.

use bytemuck::{Pod, Zeroable};

use super::operation::Lanes;
use super::{Operation, VECTOR_BYTES, group_size, widths};
use crate::runtime::{Capabilities, Divisor, Launch, Plan, SECTOR_BYTES};

const FROM: usize = 0;
const TO: usize = 1;

/// The side of a square tile. That of 8-byte elements is half as high.
const SIDE: u64 = 64;

/// Lines of this length lose little to their ends.
const LONG_LINE: u64 = 256;

/// Smaller planes leave most of a work-group idle, and are near enough in memory for caches to serve a plain copy.
const SMALLEST_PLANE: u64 = 256;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tile {
    width: u32,
    height: u32,
    row: Divisor,
    column: Divisor,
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
        let access_width = |axis, operand| widths(widest).find(|&width| space.has_vectors_along(axis, operand, width));
        let always_whole = SIDE * 4 / data_type.size().max(4);
        // A tile then holds whole lines, in multiples of 16 or all that there are, and so whole vectors.
        let is_flat = |axis: usize, operand: usize| {
            let (line, lines) = (&space.axes[axis], &space.axes[1 - axis]);
            let is_short = line.length <= always_whole && lines.length >= SIDE && !line.length.is_multiple_of(widest);
            let lie_end_to_end = line.strides[operand] == 1 && lines.strides[operand] == line.length;
            let starts = space.axes[2..].iter().map(|outer| outer.strides[operand]);
            is_short && lie_end_to_end && starts.chain([width * height]).all(|it| it.is_multiple_of(widest))
        };
        let (reads_flat, writes_flat) = (is_flat(0, FROM), is_flat(1, TO));
        let read_width = if reads_flat { widest } else { access_width(0, FROM).unwrap_or(1) };
        let write_width = if writes_flat { widest } else { access_width(1, TO).unwrap_or(1) };

        // Narrow elements get a word each, unless a tile of twice as many saves tearing short or unaligned lines.
        let tears = !(space.axes[0].strides[TO] * data_type.size()).is_multiple_of(SECTOR_BYTES);
        let cell_bytes = data_type.size().max(if reads_flat || writes_flat || tears { 2 } else { 4 });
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
        // Lone elements leave no time to work out where each lies, unless the kernel knows the length of their lines.
        let can_fix =
            |line: u64, length: u64, lines: u64| group >= line && length >= LONG_LINE && lines >= 3 * SIDE / 4;
        let fixes_width = read_width == 1 && can_fix(SIDE, width, height);
        // Columns that start anywhere in a sector are better few and long.
        let wants_long_columns = tears && !reads_flat && !fixes_width && !device.is_cpu;
        let fixes_height =
            wants_long_columns && write_width == 1 && data_type.size() < 4 && can_fix(LONG_LINE, height, width);
        let tile_width = match () {
            _ if fixes_width => SIDE,
            _ if fixes_height => cut(width, elements / LONG_LINE, read_width),
            _ if wants_long_columns && write_width > 1 => cut(width, (elements / height).max(SIDE / 2), read_width),
            _ => cut(width, (elements / height).max(SIDE), read_width),
        };
        let most_rows = (elements / tile_width).min(cells / (tile_width | 1));
        let tile_height = if fixes_height { LONG_LINE } else { cut(height, most_rows, write_width) };
        let program = self
            .program(&space, 1, |_| Lanes::Adjacent)
            .define("TYPE", data_type)
            .define("CELL", cell)
            .define("CELLS", cells)
            .define("ELEMENTS", elements)
            .define("GROUP", group)
            .define("FIXED_LINE", if fixes_height { LONG_LINE } else { SIDE })
            .flag("FIXED_WIDTH", fixes_width)
            .flag("FIXED_HEIGHT", fixes_height)
            .flag("READ_FLAT", reads_flat)
            .flag("WRITE_FLAT", writes_flat)
            .define("READ_WIDTH", read_width)
            .define("WRITE_WIDTH", write_width);
        let tile = Tile {
            width: tile_width as u32,
            height: tile_height as u32,
            row: Divisor::new(if reads_flat { tile_width } else { tile_width / read_width }),
            column: Divisor::new(if writes_flat { tile_height } else { tile_height / write_width }),
        };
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
