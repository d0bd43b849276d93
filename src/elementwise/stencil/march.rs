//! Plans for `kernels/elementwise/stencil/march.cl`.

use bytemuck::{Pod, Zeroable};
use itertools::{Itertools, iproduct};

use super::Layout;
use crate::elementwise::largest_group;
use crate::elementwise::operation::Lanes;
use crate::elementwise::space::Space;
use crate::runtime::{Divisor, Launch, Plan, UNIT_REGISTERS, equal_piece};

/// For one input, and for several. With lone elements of one input, lines do as well.
const BLOCKS: [&[Block]; 2] = [
    &[block(2, 2, 64), block(4, 2, 128), block(2, 4, 128)],
    &[block(2, 1, 64), block(3, 1, 80), block(3, 2, 128), block(1, 4, 80)],
];

/// The registers and the code grow with the window.
const WIDEST_MARGIN: u64 = 4;

/// Narrower pieces of the channels would waste most of each cache line.
const LEAST_PIECE_BYTES: u64 = 64;

/// Work-groups up to this size have a small board, so that many fit a compute unit.
const SMALL_GROUP: u64 = 128;

/// How far ahead a lone input is prefetched. What is in flight of several hides the memory's latency by itself.
const LEAD_ROWS: u64 = 3;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Course {
    divisors: [Divisor; 4],
    channels: u32,
    width: u32,
    rows: u32,
    band: u32,
    strip_step: u32,
    last_start: u32,
}

/// What a work-item takes of each row, and its registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block {
    pub pixels: u64,
    pub lanes: u64,
    registers: u64,
}

const fn block(pixels: u64, lanes: u64, registers: u64) -> Block {
    Block { pixels, lanes, registers }
}

impl Block {
    /// Each quarter of a compute unit holds whole warps.
    fn items_per_unit(self) -> u64 {
        UNIT_REGISTERS / self.registers / 128 * 128
    }
}

/// How work-groups share the tensor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct March {
    pub block: Block,
    /// The vectors of a piece, the blocks of a strip and the rows of a band.
    pub piece: u64,
    pub blocks: u64,
    pub band: u64,
    pub pieces: u64,
    pub strips: u64,
    pub bands: u64,
}

impl March {
    pub fn cover(self) -> u64 {
        self.blocks * self.block.pixels
    }

    pub fn groups(self) -> u64 {
        self.pieces * self.strips * self.bands
    }

    /// In whole warps.
    pub fn seats(self) -> u64 {
        (self.piece * self.blocks).next_multiple_of(32)
    }

    /// The work-groups that fit a compute unit.
    pub fn resident(self) -> u64 {
        self.block.items_per_unit() / self.seats()
    }
}

impl Layout<'_> {
    pub(super) fn marching_plans(&self) -> Vec<Plan> {
        // Lines read one input several times over at little cost, unless its elements are narrow and the window wide.
        let gains = self.stencil.inputs > 1 || self.operation.element_bytes() == 2 && self.margin() == WIDEST_MARGIN;
        let has_use = gains && self.window == [1, 2] && self.margin() <= WIDEST_MARGIN;
        let Some(flat) = self.packed_space().filter(|flat| has_use && flat.elements() < Divisor::LIMIT / 2) else {
            return Vec::new();
        };
        let channels = self.space.axes[0].length;
        let blocks = BLOCKS[usize::from(self.stencil.inputs > 1)].iter();
        let widest = blocks.filter(|block| channels.is_multiple_of(block.lanes)).max_set_by_key(|block| block.lanes);
        let quickest = |(&block, resident): (&Block, u64)| {
            let most_pieces = (channels * self.operation.element_bytes() / LEAST_PIECE_BYTES).clamp(1, 256);
            let marches = (1..=most_pieces).filter_map(|pieces| self.march(block, pieces, resident));
            marches.min_by(|&a, &b| self.marching_seconds(a).total_cmp(&self.marching_seconds(b)))
        };
        let marches = iproduct!(widest, [1, 2, 4]).filter_map(quickest).unique();
        marches.map(|march| self.marching_plan(&flat, march)).collect()
    }

    /// With strips as wide as leave room for `resident` work-groups on a compute unit, and bands that fill the device once.
    fn march(&self, block: Block, pieces: u64, resident: u64) -> Option<March> {
        let [channels, width] = [0, 1].map(|axis| self.space.axes[axis].length);
        let (vectors, margin, rows) = (channels / block.lanes, self.margin(), self.space.elements() / channels / width);
        let piece = vectors.div_ceil(pieces);
        let widest = (block.items_per_unit() / resident).min(self.most_items(block)) / piece * block.pixels;
        let (strips, cover) = match () {
            _ if widest >= width => (1, width),
            _ if widest > margin => {
                ((width - margin).div_ceil(widest - margin), equal_piece(width - margin, widest - margin) + margin)
            }
            _ => return None,
        };
        let (blocks, pieces) = (cover.div_ceil(block.pixels), vectors.div_ceil(piece));
        let whole = March { block, piece, blocks, band: rows, pieces, strips, bands: 1 };
        let bands = (self.device.compute_units * whole.resident() / whole.groups()).max(1);
        // The kernel goes a window's height at a time.
        let band = (rows.div_ceil(bands) + margin).next_multiple_of(margin + 1) - margin;
        Some(March { band, bands: rows.div_ceil(band), ..whole })
    }

    fn most_items(&self, block: Block) -> u64 {
        let on_boards = self.device.local_bytes / (2 * 4 * block.pixels * block.lanes) - 1;
        block.items_per_unit().min(on_boards).min(largest_group(self.device))
    }

    fn marching_plan(&self, flat: &Space, march: March) -> Plan {
        let March { block: block @ Block { pixels, lanes, registers }, piece, blocks, band, .. } = march;
        let [channels, width, height] = [0, 1, 2].map(|axis| self.space.axes[axis].length);
        let (items, is_nvidia) = (piece * blocks, self.device.nvidia.is_some());
        let program = self
            .program("MARCH", flat, lanes, |_| Lanes::Adjacent)
            .flag("RAGGED", march.cover() > width)
            .define("RUN", pixels)
            .define("LEAD", if is_nvidia && self.stencil.inputs == 1 { LEAD_ROWS } else { 0 })
            .define("MOST_ITEMS", if items <= SMALL_GROUP { SMALL_GROUP } else { self.most_items(block) })
            .within_registers(is_nvidia.then_some(registers));
        let course = Course {
            divisors: [piece, march.pieces, march.strips, height].map(Divisor::new),
            channels: channels as u32,
            width: width as u32,
            rows: (flat.elements() / channels / width) as u32,
            band: band as u32,
            strip_step: march.cover().saturating_sub(self.margin()) as u32,
            last_start: width.saturating_sub(march.cover()) as u32,
        };
        let launch = self.operation.bind(Launch::new(program, "stencil", march.groups(), items), flat).value(course);
        Plan::single(format!("march{pixels}x{lanes}-piece{piece}-blocks{blocks}"), launch, self.marching_seconds(march))
    }
}
