//! A pooling as the kernels see it: the host's half of `kernels/pooling/geometry.cl` and `grid.cl`.

use std::ops::BitOr;

use bytemuck::{Pod, Zeroable};

use super::{Axis, Direction, IndexMode, Mode, Pooling};
use crate::runtime::{Capabilities, Divisor, Launch, Location, Program, Scalar};
use crate::solver::{Refusal, needs};
use crate::tensor::DataType;

const UNIT_AXIS: Axis = Axis { input: 1, output: 1, size: 1, pad: 0, stride: 1 };

/// Leaves room to add two coordinates in an `int`.
pub const COORDINATE_LIMIT: u64 = 1 << 30;

/// As the kernels call the depth, the height and the width.
pub const AXIS_NAMES: [&str; 3] = ["z", "y", "x"];

/// Longer windows and strides are kernel arguments, not worth a program each.
pub const LONGEST_WINDOW: u64 = 15;

/// Wider tiles would take too many registers.
const LONGEST_RUN: u64 = 4;

/// In elements.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Strides {
    pub image: u64,
    pub channel: u64,
    /// Depth, height and width.
    pub along: [u64; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Geometry {
    /// Input, output, size, pad and stride, each as an `int3` that starts with the width.
    windows: [[u32; 4]; 5],
    strides: [Strides; 3],
    x_span: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Grid {
    channels: Divisor,
    along: [Divisor; 3],
    pub count: u32,
    last_channel: u32,
}

impl Grid {
    pub fn new(images: u64, channels: u64, lanes: u64, along: [u64; 3]) -> Result<Self, Refusal> {
        let vectors = channels.div_ceil(lanes);
        let count = along.into_iter().fold(images * vectors, u64::saturating_mul);
        needs(count < Divisor::LIMIT, "there are 2^31 pieces of work or more")?;
        Ok(Self {
            channels: Divisor::new(vectors),
            along: along.map(Divisor::new),
            count: count as u32,
            last_channel: (channels - lanes) as u32,
        })
    }
}

#[derive(Clone)]
pub struct Shape<'a> {
    pub problem: &'a Pooling,
    pub images: u64,
    pub channels: u64,
    pub axes: [Axis; 3],
    /// Of x, y and the indices. Without indices, those of y stand in.
    pub strides: [Strides; 3],
}

impl<'a> Shape<'a> {
    pub fn new(problem: &'a Pooling) -> Self {
        let [x, y] = problem.tensors();
        let strides = [x, y, problem.indices().map_or(y, |indices| indices.tensor())].map(|tensor| {
            let &[image, channel, depth, height, width] = tensor.strides() else { unreachable!("the rank is 5") };
            Strides { image, channel, along: [depth, height, width] }
        });
        Self { problem, images: x.lengths()[0], channels: x.lengths()[1], axes: problem.axes(), strides }
    }

    /// For the kernels that compute with 32-bit coordinates. It takes channels for images wherever it can.
    pub fn narrow(problem: &'a Pooling) -> Result<Self, Refusal> {
        let mut shape = Self::new(problem);
        let reach = |axis: Axis| (axis.output * axis.stride + axis.size).max(axis.input + axis.pad);
        needs(shape.axes.into_iter().all(|axis| reach(axis) < COORDINATE_LIMIT), "an axis reaches past 2^30")?;
        let cells = problem.index_extents().into_iter().fold(1, u64::saturating_mul);
        needs(problem.indices().is_none() || cells <= u32::MAX.into(), "an index needs more than 32 bits")?;
        // A lone window's stride means nothing. This one keeps it from overlapping the windows that do not exist.
        for axis in shape.axes.iter_mut().filter(|axis| axis.output == 1) {
            axis.stride = axis.size;
        }
        let follows = |strides: &Strides| shape.channels.checked_mul(strides.channel) == Some(strides.image);
        let is_one_axis = shape.images == 1 || shape.strides.iter().all(follows);
        if shape.channels > 1 && is_one_axis && !shape.is_channels_last() && shape.planes() < COORDINATE_LIMIT {
            (shape.images, shape.channels) = (shape.planes(), 1);
            shape.strides.iter_mut().for_each(|strides| strides.image = strides.channel);
        }
        Ok(shape)
    }

    /// Makes rows as long as they can be: where windows span the whole width, the height becomes part of it.
    pub fn with_long_rows(mut self) -> Self {
        for _ in 0..2 {
            let ([depth, height, width], [_, row, step]) = (self.axes, self.strides[Pooling::X].along);
            let is_whole = (width.output, width.pad, width.size) == (1, 0, width.input);
            let is_even = width.input == 1 || height.input == 1 || step.checked_mul(width.input) == Some(row);
            let reach = (height.output * height.stride + height.size).max(height.input + height.pad);
            if !is_whole || !is_even || reach * width.input >= COORDINATE_LIMIT {
                break;
            }
            let [input, size, pad, stride] =
                [height.input, height.size, height.pad, height.stride].map(|it| it * width.input);
            self.axes = [UNIT_AXIS, depth, Axis { input, output: height.output, size, pad, stride }];
            self.strides.iter_mut().for_each(|strides| strides.along.rotate_right(1));
            self.strides[Pooling::X].along[2] = if width.input == 1 { row } else { step };
        }
        self
    }

    /// Checks that every tensor is packed as images, depth, height, width, channels, and sets the strides that mean nothing.
    pub fn packed(mut self) -> Result<Self, Refusal> {
        needs(self.channels == 1 || self.is_channels_last(), "the tensors are not packed alike")?;
        for (operand, strides) in self.strides.iter_mut().enumerate() {
            let [depth, height, width] =
                self.axes.map(|axis| if operand == Pooling::X { axis.input } else { axis.output });
            let row = width * self.channels;
            let packed = Strides { image: depth * height * row, channel: 1, along: [height * row, row, self.channels] };
            let listed = |Strides { image, channel, along: [z, y, x] }| [image, channel, z, y, x];
            let lengths = [self.images, self.channels, depth, height, width];
            let is_packed = (0..5).all(|axis| lengths[axis] == 1 || listed(*strides)[axis] == listed(packed)[axis]);
            needs(is_packed, "the tensors are not packed alike")?;
            needs(packed.image < COORDINATE_LIMIT, "an image has 2^30 elements or more")?;
            *strides = packed;
        }
        Ok(self)
    }

    /// Takes the rows of a 2-D image for slices, and its columns for rows of one cell.
    pub fn sideways(mut self) -> Self {
        self.axes.rotate_left(1);
        self.strides.iter_mut().for_each(|strides| strides.along.rotate_left(1));
        self
    }

    /// The operands that are read and written: x and y going forward, dy and dx going backward.
    pub fn source_and_target(&self) -> [usize; 2] {
        if self.is_backward() { [Pooling::Y, Pooling::X] } else { [Pooling::X, Pooling::Y] }
    }

    pub fn is_backward(&self) -> bool {
        self.problem.direction() == Direction::Backward
    }

    pub fn planes(&self) -> u64 {
        self.images * self.channels
    }

    pub fn is_deep(&self) -> bool {
        self.axes[0] != UNIT_AXIS
    }

    /// Whether channels are nearer to each other in x than the cells of one channel are.
    pub fn is_channels_last(&self) -> bool {
        let x = self.strides[Pooling::X];
        self.channels > 1 && (0..3).all(|axis| self.axes[axis].input == 1 || x.channel < x.along[axis])
    }

    /// Whether the cells of a row are adjacent in every tensor.
    pub fn has_dense_rows(&self) -> bool {
        self.strides.iter().all(|strides| strides.along[2] == 1)
    }

    /// What a [`window_program`](Self::window_program) relies on.
    pub fn needs_windows_up_to(&self, longest: u64) -> Result<(), Refusal> {
        needs(self.axes.iter().all(|axis| axis.size.max(axis.stride) <= longest), "the window is too long")?;
        let is_filled = |axis: &Axis| [0, axis.output - 1].iter().all(|&output| !axis.inputs_of(output).is_empty());
        needs(self.axes.iter().all(is_filled), "a window lies wholly in the padding")
    }

    /// Whether each image is one row, pooled whole.
    pub fn is_one_window(&self) -> bool {
        let [depth, height, width] = self.axes;
        [depth, height] == [UNIT_AXIS; 2] && (width.output, width.pad, width.size) == (1, 0, width.input)
    }

    /// The elements in one wide access.
    pub fn widest_lanes(&self, device: &Capabilities) -> u64 {
        if device.is_cpu { device.vector_width.next_power_of_two().clamp(4, 16) } else { 16 / self.element_bytes() }
    }

    pub fn element_bytes(&self) -> u64 {
        self.problem.data_type().size()
    }

    pub fn index_bytes(&self) -> u64 {
        self.problem.indices().map_or(0, |indices| indices.tensor().data_type().size())
    }

    /// The most channels that one access can take in every tensor. A GPU needs them aligned.
    pub fn channel_lanes(&self, device: &Capabilities) -> u64 {
        if !self.is_channels_last() || self.strides.iter().any(|strides| strides.channel != 1) {
            return 1;
        }
        if device.is_cpu {
            return self.widest_lanes(device).min(self.channels.isolate_highest_one());
        }
        let multiples = (0..3).map(|operand| self.moves_along(operand, [0, 2, 3, 4]));
        multiples.fold(self.channels | self.widest_lanes(device), BitOr::bitor).isolate_lowest_one()
    }

    /// Of images, channels, depth, height and width: the length and the stride that each has in one tensor.
    fn listed(&self, operand: usize) -> [(u64, u64); 5] {
        let Strides { image, channel, along: [z, y, x] } = self.strides[operand];
        let [depth, height, width] = self.axes.map(|axis| if operand == Pooling::X { axis.input } else { axis.output });
        [(self.images, image), (self.channels, channel), (depth, z), (height, y), (width, x)]
    }

    /// The bits of every offset that some of the [`listed`](Self::listed) axes lead to.
    fn moves_along(&self, operand: usize, axes: [usize; 4]) -> u64 {
        let listed = self.listed(operand);
        axes.into_iter().filter(|&axis| listed[axis].0 > 1).fold(0, |bits, axis| bits | listed[axis].1)
    }

    fn row_starts(&self, operand: usize) -> u64 {
        self.moves_along(operand, [0, 1, 2, 3])
    }

    /// Whether some windows of an average divide by less than their volume.
    pub fn has_own_divisors(&self) -> bool {
        let is_clipped = |axis: &Axis| axis.pad > 0 || (axis.output - 1) * axis.stride + axis.size > axis.input;
        self.problem.mode() == Mode::Average && self.axes.iter().any(is_clipped)
    }

    /// The longest aligned runs into which the rows of y divide, while those of x divide into the runs that they are made of.
    pub fn row_run(&self) -> u64 {
        let Axis { input, output, stride, .. } = self.axes[2];
        // Backward at a stride, tiles do not start on multiples of it.
        if self.is_channels_last() || !self.has_dense_rows() || stride > if self.is_backward() { 1 } else { 2 } {
            return 1;
        }
        let of_x = (input | self.row_starts(Pooling::X)).isolate_lowest_one();
        let of_y = (output | self.row_starts(Pooling::Y) | self.row_starts(Pooling::INDICES)).isolate_lowest_one();
        (of_x / stride).min(of_y).clamp(1, LONGEST_RUN)
    }

    /// The lanes of `kernels/pooling/lanes.cl`: channels, or else neighbours in a row of x, of which `run` are wanted.
    pub fn channel_or_row_lanes(&self, device: &Capabilities, run: u64) -> u64 {
        let (lanes, x) = (self.widest_lanes(device), &self.problem.tensors()[Pooling::X]);
        let has_rows = self.strides[Pooling::X].along[2] == 1 && self.axes[2].input >= lanes && !x.may_overlap();
        if !self.is_channels_last() && has_rows && run >= lanes { lanes } else { self.channel_lanes(device) }
    }

    /// The most chunks of `lanes` elements that `run` adjacent elements of a row of x can touch, if runs start every `step`.
    pub fn chunks_in(&self, run: u64, step: u64, lanes: u64) -> u64 {
        (run + lanes - (step | lanes | self.row_starts(Pooling::X)).isolate_lowest_one()).div_ceil(lanes)
    }

    /// With the definitions that every pooling kernel takes.
    pub fn program(&self, file: &'static str, lanes: u64) -> Program {
        let (mode, indices) = (self.problem.mode(), self.problem.indices());
        Program::new(file)
            .define("TYPE", self.problem.data_type())
            .define("INDEX_TYPE", indices.map_or(DataType::U8, |indices| indices.tensor().data_type()))
            .define("LANES", lanes)
            .flag("BACKWARD", self.is_backward())
            .flag("IS_MAX", mode == Mode::Max)
            .flag("INCLUSIVE", !self.has_own_divisors())
            .flag("PACKED_MAX", false)
            .flag("HAS_INDICES", indices.is_some())
            .flag("IMAGE_INDICES", indices.is_some_and(|indices| indices.mode() == IndexMode::Image))
    }

    /// [`program`](Self::program), for the kernels that number their work with a [`Grid`].
    pub fn grid_program(&self, file: &'static str, lanes: u64) -> Program {
        self.program(file, lanes)
            .flag("DEEP", self.is_deep())
            .flag("CHANNELS_LAST", self.is_channels_last())
            .flag("MERGED_CHANNELS", self.channels == 1)
    }

    /// [`grid_program`](Self::grid_program), for the kernels that are compiled for one window and stride.
    pub fn window_program(&self, file: &'static str, lanes: u64) -> Program {
        AXIS_NAMES.into_iter().zip(self.axes).fold(self.grid_program(file, lanes), |program, (name, axis)| {
            program.define(format!("SIZE_{name}"), axis.size).define(format!("STRIDE_{name}"), axis.stride)
        })
    }

    /// Gives a kernel its `Geometry`, then its own arguments, then its `OPERANDS`.
    pub fn launch(&self, launch: Launch, own_arguments: impl FnOnce(Launch) -> Launch) -> Launch {
        let [depth, height, width] = self.axes.map(|axis| [axis.input, axis.output, axis.size, axis.pad, axis.stride]);
        let windows = std::array::from_fn(|field| [width[field], height[field], depth[field], 0].map(|it| it as u32));
        let geometry = Geometry { windows, strides: self.strides, x_span: self.problem.tensors()[Pooling::X].span() };
        let indices = if self.problem.indices().is_some() { Pooling::INDICES } else { Pooling::Y };
        let operands = [Pooling::X, Pooling::Y, indices].map(Location::operand);
        let launch = operands.into_iter().fold(own_arguments(launch.value(geometry)), Launch::buffer);
        launch.float(Scalar::ALPHA).float(Scalar::BETA)
    }
}

/// Seconds for a launch of `items` that run `instructions` each and move `bytes` in all.
pub fn seconds(device: &Capabilities, items: u64, instructions: f64, bytes: f64) -> f64 {
    // Instructions that a compute unit starts in a cycle, and the items that it needs to do so.
    let (rate, items_to_fill) = if device.is_cpu { (2.5, 1) } else { (100.0, 512) };
    let busy_items = items.max(items_to_fill * device.compute_units) as f64;
    let arithmetic = busy_items * instructions / (rate * device.compute_units as f64 * device.clock_hz);
    device.launch_seconds() + overlapped([arithmetic, bytes / device.bandwidth()])
}

/// As [`slowest_of`](crate::runtime::slowest_of), with the looser overlap that pooling's constants were fitted to.
pub fn overlapped<const N: usize>(seconds: [f64; N]) -> f64 {
    seconds.iter().map(|it| it.powi(3)).sum::<f64>().cbrt()
}
