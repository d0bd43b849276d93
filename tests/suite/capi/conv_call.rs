//! A convolution with all its objects and data, whose calls can be made in any direction.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use MIOpen::capi::miopenConvolutionMode_t::*;
use MIOpen::capi::*;
use MIOpen::conv::Direction;
use MIOpen::runtime::Buffer;
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::HostTensor;

use crate::api::*;
use crate::common::{Layout, queue};

pub fn unset_convolution() -> Owned<miopenConvolutionDescriptor> {
    Owned::new(|out| unsafe { miopenCreateConvolutionDescriptor(out) }, miopenDestroyConvolutionDescriptor)
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub transposed: bool,
    pub groups: c_int,
    /// Pad, stride, dilation and output pad for each axis.
    pub axes: Vec<[c_int; 4]>,
    pub x: Vec<u64>,
    pub w: Vec<u64>,
}

impl Shape {
    pub fn simple(x: [u64; 4], w: [u64; 4], pad: c_int) -> Self {
        Self { transposed: false, groups: 1, axes: vec![[pad, 1, 1, 0]; 2], x: x.into(), w: w.into() }
    }

    pub fn descriptor(&self) -> Owned<miopenConvolutionDescriptor> {
        let lists = [0, 1, 2, 3].map(|field| Vec::from_iter(self.axes.iter().map(|axis| axis[field])));
        let [pads, strides, dilations, extras] = lists.each_ref().map(Vec::as_ptr);
        let mode = given(if self.transposed { miopenTranspose } else { miopenConvolution });
        let (descriptor, axes) = (unset_convolution(), self.axes.len() as c_int);
        unsafe {
            ok(miopenInitConvolutionNdDescriptor(descriptor.0, axes, pads, strides, dilations, mode));
            ok(miopenSetConvolutionGroupCount(descriptor.0, self.groups));
            ok(miopenSetTransposeConvNdOutputPadding(descriptor.0, axes, extras));
        }
        descriptor
    }

    /// As the library gives them.
    pub fn y(&self) -> Vec<u64> {
        let ([x, w], mut lengths) = ([&self.x, &self.w].map(|lengths| describe_floats(lengths)), [0; 5]);
        let into = lengths.as_mut_ptr();
        let rank =
            result(|out| unsafe { miopenGetConvolutionNdForwardOutputDim(self.descriptor().0, x.0, w.0, out, into) });
        lengths[..rank as usize].iter().map(|&length| length as u64).collect()
    }

    /// The coordinates in x, w and y of every product that the definition sums. It shares nothing with the library.
    fn terms(&self, y: &[u64]) -> Vec<[Vec<u64>; 3]> {
        // A filter's first axis meets the tensor that has one position for each window.
        let (narrow, wide) = if self.transposed { (&self.x[..], y) } else { (y, &self.x[..]) };
        let every = |lengths: &[u64]| {
            let tensor = Tensor::packed(DataType::F32, lengths).unwrap();
            Vec::from_iter((0..tensor.elements()).map(|index| tensor.coordinates_of(index).to_vec()))
        };
        let (mut terms, filter) = (Vec::new(), every(&self.w));
        for window in every(narrow) {
            for tap in filter.iter().filter(|tap| tap[0] == window[1]) {
                let group = tap[0] / (self.w[0] / self.groups as u64);
                let mut met = vec![window[0], group * self.w[1] + tap[1]];
                for (axis, [pad, stride, dilation, _]) in (2..).zip(self.axes.iter().map(|it| it.map(|v| v as u64))) {
                    met.push((window[axis] * stride + tap[axis] * dilation).wrapping_sub(pad));
                }
                if met.iter().zip(wide).all(|(at, length)| at < length) {
                    let (tap, window) = (tap.clone(), window.clone());
                    terms.push(if self.transposed { [window, tap, met] } else { [met, tap, window] });
                }
            }
        }
        terms
    }
}

pub struct Setup {
    pub shape: Shape,
    pub direction: Direction,
    /// x, w and y, holding small integers so that sums are exact.
    pub hosts: [HostTensor; 3],
    pub buffers: [Buffer; 3],
    pub descriptors: [Owned<miopenTensorDescriptor>; 3],
    pub convolution: Owned<miopenConvolutionDescriptor>,
    pub handle: Owned<miopenHandle>,
}

impl Setup {
    pub fn new(shape: &Shape, direction: Direction) -> Self {
        let tensors = [&shape.x, &shape.w, &shape.y()].map(|it| Layout::ChannelsFirst.tensor(DataType::F32, it));
        Self::with_tensors(shape, direction, tensors)
    }

    pub fn with_tensors(shape: &Shape, direction: Direction, tensors: [Tensor; 3]) -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let (descriptors, mut hosts) = (tensors.each_ref().map(describe), tensors.map(HostTensor::poisoned));
        hosts.iter_mut().for_each(|host| host.fill_with(|| random.i32(-2..=2).into()));
        let buffers = hosts.each_ref().map(|host| Buffer::with_contents(queue(), &host.bytes).unwrap());
        let (shape, convolution) = (shape.clone(), shape.descriptor());
        Self { shape, direction, hosts, buffers, descriptors, convolution, handle: handle() }
    }

    /// Puts the first contents back in the buffers.
    pub fn reset(&mut self) {
        self.buffers = self.hosts.each_ref().map(|host| Buffer::with_contents(queue(), &host.bytes).unwrap());
    }

    pub fn arguments(&self) -> Arguments {
        Arguments {
            direction: self.direction,
            handle: self.handle.0,
            convolution: self.convolution.0,
            descriptors: self.descriptors.each_ref().map(|it| it.0),
            memories: self.buffers.each_ref().map(memory),
            workspace: (null_mut(), 0),
        }
    }

    /// Holds the output against the definition, and the inputs and guard bytes against their first contents.
    #[track_caller]
    pub fn check(&self, [alpha, beta]: [f64; 2]) {
        let output = self.direction.output();
        let (old, mut expected) = (&self.hosts[output], self.hosts.clone());
        let mut sums = vec![0.0; old.tensor.span() as usize];
        for term in self.shape.terms(self.hosts[2].tensor.lengths()) {
            let product: f64 = (0..3).filter(|&it| it != output).map(|it| self.hosts[it].at(&term[it])).product();
            sums[old.tensor.offset_of(&term[output]) as usize] += product;
        }
        expected[output].fill(|at| alpha * sums[old.tensor.offset_of(at) as usize] + beta * old.at(at));
        for (expected, buffer) in expected.iter().zip(&self.buffers) {
            let got = HostTensor { tensor: expected.tensor.clone(), bytes: buffer.read(queue()).unwrap() };
            assert!(got.surroundings_are_intact());
            for at in (0..got.tensor.elements()).map(|index| got.tensor.coordinates_of(index)) {
                assert_eq!(got.at(&at), expected.at(&at), "{:?} of {:?}, at {at:?}", self.direction, self.shape);
            }
        }
    }

    #[track_caller]
    pub fn check_untouched(&self) {
        self.check([0.0, 1.0]);
    }
}

/// The pointers of a call, free to be spoiled. Tensors are in the order x, w, y.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub direction: Direction,
    pub handle: miopenHandle_t,
    pub convolution: miopenConvolutionDescriptor_t,
    pub descriptors: [miopenTensorDescriptor_t; 3],
    pub memories: [*mut c_void; 3],
    pub workspace: (*mut c_void, usize),
}

/// Calls the one of three functions that takes the direction of `$call`.
macro_rules! directed {
    ($call:expr, [$forward:ident, $data:ident, $weights:ident] $arguments:tt) => {
        match $call.direction {
            Direction::Forward => unsafe { $forward $arguments },
            Direction::BackwardData => unsafe { $data $arguments },
            Direction::BackwardWeights => unsafe { $weights $arguments },
        }
    };
}

/// The same, for the calls that take descriptors only.
macro_rules! query {
    ($call:expr, $functions:tt, $($rest:expr),+) => {{
        let [(a, _), (b, _), (out, _)] = $call.ordered([1, 0, 2]);
        directed!($call, $functions($call.handle, a, b, $call.convolution, out, $($rest),+))
    }};
}

#[rustfmt::skip]
impl Arguments {
    pub fn with_workspace(self, workspace: &Buffer) -> Self {
        Self { workspace: (memory(workspace), workspace.bytes() as usize), ..self }
    }

    /// The two inputs and the output. Only the forward calls disagree about the order.
    fn ordered(&self, forward: [usize; 3]) -> [(miopenTensorDescriptor_t, *mut c_void); 3] {
        [forward, [2, 1, 0], [2, 0, 1]][self.direction as usize].map(|it| (self.descriptors[it], self.memories[it]))
    }

    pub fn workspace_size(&self, out: *mut usize) -> miopenStatus_t {
        query!(self, [miopenConvolutionForwardGetWorkSpaceSize, miopenConvolutionBackwardDataGetWorkSpaceSize,
            miopenConvolutionBackwardWeightsGetWorkSpaceSize], out)
    }

    pub fn find(&self, most: c_int, count: *mut c_int, results: *mut miopenConvAlgoPerf_t) -> miopenStatus_t {
        let ([a, b, out], (workspace, bytes)) = (self.ordered([0, 1, 2]), self.workspace);
        directed!(self, [miopenFindConvolutionForwardAlgorithm, miopenFindConvolutionBackwardDataAlgorithm,
            miopenFindConvolutionBackwardWeightsAlgorithm](self.handle, a.0, a.1, b.0, b.1, self.convolution,
            out.0, out.1, most, count, results, workspace, bytes, false))
    }

    pub fn run(&self, algorithm: c_int, scalars: Option<[f32; 2]>) -> miopenStatus_t {
        let ([a, b, out], (workspace, bytes)) = (self.ordered([0, 1, 2]), self.workspace);
        let [alpha, beta] = scalars.as_ref().map_or([null(); 2], |it| it.each_ref().map(scalar));
        directed!(self, [miopenConvolutionForward, miopenConvolutionBackwardData, miopenConvolutionBackwardWeights](
            self.handle, alpha, a.0, a.1, b.0, b.1, self.convolution, raw_enum(algorithm), beta, out.0, out.1,
            workspace, bytes))
    }

    pub fn solution_count(&self, out: *mut usize) -> miopenStatus_t {
        query!(self, [miopenConvolutionForwardGetSolutionCount, miopenConvolutionBackwardDataGetSolutionCount,
            miopenConvolutionBackwardWeightsGetSolutionCount], out)
    }

    pub fn list(&self, most: usize, count: *mut usize, solutions: *mut miopenConvSolution_t) -> miopenStatus_t {
        query!(self, [miopenConvolutionForwardGetSolution, miopenConvolutionBackwardDataGetSolution,
            miopenConvolutionBackwardWeightsGetSolution], most, count, solutions)
    }

    pub fn solutions(&self) -> Vec<miopenConvSolution_t> {
        let mut solutions = Vec::with_capacity(100);
        let count = result(|count| self.list(100, count, solutions.as_mut_ptr()));
        unsafe { solutions.set_len(count) };
        solutions
    }

    pub fn solution_workspace(&self, id: u64, out: *mut usize) -> miopenStatus_t {
        query!(self, [miopenConvolutionForwardGetSolutionWorkspaceSize,
            miopenConvolutionBackwardDataGetSolutionWorkspaceSize,
            miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize], id, out)
    }

    pub fn compile(&self, id: u64) -> miopenStatus_t {
        query!(self, [miopenConvolutionForwardCompileSolution, miopenConvolutionBackwardDataCompileSolution,
            miopenConvolutionBackwardWeightsCompileSolution], id)
    }

    pub fn immediate(&self, id: u64) -> miopenStatus_t {
        let ([a, b, out], (workspace, bytes)) = (self.ordered([1, 0, 2]), self.workspace);
        directed!(self, [miopenConvolutionForwardImmediate, miopenConvolutionBackwardDataImmediate,
            miopenConvolutionBackwardWeightsImmediate](self.handle, a.0, a.1, b.0, b.1, self.convolution,
            out.0, out.1, workspace, bytes, id))
    }
}
