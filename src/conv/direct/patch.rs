//! What one work-item computes at a time. Everything here is compiled into the program.

use std::fmt;

use super::axis::{Axis, SHORT};
use super::side::{CHANNEL, Side};
use crate::conv::{Convolution, Direction, SpatialAxis};
use crate::runtime::{Capabilities, ITEM_REGISTERS, Program};
use crate::tensor::DataType;

/// The pixels that a patch may have along an axis, in each phase of the stride.
const SIDES: [u64; 5] = [1, 2, 4, 7, LONGEST_SIDE];
pub const LONGEST_SIDE: u64 = 8;

/// Bounds on what is unrolled.
const MOST_MULTIPLIES: u64 = 1600;
const MOST_SUMS: u64 = 144;
const MOST_LIVE_VALUES: u64 = 216;

/// An f32 result of more products than this is added up in runs of about a quarter as many.
const LONGEST_PLAIN_SUM: u64 = 256;

#[derive(Clone, Copy)]
pub struct Patch<'a> {
    pub problem: &'a Convolution,
    pub device: &'a Capabilities,
    pub source: Side<'a>,
    pub target: Side<'a>,
    pub rows: Axis,
    pub columns: Axis,
    /// Those of whichever side has any.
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
        // A gradient's block may take one row of a large filter instead of all.
        let one_row = (is_gradient && height.taps > 1 && height.taps * width.taps > 9)
            .then_some(SpatialAxis { taps: 1, ..height });
        let all_rows: Vec<_> =
            [height].into_iter().chain(one_row).flat_map(|along| useful_axes(along, is_backward, true)).collect();
        let all_columns = useful_axes(width, is_backward, source.is_channels_last());
        let planes = problem.batch() * target.tensor.lengths()[2];

        let mut patches = Vec::new();
        let blocks = if device.is_cpu {
            cpu_blocks(problem, device, source, target)
        } else {
            gpu_blocks(problem, source, target)
        };
        for [source, target] in blocks {
            let lanes = source.lanes.max(target.lanes);
            for columns in &all_columns {
                let in_runs = |side: Side<'a>, advance| {
                    if lanes > 1 { side } else { side.in_runs(if columns.gap == 1 { advance } else { 1 }) }
                };
                let (source, target) = (in_runs(source, columns.advance()), in_runs(target, columns.patch));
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
        let [_, height, width] = self.problem.axes();
        let [rows, columns] = [(self.rows, height.input), (self.columns, width.input)]
            .map(|(axis, input)| if input > SHORT { axis.covering(typical(input).div_ceil(axis.up)) } else { axis });
        Self { rows, columns, planes: typical(self.planes), ..*self }
    }

    fn fits(&self) -> bool {
        // A CPU has few registers, each of them a whole vector, and compiles slowly.
        let (unit, most_multiplies) = if self.device.is_cpu { (5, 400) } else { (self.lanes, MOST_MULTIPLIES) };
        let most_sums = if self.device.is_cpu { 2 * MOST_SUMS } else { MOST_SUMS };
        self.sums() / self.lanes * unit <= most_sums
            && (1..=most_multiplies).contains(&(self.multiplies() / if self.device.is_cpu { self.lanes } else { 1 }))
            && (self.device.is_cpu || self.live_values() <= MOST_LIVE_VALUES)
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

    /// The groups that go through one vector.
    pub fn group_lanes(&self) -> u64 {
        self.source.lanes.min(self.target.lanes)
    }

    /// Of the layer, counting those in one vector as one.
    pub fn groups(&self) -> u64 {
        self.problem.groups() / self.group_lanes()
    }

    pub fn blocks(&self) -> u64 {
        let filter_blocks = self.source.blocks() * self.row_blocks * self.plane_taps;
        self.groups() * self.target.blocks() * if self.is_gradient() { filter_blocks } else { 1 }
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

    /// After how many passes the sums are added to totals and start over, if ever.
    pub fn run_passes(&self) -> Option<u64> {
        let each_pass = self.multiplies().div_ceil(self.sums());
        let is_long = self.passes() > 1 && self.passes() * each_pass > LONGEST_PLAIN_SUM;
        (is_long && self.problem.data_type() == DataType::F32).then(|| (LONGEST_PLAIN_SUM / 4).div_ceil(each_pass))
    }

    fn totals(&self) -> u64 {
        self.run_passes().map_or(0, |_| self.sums())
    }

    /// In one pass.
    pub fn multiplies(&self) -> u64 {
        self.rows.meetings * self.columns.meetings * self.source.channels * self.target.channels * self.lanes
    }

    /// The weights that a block multiplies by.
    pub fn weights(&self) -> u64 {
        if self.is_gradient() { 0 } else { self.taps() * self.terms() * self.target.channels * self.lanes }
    }

    /// The floats in one read of staged weights.
    pub fn bundle(&self) -> u64 {
        if self.lanes == 1 { 4 } else { self.lanes }
    }

    /// The elements that an item loads in one pass.
    pub fn loaded(&self) -> u64 {
        let Self { rows, columns, source, target, .. } = self;
        let pixels = if self.is_gradient() { rows.patch * columns.patch * target.channels * target.lanes } else { 0 };
        rows.cells() * columns.cells() * source.channels * source.lanes + pixels
    }

    /// The registers that the sums and the loaded elements need at least.
    pub fn live_values(&self) -> u64 {
        let Self { rows, source, .. } = self;
        let operands = if self.is_gradient() {
            // They stay packed until they are used.
            self.loaded() * (source.width() * self.problem.data_type().size()).div_ceil(4) / source.width()
        } else {
            let live_rows = rows.patch / rows.down * rows.up.min(rows.taps - 1).max(1) + 1;
            self.loaded() / rows.cells() * live_rows.min(rows.cells())
        };
        self.sums() + self.totals() + operands
    }

    /// A guess at the compiler's count.
    pub fn registers(&self) -> u64 {
        let operands = if self.is_gradient() { 0.4 } else { 0.5 } * self.loaded() as f64;
        (32 + 3 * self.sums() / 2 + self.totals() + operands as u64).min(ITEM_REGISTERS)
    }

    pub fn program(&self, file: &'static str) -> Program {
        let program = Program::new(file)
            .define("INPUT", self.problem.data_type())
            .define("LANES", self.lanes)
            .flag("VOLUME", self.is_volume());
        let program = self.columns.define(self.rows.define(program, "ROW"), "COLUMN");
        self.target.define(self.source.define(program, "SOURCE"), "TARGET")
    }
}

/// The source and the target of each block that is worth trying on a GPU.
fn gpu_blocks<'a>(problem: &Convolution, source: Side<'a>, target: Side<'a>) -> Vec<[Side<'a>; 2]> {
    if source.group_channels == 1 && target.group_channels == 1 {
        let widest = source.run_along(CHANNEL, 0).min(target.run_along(CHANNEL, 0));
        return (0..=widest.ilog2()).map(|power| [source, target].map(|side| side.in_lanes(1 << power))).collect();
    }
    // Only a gradient gains from source channels that take several accesses.
    let is_gradient = problem.direction() == Direction::BackwardWeights;
    let is_useful = |it: &Side| is_gradient && it.channels <= 4 || it.run_along(CHANNEL, it.channels) == it.channels;
    source
        .blockings(8)
        .filter(is_useful)
        .flat_map(|source| target.blockings(16).take(3).map(move |target| [source, target]))
        .collect()
}

/// Only lanes make vectors on a CPU, and they need no alignment.
fn cpu_blocks<'a>(
    problem: &Convolution,
    device: &Capabilities,
    source: Side<'a>,
    target: Side<'a>,
) -> Vec<[Side<'a>; 2]> {
    let lanes = |side: Side, count: u64| match side.tensor.strides()[CHANNEL] {
        1 => (count | device.vector_width.clamp(4, 16)).isolate_lowest_one(),
        _ => 1,
    };
    if source.group_channels == 1 && target.group_channels == 1 {
        let lanes = lanes(source, problem.groups()).min(lanes(target, problem.groups()));
        return vec![[source, target].map(|side| side.in_lanes(lanes))];
    }
    let [wide_source, wide_target] = [source, target].map(|side| side.in_lanes(lanes(side, side.group_channels)));
    let pairs =
        [[wide_source, target], [source, wide_target]].into_iter().filter(|pair| pair[0].lanes * pair[1].lanes >= 4);
    pairs.flat_map(|[source, target]| target.blockings(4).map(move |target| [source, target])).collect()
}

/// Single pixels always spread over a dilation, and longer patches if they `may_spread`.
fn useful_axes(along: SpatialAxis, is_backward: bool, may_spread: bool) -> Vec<Axis> {
    let axis = |side| Axis::new(along, is_backward, side, may_spread || side == 1);
    // Seven is for the small images of which it is a factor.
    let suits = |axis: &Axis| axis.patch != 7 * axis.down || along.input <= SHORT && axis.pixels.is_multiple_of(7);
    let mut axes: Vec<_> = SIDES.into_iter().filter_map(axis).filter(suits).collect();
    // A longer patch that makes as many patches only computes more past the edge, unless it makes wider vectors.
    axes.dedup_by(|longer, shorter| longer.patches == shorter.patches && shorter.patch != 7 * shorter.down);
    axes
}

impl fmt::Display for Patch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { rows, columns, source, target, lanes, .. } = self;
        write!(f, "{}x{},block={lanes}x{}x{}", rows.patch, columns.patch, source.channels, target.channels)?;
        if source.lanes > target.lanes {
            write!(f, ",source-lanes")?;
        }
        if self.row_blocks > 1 { write!(f, ",rows") } else { Ok(()) }
    }
}
