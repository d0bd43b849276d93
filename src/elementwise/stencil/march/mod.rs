//! Plans for `kernels/elementwise/stencil/march.cl`.

mod board;
mod ring;

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;

use super::Layout;
use crate::elementwise::operation::Lanes;
use crate::elementwise::space::Space;
use crate::runtime::{Divisor, Launch, Plan, Program, UNIT_REGISTERS, WARP};

/// The registers and the code grow with the window, and `add_down` has a branch for each row that it reaches.
const FARTHEST_REACH: u64 = 2;

/// Narrower pieces of the channels would waste most of each cache line.
const LEAST_PIECE_BYTES: u64 = 64;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Course {
    divisors: [Divisor; 4],
    channels: u32,
    width: u32,
    row_length: u32,
    rows: u32,
    band: u32,
    strip_step: u32,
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
        UNIT_REGISTERS / self.registers / (4 * WARP) * (4 * WARP)
    }
}

/// How work-groups share the tensor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct March {
    pub block: Block,
    pub channels: u64,
    /// The vectors of a piece, and the blocks of a strip.
    pub piece: u64,
    pub blocks: u64,
    pub strips: u64,
    /// The rows of a band, unless the device would be left idle.
    pub longest_band: u64,
}

impl March {
    pub fn cover(self) -> u64 {
        self.blocks * self.block.pixels
    }

    pub fn pieces(self) -> u64 {
        self.channels.div_ceil(self.piece * self.block.lanes)
    }

    fn items(self) -> u64 {
        self.piece * self.blocks
    }

    /// In whole warps.
    pub fn seats(self) -> u64 {
        self.items().next_multiple_of(WARP)
    }

    /// The work-groups that fit a compute unit.
    pub fn resident(self) -> u64 {
        self.block.items_per_unit() / self.seats()
    }

    fn variant(self, method: &str) -> String {
        let Self { block: Block { pixels, lanes, .. }, piece, blocks, .. } = self;
        format!("{method}{pixels}x{lanes}-piece{piece}-blocks{blocks}")
    }
}

fn quickest(marches: impl Iterator<Item = March>, seconds: impl Fn(March) -> f64) -> Option<March> {
    marches.map(|march| (seconds(march), march)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, march)| march)
}

impl Layout<'_> {
    pub(super) fn marching_plans(&self) -> Vec<Plan> {
        let [before, after] = self.stencil.reach;
        let fits =
            |flat: &Space| (1..=FARTHEST_REACH).contains(&before.max(after)) && flat.elements() < Divisor::LIMIT / 2;
        match (self.packed_space().filter(fits), self.stencil.inputs, &self.window[..]) {
            (Some(flat), 1, [1] | [1, 2]) => self.plans_with_rings(&flat),
            (Some(flat), _, [1, 2]) => self.plans_with_boards(&flat),
            _ => Vec::new(),
        }
    }

    /// In elements.
    pub(super) fn row_length(&self) -> u64 {
        self.space.axes[..self.line_axis()].iter().map(|axis| axis.length).product()
    }

    /// Of all images.
    fn rows(&self) -> u64 {
        self.space.elements() / self.row_length()
    }

    /// The vectors of each equal piece into which the channels may be cut, longest first.
    fn piece_lengths(&self, block: Block) -> impl Iterator<Item = u64> {
        let channels = self.space.axes[0].length;
        let most_pieces = (channels * self.operation.element_bytes() / LEAST_PIECE_BYTES).clamp(1, 256);
        (1..=most_pieces).map(move |pieces| (channels / block.lanes).div_ceil(pieces)).dedup()
    }

    /// The rows of a band, at most such that all work-groups together fill the device once.
    pub(super) fn band(&self, march: March) -> u64 {
        let bands = (self.device.compute_units * march.resident() / (march.pieces() * march.strips)).max(1);
        // The kernel goes a window's height at a time.
        (self.rows().div_ceil(bands).min(march.longest_band) + self.margin()).next_multiple_of(self.margin() + 1)
            - self.margin()
    }

    pub(super) fn marching_groups(&self, march: March) -> u64 {
        march.pieces() * march.strips * self.rows().div_ceil(self.band(march))
    }

    fn marching_program(&self, flat: &Space, block: Block) -> Program {
        let program = self.program("MARCH", flat, block.lanes, |_| Lanes::Adjacent).define("RUN", block.pixels);
        program.within_registers(self.device.nvidia.map(|_| block.registers))
    }

    fn marching_launch(&self, program: Program, flat: &Space, march: March, strip_step: u64) -> Launch {
        let (row_length, height) = (self.row_length(), self.space.axes[self.line_axis()].length);
        let course = Course {
            divisors: [march.piece, march.pieces(), march.strips, height].map(Divisor::new),
            channels: march.channels as u32,
            width: row_length.div_ceil(march.channels) as u32,
            row_length: row_length as u32,
            rows: self.rows() as u32,
            band: self.band(march) as u32,
            strip_step: strip_step as u32,
        };
        let launch = Launch::new(program, "stencil", self.marching_groups(march), march.items());
        self.operation.bind(launch, flat).value(course)
    }
}
