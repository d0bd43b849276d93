//! A validated convolution. 2-D is 3-D of depth 1, and a transposed one is a plain one with x and y swapped.

use std::fmt;

use crate::error::Result;
use crate::require;
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::{DataType, Tensor, joined};

/// Which of the three tensors is computed from the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Forward,
    BackwardData,
    BackwardWeights,
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::Forward, Self::BackwardData, Self::BackwardWeights];

    /// The direction of the plain convolution that computes this direction of a transposed one.
    pub const fn transposed(self) -> Self {
        match self {
            Self::Forward => Self::BackwardData,
            Self::BackwardData => Self::Forward,
            Self::BackwardWeights => self,
        }
    }

    /// The index of the output among the operands.
    pub const fn output(self) -> usize {
        match self {
            Self::Forward => Convolution::Y,
            Self::BackwardData => Convolution::X,
            Self::BackwardWeights => Convolution::W,
        }
    }
}

/// How the filter moves along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub pad: u64,
    pub stride: u64,
    pub dilation: u64,
}

impl Window {
    pub const UNIT: Self = Self { pad: 0, stride: 1, dilation: 1 };

    /// The length of y for such lengths of x and the filter.
    pub fn output_length(self, input: u64, taps: u64) -> u64 {
        (input + 2 * self.pad).saturating_sub(self.dilation * (taps - 1) + 1) / self.stride + 1
    }

    /// The length of a transposed convolution's output.
    pub fn transposed_length(self, input: u64, taps: u64, output_pad: u64) -> u64 {
        let reach = self.stride * (input - 1) + self.dilation * (taps - 1) + 1;
        (reach + output_pad).saturating_sub(2 * self.pad).max(1)
    }
}

/// Output `o` and tap `t` meet input `o * stride + t * dilation - pad`, which counts as zero outside `0..input`.
#[derive(Clone, Copy, Debug)]
pub struct SpatialAxis {
    pub input: u64,
    pub taps: u64,
    pub output: u64,
    pub pad: u64,
    pub stride: u64,
    pub dilation: u64,
}

/// Its operands are x, w and y in every direction; its scalars are alpha and beta.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    direction: Direction,
    tensors: [Tensor; 3],
    windows: [Window; 3],
    groups: u64,
}

impl Convolution {
    pub const X: usize = 0;
    pub const W: usize = 1;
    pub const Y: usize = 2;

    /// `windows` has one entry for each spatial axis. The lengths of y are taken as given, as upstream takes them.
    pub fn new(direction: Direction, [x, w, y]: [&Tensor; 3], windows: &[Window], groups: u64) -> Result<Self> {
        let (axes, ranks) = (windows.len(), [x, w, y].map(Tensor::rank));
        require!(matches!(axes, 2 | 3), "a convolution has 2 or 3 spatial axes, not {axes}")?;
        require!(
            ranks == [axes + 2; 3],
            "x, w and y have ranks {ranks:?}, but a {axes}-D convolution needs {}",
            axes + 2
        )?;
        let mut deep = [Window::UNIT; 3];
        deep[3 - axes..].copy_from_slice(windows);
        let problem = Self { direction, tensors: [x, w, y].map(Tensor::with_depth), windows: deep, groups };
        problem.check_types()?;
        problem.check_lengths()?;
        Ok(problem)
    }

    fn check_types(&self) -> Result<()> {
        let [x, w, y] = self.tensors.each_ref().map(Tensor::data_type);
        let is_float = DataType::FLOATS.contains(&x) && x == y;
        let is_int8 = x == DataType::I8 && matches!(y, DataType::I8 | DataType::I32 | DataType::F32);
        require!(
            x == w && (is_float || is_int8 && self.direction == Direction::Forward),
            "x, w and y are {x}, {w} and {y}: they must all be f32, f16 or bf16, or forward i8 into i8, i32 or f32"
        )
    }

    fn check_lengths(&self) -> Result<()> {
        const LIMIT: u64 = i32::MAX as u64;
        let ([x, w, y], groups) = (self.tensors.each_ref().map(Tensor::lengths), self.groups);
        require!(
            self.tensors.iter().flat_map(Tensor::lengths).all(|&length| length <= LIMIT),
            "a length is over 2^31 - 1"
        )?;
        require!(x[0] == y[0], "the batch is {} in x and {} in y", x[0], y[0])?;
        require!(w[0] == y[1], "w has {} filters, but they meet {} channels", w[0], y[1])?;
        require!(groups > 0 && w[0] % groups == 0, "{} filters do not make {groups} groups", w[0])?;
        require!(w[1] * groups == x[1], "{groups} groups of {} channels in w meet {} channels", w[1], x[1])?;
        for Window { pad, stride, dilation } in self.windows {
            let in_range = stride.min(dilation) > 0 && pad.max(stride).max(dilation) <= LIMIT;
            require!(in_range, "pad {pad}, stride {stride} or dilation {dilation} is out of range")?;
        }
        for axis in self.axes() {
            let reach = ((axis.output - 1) * axis.stride + (axis.taps - 1) * axis.dilation).max(axis.input + axis.pad);
            require!(reach <= LIMIT, "the windows along an axis reach position {reach}, which is over 2^31 - 1")?;
        }
        let output = &self.tensors[self.direction.output()];
        require!(!output.may_overlap(), "the output's strides {:?} make its elements overlap", output.strides())
    }

    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// x, w and y, each of rank 5.
    pub fn tensors(&self) -> &[Tensor; 3] {
        &self.tensors
    }

    pub fn data_type(&self) -> DataType {
        self.tensors[Self::X].data_type()
    }

    pub fn batch(&self) -> u64 {
        self.tensors[Self::X].lengths()[0]
    }

    pub fn groups(&self) -> u64 {
        self.groups
    }

    /// The channels of x in one group.
    pub fn group_channels(&self) -> u64 {
        self.tensors[Self::W].lengths()[1]
    }

    /// The channels of y in one group.
    pub fn group_filters(&self) -> u64 {
        self.tensors[Self::W].lengths()[0] / self.groups
    }

    /// Depth, height and width.
    pub fn axes(&self) -> [SpatialAxis; 3] {
        [0, 1, 2].map(|axis| {
            let [input, taps, output] = self.tensors.each_ref().map(|tensor| tensor.lengths()[2 + axis]);
            let Window { pad, stride, dilation } = self.windows[axis];
            SpatialAxis { input, taps, output, pad, stride, dilation }
        })
    }

    pub fn flops(&self) -> f64 {
        let [_, w, y] = &self.tensors;
        2.0 * y.elements() as f64 * (w.elements() / w.lengths()[0]) as f64
    }

    /// The least that must pass through memory.
    pub fn bytes(&self) -> f64 {
        self.tensors.iter().map(|tensor| (tensor.elements() * tensor.data_type().size()) as f64).sum()
    }

    /// The same convolution over tensors with other strides, and maybe more channels in a group.
    pub fn relaid(&self, tensors: [Tensor; 3]) -> Self {
        let groups = tensors[Self::X].lengths()[1] / tensors[Self::W].lengths()[1];
        Self { tensors, groups, ..self.clone() }
    }
}

impl Problem for Convolution {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = super::solvers::SOLVERS;

    fn operands(&self) -> Vec<Operand> {
        let names = match self.direction {
            Direction::Forward => ["x", "w", "y"],
            Direction::BackwardData => ["dx", "w", "dy"],
            Direction::BackwardWeights => ["x", "dw", "dy"],
        };
        let access = |index| if index == self.direction.output() { Access::Blend } else { Access::Read };
        (0..3).map(|index| Operand::new(names[index], self.tensors[index].clone(), access(index))).collect()
    }
}

impl fmt::Display for Convolution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ([x, w, y], [depth, height, width]) = (&self.tensors, self.axes());
        let is_3d = depth.input.max(depth.taps).max(depth.output) > 1 || self.windows[0] != Window::UNIT;
        write!(f, "conv{} -n {} -c {}", self.data_type().driver_suffix(), self.batch(), x.lengths()[1])?;
        write!(
            f,
            " -H {} -W {} -k {} -y {} -x {}",
            height.input,
            width.input,
            w.lengths()[0],
            height.taps,
            width.taps
        )?;
        write!(f, " -p {} -q {} -u {} -v {}", height.pad, width.pad, height.stride, width.stride)?;
        write!(f, " -l {} -j {} -g {}", height.dilation, width.dilation, self.groups)?;
        if is_3d {
            write!(f, " --spatial_dim 3 --in_d {} --fil_d {} --pad_d {}", depth.input, depth.taps, depth.pad)?;
            write!(f, " --conv_stride_d {} --dilation_d {}", depth.stride, depth.dilation)?;
        }
        // Without a depth axis, its entry is left out of every list.
        let listed = |values: &[u64], depth_at: usize| {
            joined(&[&values[..depth_at], &values[depth_at + usize::from(!is_3d)..]].concat())
        };
        let axes = self.axes();
        if axes
            .iter()
            .zip(self.windows)
            .any(|(axis, window)| axis.output != window.output_length(axis.input, axis.taps))
        {
            write!(f, " --out_size {}", listed(&y.lengths()[2..], 0))?;
        }
        for (flag, tensor) in [("-I", x), ("-f", w), ("-O", y)] {
            let is = |layout: Result<Tensor>| layout.is_ok_and(|layout| layout.has_layout_of(tensor));
            if is(Tensor::packed(tensor.data_type(), tensor.lengths())) {
                continue;
            }
            if is(Tensor::channels_last(tensor.data_type(), tensor.lengths())) {
                write!(f, " {flag} {}", if is_3d { "NDHWC" } else { "NHWC" })?;
            } else {
                write!(f, " {flag} {}", listed(tensor.strides(), 2))?;
            }
        }
        if x.data_type() == DataType::I8 {
            write!(f, " --out_type {}", y.data_type())?;
        }
        write!(f, " -F {}", 1 << self.direction as u8)
    }
}
