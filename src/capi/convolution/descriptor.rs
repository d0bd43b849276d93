//! Convolution descriptors, and the output lengths that follow from them.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;

use super::{DEFAULT_FIND_MODE, miopenConvolutionFindMode_t};
use crate::capi::argument::{all_at_least, as_ints, set_each};
use crate::capi::{guard, miopenStatus_t, miopenTensorDescriptor, miopenTensorDescriptor_t};
use crate::conv::{Convolution, Direction, Window};
use crate::error::Result;
use crate::require;
use crate::tensor::{Dims, Tensor};

versioned!(
    miopenCreateConvolutionDescriptor,
    miopenInitConvolutionDescriptor,
    miopenInitConvolutionNdDescriptor,
    miopenGetConvolutionSpatialDim,
    miopenGetConvolutionDescriptor,
    miopenGetConvolutionNdDescriptor,
    miopenSetConvolutionGroupCount,
    miopenSetTransposeConvOutputPadding,
    miopenSetTransposeConvNdOutputPadding,
    miopenSetConvolutionAttribute,
    miopenGetConvolutionAttribute,
    miopenGetConvolutionForwardOutputDim,
    miopenGetConvolutionNdForwardOutputDim,
    miopenDestroyConvolutionDescriptor,
);

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenConvolutionMode_t {
    /// Cross-correlation. The filter is K x C / groups x taps.
    miopenConvolution = 0,
    /// The adjoint of a convolution. The filter is C x K / groups x taps, where x has C channels and y has K.
    miopenTranspose = 1,
    /// Read back as `miopenConvolution`: only the group count makes groups.
    miopenGroupConv = 2,
    /// Read back as `miopenConvolution`.
    miopenDepthwise = 3,
}

/// No function takes it.
#[repr(C)]
pub enum miopenPaddingMode_t {
    miopenPaddingDefault = 0,
    miopenPaddingSame = 1,
    miopenPaddingValid = 2,
}

/// Attributes are stored and read back. Neither changes what runs.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenConvolutionAttrib_t {
    /// -1 (the default), 0 or 1.
    MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL = 0,
    /// 0 (the default) or 1. Every plan is deterministic.
    MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC = 1,
}

#[derive(Clone, Debug)]
pub struct miopenConvolutionDescriptor {
    pub(in crate::capi) transposed: bool,
    /// One for each of the 2 or 3 spatial axes.
    pub(in crate::capi) windows: Vec<Window>,
    pub(in crate::capi) groups: u64,
    output_pads: Dims,
    /// Indexed by [`miopenConvolutionAttrib_t`].
    attributes: [c_int; 2],
    pub(super) find_mode: miopenConvolutionFindMode_t,
}

/// The padding, strides, dilations and groups of a convolution in 2-D or 3-D.
pub type miopenConvolutionDescriptor_t = *mut miopenConvolutionDescriptor;

impl miopenConvolutionDescriptor {
    pub(in crate::capi) fn new(transposed: bool, windows: Vec<Window>, groups: u64) -> Self {
        let output_pads = Dims::from_iter(std::iter::repeat_n(0, windows.len()));
        Self { transposed, windows, groups, output_pads, attributes: [-1, 0], find_mode: *DEFAULT_FIND_MODE }
    }

    fn from_lists(mode: miopenConvolutionMode_t, [pads, strides, dilations]: [Dims; 3]) -> Self {
        let window = |axis: usize| Window { pad: pads[axis], stride: strides[axis], dilation: dilations[axis] };
        Self::new(mode == miopenConvolutionMode_t::miopenTranspose, (0..pads.len()).map(window).collect(), 1)
    }

    /// The pads, strides and dilations of the first `axes` axes.
    fn lists(&self, axes: usize) -> [Vec<c_int>; 3] {
        let list = |field: fn(&Window) -> u64| self.windows[..axes].iter().map(|it| field(it) as c_int).collect();
        [list(|it| it.pad), list(|it| it.stride), list(|it| it.dilation)]
    }

    fn mode(&self) -> miopenConvolutionMode_t {
        if self.transposed {
            miopenConvolutionMode_t::miopenTranspose
        } else {
            miopenConvolutionMode_t::miopenConvolution
        }
    }

    fn has_axes(&self, axes: usize) -> Result<()> {
        require!(self.windows.len() == axes, "convDesc has {} spatial axes, not {axes}", self.windows.len())
    }

    /// Puts what belongs to the caller's x, w and y in the order of the [`convolution`](Self::convolution)'s operands.
    pub fn arranged<T>(&self, [x, w, y]: [T; 3]) -> [T; 3] {
        if self.transposed { [y, w, x] } else { [x, w, y] }
    }

    /// The plain convolution that computes this one over the caller's x, w and y.
    pub fn convolution(&self, direction: Direction, tensors: [&Tensor; 3]) -> Result<Convolution> {
        let direction = if self.transposed { direction.transposed() } else { direction };
        Convolution::new(direction, self.arranged(tensors), &self.windows, self.groups)
    }

    /// The lengths of y, given those of x and w.
    pub fn output_lengths(&self, x: &[u64], w: &[u64]) -> Result<Dims> {
        let (rank, groups) = (self.windows.len() + 2, self.groups);
        require!(x.len() == rank && w.len() == rank, "x is {x:?} and w is {w:?}, but both must have rank {rank}")?;
        let [inputs, outputs] = if self.transposed { [w[0], w[1] * groups] } else { [w[1] * groups, w[0]] };
        let channels_agree = x[1] == inputs && w[0].is_multiple_of(groups);
        require!(channels_agree, "the channels of x {x:?} and w {w:?} do not agree with a group count of {groups}")?;
        let length = |(axis, window): (usize, &Window)| {
            let (input, taps, extra) = (x[2 + axis], w[2 + axis], self.output_pads[axis]);
            if !self.transposed {
                return Ok(window.output_length(input, taps));
            }
            require!(extra < window.stride, "the output pad {extra} must be less than the stride {}", window.stride)?;
            Ok(window.transposed_length(input, taps, extra))
        };
        [Ok(x[0]), Ok(outputs)].into_iter().chain(self.windows.iter().enumerate().map(length)).collect()
    }

    /// With a vector layout, upstream counts y's channels in blocks, as the descriptors' getters do.
    fn output_dims(&self, x: &miopenTensorDescriptor, w: &miopenTensorDescriptor) -> Result<Vec<c_int>> {
        let [x_type, w_type] = [x, w].map(|it| it.reported().data_type());
        require!(x_type == w_type, "x is {x_type}, but w is {w_type}")?;
        let mut lengths = self.output_lengths(&x.lengths(), &w.lengths())?;
        lengths[1] = lengths[1].div_ceil(w.vector_length());
        as_ints("the output's lengths", &lengths)
    }
}

/// Creates a 2-D descriptor with no padding, and strides and dilations of 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateConvolutionDescriptor(
    convDesc: *mut miopenConvolutionDescriptor_t,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(convDesc).create(miopenConvolutionDescriptor::new(false, vec![Window::UNIT; 2], 1)) })
}

/// Describes a 2-D convolution. It resets the group count, the output padding and the attributes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenInitConvolutionDescriptor(
    convDesc: miopenConvolutionDescriptor_t,
    c_mode: MaybeUninit<miopenConvolutionMode_t>,
    pad_h: c_int,
    pad_w: c_int,
    stride_h: c_int,
    stride_w: c_int,
    dilation_h: c_int,
    dilation_w: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let lists = [
            all_at_least("pad_h, pad_w", &[pad_h, pad_w], 0)?,
            all_at_least("stride_h, stride_w", &[stride_h, stride_w], 1)?,
            all_at_least("dilation_h, dilation_w", &[dilation_h, dilation_w], 1)?,
        ];
        *arg!(convDesc).get_mut()? = miopenConvolutionDescriptor::from_lists(arg!(c_mode).read()?, lists);
        Ok(())
    })
}

/// Describes a convolution of 2 or 3 spatial axes, listed as [D,] H, W. It resets what the 2-D call resets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenInitConvolutionNdDescriptor(
    convDesc: miopenConvolutionDescriptor_t,
    spatialDim: c_int,
    padA: *const c_int,
    strideA: *const c_int,
    dilationA: *const c_int,
    c_mode: MaybeUninit<miopenConvolutionMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        require!(matches!(spatialDim, 2 | 3), "spatialDim is {spatialDim}, but must be 2 or 3")?;
        let axes = spatialDim as usize;
        let lists = [
            arg!(padA).all_at_least(axes, 0)?,
            arg!(strideA).all_at_least(axes, 1)?,
            arg!(dilationA).all_at_least(axes, 1)?,
        ];
        *arg!(convDesc).get_mut()? = miopenConvolutionDescriptor::from_lists(arg!(c_mode).read()?, lists);
        Ok(())
    })
}

/// Gives the number of spatial axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetConvolutionSpatialDim(
    convDesc: miopenConvolutionDescriptor_t,
    spatialDim: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(spatialDim).set(arg!(convDesc).get()?.windows.len() as c_int) })
}

/// Reads a 2-D descriptor. No pointer may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetConvolutionDescriptor(
    convDesc: miopenConvolutionDescriptor_t,
    c_mode: *mut miopenConvolutionMode_t,
    pad_h: *mut c_int,
    pad_w: *mut c_int,
    stride_h: *mut c_int,
    stride_w: *mut c_int,
    dilation_h: *mut c_int,
    dilation_w: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, mode) = (arg!(convDesc).get()?, arg!(c_mode).output()?);
        descriptor.has_axes(2)?;
        let outputs = [arg!(pad_h), arg!(pad_w), arg!(stride_h), arg!(stride_w), arg!(dilation_h), arg!(dilation_w)];
        set_each(outputs, descriptor.lists(2).concat()).map(|()| mode.set(descriptor.mode()))
    })
}

/// Reads the first `requestedSpatialDim` axes of a descriptor. `spatialDim` and `c_mode` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetConvolutionNdDescriptor(
    convDesc: miopenConvolutionDescriptor_t,
    requestedSpatialDim: c_int,
    spatialDim: *mut c_int,
    padA: *mut c_int,
    strideA: *mut c_int,
    dilationA: *mut c_int,
    c_mode: *mut miopenConvolutionMode_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, wanted) = (arg!(convDesc).get()?, arg!(requestedSpatialDim).at_least(0)? as usize);
        let axes = descriptor.windows.len();
        require!(wanted <= axes, "requestedSpatialDim is {wanted}, but convDesc has {axes} spatial axes")?;
        if wanted > 0 {
            let outputs = [arg!(padA).output()?, arg!(strideA).output()?, arg!(dilationA).output()?];
            outputs.into_iter().zip(descriptor.lists(wanted)).for_each(|(output, list)| output.set_all(list));
        }
        arg!(spatialDim).set_if_given(axes as c_int);
        arg!(c_mode).set_if_given(descriptor.mode());
        Ok(())
    })
}

/// Splits the channels into groups that do not mix. Call it after initialising the descriptor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetConvolutionGroupCount(
    convDesc: miopenConvolutionDescriptor_t,
    groupCount: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(convDesc).get_mut()?.groups = arg!(groupCount).at_least(1)?;
        Ok(())
    })
}

/// Lengthens the output of a transposed 2-D convolution at its far ends, by less than the stride.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetTransposeConvOutputPadding(
    convDesc: miopenConvolutionDescriptor_t,
    adj_h: c_int,
    adj_w: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let descriptor = arg!(convDesc).get_mut()?;
        descriptor.has_axes(2)?;
        all_at_least("adj_h, adj_w", &[adj_h, adj_w], 0).map(|pads| descriptor.output_pads = pads)
    })
}

/// Sets the output padding of each of the descriptor's `spatialDim` axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetTransposeConvNdOutputPadding(
    convDesc: miopenConvolutionDescriptor_t,
    spatialDim: c_int,
    adjA: *const c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, axes) = (arg!(convDesc).get_mut()?, arg!(spatialDim).at_least(0)? as usize);
        descriptor.has_axes(axes)?;
        arg!(adjA).all_at_least(axes, 0).map(|pads| descriptor.output_pads = pads)
    })
}

/// Sets an attribute to one of the values that it takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetConvolutionAttribute(
    convDesc: miopenConvolutionDescriptor_t,
    attr: MaybeUninit<miopenConvolutionAttrib_t>,
    value: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let attribute = arg!(attr).read()?;
        let allowed = [-1..=1, 0..=1][attribute as usize].clone();
        require!(allowed.contains(&value), "value is {value}, but {attribute:?} takes {allowed:?}")?;
        arg!(convDesc).get_mut().map(|descriptor| descriptor.attributes[attribute as usize] = value)
    })
}

/// Reads an attribute.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetConvolutionAttribute(
    convDesc: miopenConvolutionDescriptor_t,
    attr: MaybeUninit<miopenConvolutionAttrib_t>,
    value: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(value).set(arg!(convDesc).get()?.attributes[arg!(attr).read()? as usize]) })
}

/// Gives the lengths of a 2-D convolution's y. Along each axis, with a window of `dilation * (taps - 1) + 1`, it is
/// `(x + 2 * pad - window) / stride + 1`; if transposed, `stride * (x - 1) + window - 2 * pad + adj`; and at least 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetConvolutionForwardOutputDim(
    convDesc: miopenConvolutionDescriptor_t,
    inputTensorDesc: miopenTensorDescriptor_t,
    filterDesc: miopenTensorDescriptor_t,
    n: *mut c_int,
    c: *mut c_int,
    h: *mut c_int,
    w: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let descriptor = arg!(convDesc).get()?;
        descriptor.has_axes(2)?;
        let lengths = descriptor.output_dims(arg!(inputTensorDesc).descriptor()?, arg!(filterDesc).descriptor()?)?;
        set_each([arg!(n), arg!(c), arg!(h), arg!(w)], lengths)
    })
}

/// Gives the rank and the lengths of y, in 2-D or 3-D.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetConvolutionNdForwardOutputDim(
    convDesc: miopenConvolutionDescriptor_t,
    inputTensorDesc: miopenTensorDescriptor_t,
    filterDesc: miopenTensorDescriptor_t,
    nDim: *mut c_int,
    outputTensorDimA: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, output) = (arg!(convDesc).get()?, arg!(outputTensorDimA).output()?);
        let lengths = descriptor.output_dims(arg!(inputTensorDesc).descriptor()?, arg!(filterDesc).descriptor()?)?;
        arg!(nDim).set(lengths.len() as c_int).map(|()| output.set_all(lengths))
    })
}

/// Frees a descriptor. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyConvolutionDescriptor(convDesc: miopenConvolutionDescriptor_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(convDesc).destroy() })
}
