//! A block's share of the source or the target, and the accesses that move it.

use super::axis::SHORT;
use crate::conv::Convolution;
use crate::runtime::Program;
use crate::tensor::Tensor;

pub const CHANNEL: usize = 1;
pub const ROW: usize = 3;
pub const COLUMN: usize = 4;

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub operand: usize,
    pub tensor: &'a Tensor,
    /// Whether the layer's rows are longer than [`SHORT`].
    is_wide: bool,
    /// Adjacent channels that go through one vector. The counts below take them as one channel.
    pub lanes: u64,
    pub group_channels: u64,
    /// In a block.
    pub channels: u64,
    /// What one access takes. At most one of these and `lanes` is over 1.
    pub column_run: u64,
    pub channel_run: u64,
}

impl<'a> Side<'a> {
    pub fn new(problem: &'a Convolution, operand: usize) -> Self {
        let tensor = &problem.tensors()[operand];
        let group_channels = tensor.lengths()[CHANNEL] / problem.groups();
        let is_wide = problem.axes()[2].input > SHORT;
        Self { operand, tensor, is_wide, lanes: 1, group_channels, channels: 1, column_run: 1, channel_run: 1 }
    }

    /// The lanes divide a group's channels, unless it has only one.
    pub fn in_lanes(self, lanes: u64) -> Self {
        Self { lanes, group_channels: self.group_channels.div_ceil(lanes), ..self }
    }

    pub fn in_blocks(self, channels: u64) -> Self {
        Self { channels, ..self }
    }

    /// With the widest accesses that patches allow which start `advance` columns apart.
    pub fn in_runs(self, advance: u64) -> Self {
        let channel_run = self.run_along(CHANNEL, self.channels);
        // Pairs would gain too little to be worth a program of their own.
        let is_barely_aligned = self.is_wide && self.run_along(COLUMN, 0) < 4;
        let column_run = if channel_run > 1 || is_barely_aligned { 1 } else { self.run_along(COLUMN, advance) };
        Self { column_run, channel_run, ..self }
    }

    /// The widest aligned run along `axis` that divides `count`.
    pub fn run_along(&self, axis: usize, count: u64) -> u64 {
        let (lengths, strides) = (self.tensor.lengths(), self.tensor.strides());
        let others = (0..lengths.len()).filter(|&other| other != axis && lengths[other] > 1);
        let bits = others
            .fold(count | lengths[axis] | (16 / self.tensor.data_type().size()), |bits, other| bits | strides[other]);
        if strides[axis] == 1 { bits.isolate_lowest_one() } else { 1 }
    }

    pub fn is_channels_last(&self) -> bool {
        self.tensor.lengths()[CHANNEL] > 1 && self.tensor.strides()[CHANNEL] < self.tensor.strides()[COLUMN]
    }

    pub fn channel_stride(&self) -> u64 {
        self.lanes * self.tensor.strides()[CHANNEL]
    }

    /// The elements in one access.
    pub fn width(&self) -> u64 {
        self.column_run * self.channel_run * self.lanes
    }

    /// In a group.
    pub fn blocks(&self) -> u64 {
        self.group_channels / self.channels
    }

    /// With every block of up to `most` channels that divides a group, largest first.
    pub fn blockings(self, most: u64) -> impl Iterator<Item = Self> + Clone {
        let sizes = (1..=most).rev().filter(move |&size| self.group_channels.is_multiple_of(size));
        sizes.map(move |size| self.in_blocks(size))
    }

    pub fn define(&self, program: Program, prefix: &str) -> Program {
        program
            .define(format!("{prefix}_LANES"), self.lanes)
            .define(format!("{prefix}_CHANNELS"), self.channels)
            .define(format!("{prefix}_COLUMN_RUN"), self.column_run)
            .define(format!("{prefix}_CHANNEL_RUN"), self.channel_run)
            .define(format!("{prefix}_WIDTH"), self.width())
            .flag(format!("{prefix}_COLUMNS_ADJACENT"), self.tensor.strides()[COLUMN] == 1)
    }
}
