//! A validated pooling. 2-D is 3-D of depth 1.

use std::fmt;
use std::ops::Range;

use crate::error::Result;
use crate::require;
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::{DataType, Tensor, joined};

/// The largest length, window size, pad or stride.
const LIMIT: u64 = i32::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The first maximum in d, h, w order wins. NaN loses to any number.
    Max,
    /// Divides by the number of the window's cells that lie in the image.
    Average,
    /// Divides by the window's whole volume.
    AverageInclusive,
}

/// What the index of a maximum counts, in d, h, w order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexMode {
    /// The cells of the unclipped window.
    Mask,
    /// The cells of one channel of x.
    Image,
}

/// Where each maximum was found: written by the forward pass and read by the backward pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Indices {
    mode: IndexMode,
    tensor: Tensor,
}

impl Indices {
    pub const TYPES: [DataType; 4] = [DataType::U8, DataType::U16, DataType::U32, DataType::U64];

    /// One index for each element of the forward pass's `y`, in its order of axes but without its gaps.
    pub fn new(mode: IndexMode, data_type: DataType, y: &Tensor) -> Result<Self> {
        require!(Self::TYPES.contains(&data_type), "indices cannot be {data_type}")?;
        Ok(Self { mode, tensor: Tensor::packed_in_order(data_type, y.lengths(), &y.memory_order())?.with_depth() })
    }

    pub fn mode(&self) -> IndexMode {
        self.mode
    }

    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }
}

/// The window along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub size: u64,
    pub pad: u64,
    pub stride: u64,
}

impl Window {
    pub const UNIT: Self = Self { size: 1, pad: 0, stride: 1 };

    pub fn check(self) -> Result<Self> {
        let Self { size, pad, stride } = self;
        let in_range = size.min(stride) > 0 && size.max(pad).max(stride) <= LIMIT;
        require!(in_range, "window {size}, pad {pad} or stride {stride} is out of range").map(|()| self)
    }

    /// The usual length of y for such a length of x.
    pub fn output_length(self, input: u64) -> u64 {
        (input + 2 * self.pad).saturating_sub(self.size) / self.stride + 1
    }
}

/// Output `o` pools `size` inputs from `o * stride - pad` on, of which those in `0..input` exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub input: u64,
    pub output: u64,
    pub size: u64,
    pub pad: u64,
    pub stride: u64,
}

impl Axis {
    /// The inputs that exist in the window of `output`.
    pub fn inputs_of(self, output: u64) -> Range<u64> {
        let clip = |padded: u64| padded.saturating_sub(self.pad).min(self.input);
        clip(output * self.stride)..clip(output * self.stride + self.size)
    }

    /// The outputs whose windows hold `input`.
    pub fn outputs_of(self, input: u64) -> Range<u64> {
        let first = (input + self.pad + 1).saturating_sub(self.size).div_ceil(self.stride);
        first.min(self.output)..((input + self.pad) / self.stride + 1).min(self.output)
    }
}

/// Its operands are x, y and the indices, with dx and dy as x and y going backward. Its scalars are alpha and beta.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pooling {
    direction: Direction,
    mode: Mode,
    tensors: [Tensor; 2],
    windows: [Window; 3],
    indices: Option<Indices>,
}

impl Pooling {
    pub const X: usize = 0;
    pub const Y: usize = 1;
    pub const INDICES: usize = 2;

    /// `windows` has one entry for each spatial axis. The lengths of y are taken as given, which allows ceil mode.
    /// Averages ignore `indices`; a backward maximum needs them.
    pub fn new(
        direction: Direction,
        mode: Mode,
        [x, y]: [&Tensor; 2],
        windows: &[Window],
        indices: Option<Indices>,
    ) -> Result<Self> {
        let (axes, ranks) = (windows.len(), [x, y].map(Tensor::rank));
        require!(matches!(axes, 2 | 3), "a pooling has 2 or 3 spatial axes, not {axes}")?;
        require!(ranks == [axes + 2; 2], "x and y have ranks {ranks:?}, but a {axes}-D pooling needs {}", axes + 2)?;
        let mut deep = [Window::UNIT; 3];
        for (slot, window) in deep[3 - axes..].iter_mut().zip(windows) {
            *slot = window.check()?;
        }
        let indices = indices.filter(|_| mode == Mode::Max);
        let problem = Self { direction, mode, tensors: [x, y].map(Tensor::with_depth), windows: deep, indices };
        problem.check_tensors()?;
        problem.check_indices()?;
        Ok(problem)
    }

    /// Packed, with its channels innermost if those of x are.
    pub fn usual_y(x: &Tensor, lengths: &[u64]) -> Result<Tensor> {
        let is_channels_last = x.lengths()[1] > 1 && x.strides()[1] == 1 && x.lengths()[2..].iter().any(|&it| it > 1);
        if is_channels_last {
            Tensor::channels_last(x.data_type(), lengths)
        } else {
            Tensor::packed(x.data_type(), lengths)
        }
    }

    fn check_tensors(&self) -> Result<()> {
        let [x_type, y_type] = self.tensors.each_ref().map(Tensor::data_type);
        require!(
            x_type == y_type && DataType::FLOATS.contains(&x_type),
            "x and y are {x_type} and {y_type}: they must both be f32, f16 or bf16"
        )?;
        let [x, y] = self.tensors.each_ref().map(Tensor::lengths);
        require!(x.iter().chain(y).all(|&length| length <= LIMIT), "a length is over 2^31 - 1")?;
        require!(x[..2] == y[..2], "the batch and channels are {:?} in x and {:?} in y", &x[..2], &y[..2])?;
        let output = &self.tensors[self.output()];
        require!(!output.may_overlap(), "the output's strides {:?} make its elements overlap", output.strides())
    }

    fn check_indices(&self) -> Result<()> {
        let Some(Indices { mode, tensor }) = &self.indices else {
            let is_needed = (self.direction, self.mode) == (Direction::Backward, Mode::Max);
            return require!(!is_needed, "the gradient of a maximum needs the indices that the forward pass saved");
        };
        let (y, dy) = (tensor.lengths(), self.tensors[Self::Y].lengths());
        require!(y == dy, "y has lengths {y:?}, but dy has {dy:?}")?;
        let cells: u128 = self.index_extents().into_iter().map(u128::from).product();
        let index_type = tensor.data_type();
        require!(
            cells >> (8 * index_type.size()) == 0,
            "{index_type} indices in {mode:?} mode cannot count {cells} cells"
        )
    }

    pub fn direction(&self) -> Direction {
        self.direction
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// x and y, each of rank 5.
    pub fn tensors(&self) -> &[Tensor; 2] {
        &self.tensors
    }

    pub fn indices(&self) -> Option<&Indices> {
        self.indices.as_ref()
    }

    pub fn data_type(&self) -> DataType {
        self.tensors[Self::X].data_type()
    }

    /// The index among the operands of the tensor that is computed.
    pub fn output(&self) -> usize {
        match self.direction {
            Direction::Forward => Self::Y,
            Direction::Backward => Self::X,
        }
    }

    /// Depth, height and width.
    pub fn axes(&self) -> [Axis; 3] {
        [0, 1, 2].map(|axis| {
            let [input, output] = self.tensors.each_ref().map(|tensor| tensor.lengths()[2 + axis]);
            let Window { size, pad, stride } = self.windows[axis];
            Axis { input, output, size, pad, stride }
        })
    }

    /// The depth, height and width of the box whose cells an index counts.
    pub fn index_extents(&self) -> [u64; 3] {
        let counts_image = self.indices().is_some_and(|indices| indices.mode == IndexMode::Image);
        self.axes().map(|axis| if counts_image { axis.input } else { axis.size })
    }

    /// The least that must pass through memory.
    pub fn bytes(&self) -> f64 {
        let tensors = self.tensors.iter().chain(self.indices().map(Indices::tensor));
        tensors.map(|tensor| (tensor.elements() * tensor.data_type().size()) as f64).sum()
    }
}

impl Problem for Pooling {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = super::SOLVERS;

    fn operands(&self) -> Vec<Operand> {
        let ([x, y], indices) = (self.tensors.clone(), self.indices().map(|indices| indices.tensor.clone()));
        let ([x_name, y_name], [x_access, y_access, index_access]) = match self.direction {
            Direction::Forward => (["x", "y"], [Access::Read, Access::Blend, Access::Write]),
            Direction::Backward => (["dx", "dy"], [Access::Blend, Access::Read, Access::Read]),
        };
        vec![
            Operand::new(x_name, x, x_access),
            Operand::new(y_name, y, y_access),
            Operand::new("workSpace", indices, index_access),
        ]
    }
}

impl fmt::Display for Pooling {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ([x, y], [depth, height, width]) = (&self.tensors, self.axes());
        let is_3d = depth.input.max(depth.output) > 1 || self.windows[0] != Window::UNIT;
        let listed = |values: &[u64]| joined(&[&values[..2], &values[if is_3d { 2 } else { 3 }..]].concat());
        let described = |tensor: &Tensor| {
            let is = |layout: Result<Tensor>| layout.is_ok_and(|layout| layout.has_layout_of(tensor));
            let lengths = listed(tensor.lengths());
            if is(Tensor::packed(tensor.data_type(), tensor.lengths())) {
                lengths
            } else if is(Tensor::channels_last(tensor.data_type(), tensor.lengths())) {
                format!("{lengths},{}", if is_3d { "NDHWC" } else { "NHWC" })
            } else {
                format!("{lengths},{}", listed(tensor.strides()))
            }
        };
        write!(f, "pool{} --input {}", self.data_type().driver_suffix(), described(x))?;
        // Unless it is told, the driver makes the usual y, and gives dy the layout of y.
        let [d, h, w] = [0, 1, 2].map(|axis| self.windows[axis].output_length(x.lengths()[2 + axis]));
        let usual = Self::usual_y(x, &[x.lengths()[0], x.lengths()[1], d, h, w]);
        let unlike_dy = self.indices().filter(|saved| {
            !Indices::new(saved.mode, saved.tensor.data_type(), y)
                .is_ok_and(|own| own.tensor.has_layout_of(&saved.tensor))
        });
        if let Some(saved) = unlike_dy {
            write!(f, " --output {} --doutput {}", described(&saved.tensor), described(y))?;
        } else if !usual.is_ok_and(|usual| usual.has_layout_of(y)) {
            write!(f, " --output {}", described(y))?;
        }
        if is_3d {
            write!(f, " -Z {} -o {} -s {}", depth.size, depth.pad, depth.stride)?;
        }
        write!(f, " -y {} -x {} -p {} -q {}", height.size, width.size, height.pad, width.pad)?;
        write!(f, " -v {} -u {} -m {}", height.stride, width.stride, ["max", "avg", "avg_in"][self.mode as usize])?;
        if let Some(Indices { mode, tensor }) = self.indices() {
            write!(f, " -M {} -I miopenIndexUint{}", *mode as u8, 8 * tensor.data_type().size())?;
        }
        match self.direction {
            Direction::Forward if self.indices.is_some() => write!(f, " -F 1 --save_indices 1"),
            Direction::Forward => write!(f, " -F 1"),
            Direction::Backward => write!(f, " -F 2"),
        }
    }
}
