//! What one work-item computes at a time. Everything here is compiled into the program.

use std::fmt;

use super::axis::Axis;
use crate::conv::{Convolution, Direction, SpatialAxis};
use crate::runtime::{Capabilities, Program};
use crate::tensor::Tensor;

/// The pixels that a patch may have along an axis, in each phase of the stride.
const SIDES: [u64; 5] = [1, 2, 4, 7, LONGEST_SIDE];
pub const LONGEST_SIDE: u64 = 8;

/// Programs are fitted to lengths up to this. Longer ones share programs with their neighbours.
const SHORT: u64 = 64;

/// Bounds on what is unrolled.
const MOST_MULTIPLIES: u64 = 2600;
const MOST_SUMS: u64 = 144;
const MOST_REGISTERS: u64 = 230;

pub const CHANNEL: usize = 1;
pub const ROW: usize = 3;
pub const COLUMN: usize = 4;

/// A block's share of the source or the target.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub operand: usize,
    pub tensor: &'a Tensor,
    pub group_channels: u64,
    pub channels: u64,
    /// What one access takes. At most one of them is over 1.
    pub column_run: u64,
    pub channel_run: u64,
}

impl<'a> Side<'a> {
    fn new(problem: &'a Convolution, operand: usize) -> Self {
        let tensor = &problem.tensors()[operand];
        let group_channels = tensor.lengths()[CHANNEL] / problem.groups();
        Self { operand, tensor, group_channels, channels: 1, column_run: 1, channel_run: 1 }
    }

    /// The widest aligned run along `axis` that divides `count`.
    fn run_along(&self, axis: usize, count: u64) -> u64 {
        let (lengths, strides) = (self.tensor.lengths(), self.tensor.strides());
        let others = (0..lengths.len()).filter(|&other| other != axis && lengths[other] > 1);
        let bits = others
            .fold(count | lengths[axis] | (16 / self.tensor.data_type().size()), |bits, other| bits | strides[other]);
        if strides[axis] == 1 { 1 << bits.trailing_zeros() } else { 1 }
    }

    pub fn is_channels_last(&self) -> bool {
        self.tensor.lengths()[CHANNEL] > 1 && self.tensor.strides()[CHANNEL] < self.tensor.strides()[COLUMN]
    }

    /// With `channels` in a block, and patches that start `advance` columns apart.
    fn blocked(self, channels: u64, advance: u64) -> Self {
        let channel_run = self.run_along(CHANNEL, channels);
        let is_barely_aligned = self.tensor.lengths()[COLUMN] > SHORT && self.run_along(COLUMN, 0) < 4;
        let column_run = if channel_run > 1 || is_barely_aligned { 1 } else { self.run_along(COLUMN, advance) };
        Self { channels, column_run, channel_run, ..self }
    }

    pub fn blocks(&self) -> u64 {
        self.group_channels / self.channels
    }

    fn block_sizes(&self, most: u64) -> Vec<u64> {
        (1..=most).filter(|&size| self.group_channels.is_multiple_of(size)).collect()
    }

    fn define(&self, program: Program, prefix: &str, lanes: u64) -> Program {
        program
            .define(format!("{prefix}_CHANNELS"), self.channels)
            .define(format!("{prefix}_COLUMN_RUN"), self.column_run)
            .define(format!("{prefix}_CHANNEL_RUN"), self.channel_run)
            .define(format!("{prefix}_WIDTH"), self.column_run * self.channel_run * lanes)
            .flag(format!("{prefix}_COLUMNS_ADJACENT"), self.tensor.strides()[COLUMN] == 1)
    }
}

#[derive(Clone, Copy)]
pub struct Patch<'a> {
    pub problem: &'a Convolution,
    pub device: &'a Capabilities,
    pub source: Side<'a>,
    pub target: Side<'a>,
    pub rows: Axis,
    pub columns: Axis,
    /// Adjacent groups of a depthwise layer that go through one vector.
    pub lanes: u64,
    /// The target's planes in the whole batch.
    pub planes: u64,
    pub plane_taps: u64,
    /// The blocks that the filter's rows are cut into.
    pub row_blocks: u64,
}

impl<'a> Patch<'a> {
    pub fn all(problem: &'a Convolution, device: &'a Capabilities) -> Vec<Self> {
        let is_backward = problem.direction() == Direction::BackwardData;
        let operands = if is_backward { [Convolution::Y, Convolution::X] } else { [Convolution::X, Convolution::Y] };
        let [source, target] = operands.map(|operand| Side::new(problem, operand));
        let [depth, height, width] = problem.axes();
        let is_gradient = problem.direction() == Direction::BackwardWeights;
        // A gradient's block may take one row of the filter instead of all.
        let one_row = (is_gradient && height.taps > 1).then_some(SpatialAxis { taps: 1, ..height });
        let all_rows: Vec<_> =
            [height].into_iter().chain(one_row).flat_map(|along| useful_axes(along, is_backward, true)).collect();
        let all_columns = useful_axes(width, is_backward, source.is_channels_last());
        let planes = problem.batch() * target.tensor.lengths()[2];

        let mut patches = Vec::new();
        for [lanes, source_channels, target_channels] in Self::block_shapes(problem, device, source, target) {
            for columns in &all_columns {
                let in_runs = |advance| if columns.gap == 1 && lanes == 1 { advance } else { 1 };
                let source = source.blocked(source_channels, in_runs(columns.advance()));
                let target = target.blocked(target_channels, in_runs(columns.patch));
                let (columns, plane_taps) = (columns.aligned(source.column_run), depth.taps);
                let with_rows = |&rows: &Axis| {
                    let row_blocks = height.taps / rows.taps;
                    Self { problem, device, source, target, rows, columns, lanes, planes, plane_taps, row_blocks }
                };
                patches.extend(all_rows.iter().map(with_rows).filter(Self::fits));
            }
        }
        patches
    }

    /// The same patch on a layer that stands for all those of nearby sizes.
    pub fn at_typical_size(&self) -> Self {
        let typical = |length: u64| if length > SHORT { 1 << ((length - 1).ilog2() | 1) } else { length };
        let [rows, columns] = [self.rows, self.columns].map(|axis| axis.covering(typical(axis.pixels)));
        Self { rows, columns, planes: typical(self.planes), ..*self }
    }

    /// The lanes, the source channels and the target channels that a block may have.
    fn block_shapes(problem: &Convolution, device: &Capabilities, source: Side, target: Side) -> Vec<[u64; 3]> {
        let is_depthwise = source.group_channels == 1 && target.group_channels == 1;
        if device.is_cpu {
            // Only lanes make vectors there, and they need no alignment.
            let has_lanes = is_depthwise && [source, target].iter().all(|side| side.tensor.strides()[CHANNEL] == 1);
            let lanes = 1 << (problem.groups() | device.vector_width.clamp(4, 16)).trailing_zeros();
            return Vec::from_iter(is_depthwise.then_some([if has_lanes { lanes } else { 1 }, 1, 1]));
        }
        if is_depthwise {
            let widest = source.run_along(CHANNEL, 0).min(target.run_along(CHANNEL, 0));
            return (0..=widest.ilog2()).map(|power| [1 << power, 1, 1]).collect();
        }
        let mut sources = source.block_sizes(8);
        if problem.direction() != Direction::BackwardWeights {
            sources.retain(|&channels| source.run_along(CHANNEL, channels) == channels);
        }
        let targets = target.block_sizes(16);
        sources
            .iter()
            .flat_map(|&source| targets.iter().rev().take(3).map(move |&target| [1, source, target]))
            .collect()
    }

    fn fits(&self) -> bool {
        // A CPU has few registers, each of them a whole vector, and compiles slowly.
        let (unit, most_multiplies) = if self.device.is_cpu { (5, 400) } else { (self.lanes, MOST_MULTIPLIES) };
        let most_sums = if self.device.is_cpu { 2 * MOST_SUMS } else { MOST_SUMS };
        self.sums() / self.lanes * unit <= most_sums
            && (1..=most_multiplies).contains(&(self.multiplies() / if self.device.is_cpu { self.lanes } else { 1 }))
            && (self.device.is_cpu || self.registers() <= MOST_REGISTERS)
    }

    pub fn is_gradient(&self) -> bool {
        self.problem.direction() == Direction::BackwardWeights
    }

    pub fn is_volume(&self) -> bool {
        let depth = self.problem.axes()[0];
        depth.input.max(depth.taps).max(depth.output) > 1 || depth.pad > 0
    }

    pub fn taps(&self) -> u64 {
        self.rows.taps * self.columns.taps
    }

    /// The channels of the source times the planes of the filter.
    pub fn terms(&self) -> u64 {
        self.source.group_channels * self.plane_taps
    }

    /// How many times the unrolled body runs for a patch.
    pub fn passes(&self) -> u64 {
        if self.is_gradient() { 1 } else { self.terms() / self.source.channels }
    }

    pub fn blocks(&self) -> u64 {
        let filter_blocks = self.source.blocks() * self.row_blocks * self.plane_taps;
        self.problem.groups() / self.lanes * self.target.blocks() * if self.is_gradient() { filter_blocks } else { 1 }
    }

    /// How many patches cover the target.
    pub fn count(&self) -> u64 {
        self.planes * self.rows.patches * self.columns.patches
    }

    /// The floats that an item accumulates.
    pub fn sums(&self) -> u64 {
        let each =
            if self.is_gradient() { self.taps() * self.source.channels } else { self.rows.patch * self.columns.patch };
        each * self.target.channels * self.lanes
    }

    /// In one pass.
    pub fn multiplies(&self) -> u64 {
        self.rows.meetings * self.columns.meetings * self.source.channels * self.target.channels * self.lanes
    }

    /// A guess at the compiler's count.
    pub fn registers(&self) -> u64 {
        let live_rows = if self.is_gradient() { self.rows.taps } else { self.rows.patch / self.rows.down };
        let window = (live_rows + 1).min(self.rows.cells()) * self.columns.cells() * self.source.channels;
        let other = self.target.channels * if self.is_gradient() { self.columns.patch } else { 1 };
        self.sums() + (window + other) * self.lanes + 30
    }

    pub fn program(&self, file: &'static str) -> Program {
        let program = Program::new(file)
            .define("INPUT", self.problem.data_type())
            .define("LANES", self.lanes)
            .flag("VOLUME", self.is_volume());
        let program = self.columns.define(self.rows.define(program, "ROW"), "COLUMN");
        self.target.define(self.source.define(program, "SOURCE", self.lanes), "TARGET", self.lanes)
    }
}

/// Single pixels always spread over a dilation, and longer patches if they `may_spread`.
fn useful_axes(along: SpatialAxis, is_backward: bool, may_spread: bool) -> Vec<Axis> {
    let axis = |side| Axis::new(along, is_backward, side, may_spread || side == 1);
    // Seven is for the small images of which it is a factor.
    let suits = |axis: &Axis| axis.patch != 7 * axis.down || axis.pixels < SHORT && axis.pixels.is_multiple_of(7);
    let mut axes: Vec<_> = SIDES.into_iter().filter_map(axis).filter(suits).collect();
    // A longer patch that makes as many patches only computes more past the edge, unless it makes wider vectors.
    axes.dedup_by(|longer, shorter| longer.patches == shorter.patches && shorter.patch != 7 * shorter.down);
    axes
}

impl fmt::Display for Patch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { rows, columns, source, target, lanes, .. } = self;
        write!(f, "{}x{},block={lanes}x{}x{}", rows.patch, columns.patch, source.channels, target.channels)?;
        if self.row_blocks > 1 { write!(f, ",rows") } else { Ok(()) }
    }
}
