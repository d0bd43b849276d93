//! Pooling.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;

use super::argument::{Argument, as_ints, blend, buffers, set_each};
use super::{guard, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::error::Result;
use crate::pooling::{Direction, IndexMode, Indices, Mode, Pooling, Window};
use crate::require;
use crate::runtime::Call;
use crate::tensor::{DataType, Tensor};

versioned!(
    miopenCreatePoolingDescriptor,
    miopenSet2dPoolingDescriptor,
    miopenGet2dPoolingDescriptor,
    miopenSetNdPoolingDescriptor,
    miopenGetNdPoolingDescriptor,
    miopenSetPoolingIndexType,
    miopenGetPoolingIndexType,
    miopenSetPoolingWorkSpaceIndexMode,
    miopenGetPoolingWorkSpaceIndexMode,
    miopenGetPoolingForwardOutputDim,
    miopenGetPoolingNdForwardOutputDim,
    miopenPoolingGetWorkSpaceSize,
    miopenPoolingGetWorkSpaceSizeV2,
    miopenPoolingForward,
    miopenPoolingBackward,
    miopenDestroyPoolingDescriptor,
);

/// What a window gives.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenPoolingMode_t {
    /// Its first maximum in d, h, w order. NaN loses to any number, and padding takes no part.
    miopenPoolingMax = 0,
    /// The mean of its cells inside the image.
    miopenPoolingAverage = 1,
    /// The sum of those cells, over the volume of the whole window.
    miopenPoolingAverageInclusive = 2,
}

/// The type in which the workspace holds the place of each maximum.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenIndexType_t {
    miopenIndexUint8 = 0,
    miopenIndexUint16 = 1,
    miopenIndexUint32 = 2,
    miopenIndexUint64 = 3,
}

/// What an index counts, in d, h, w order. The index type must be able to hold the number of those cells.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenPoolingWorkspaceIndexMode_t {
    /// The cells of the window, padding included.
    miopenPoolingWorkspaceIndexMask = 0,
    /// The cells of one channel of x.
    miopenPoolingWorkspaceIndexImage = 1,
}

#[derive(Debug)]
pub struct miopenPoolingDescriptor {
    mode: miopenPoolingMode_t,
    /// One for each spatial axis, and none until the descriptor is set.
    windows: Vec<Window>,
    index_type: miopenIndexType_t,
    index_mode: miopenPoolingWorkspaceIndexMode_t,
}

/// The mode, window and indices of a pooling.
pub type miopenPoolingDescriptor_t = *mut miopenPoolingDescriptor;

impl miopenPoolingDescriptor {
    fn new(mode: miopenPoolingMode_t, windows: Vec<Window>) -> Self {
        use miopenPoolingWorkspaceIndexMode_t::*;
        let index_mode =
            if windows.len() == 3 { miopenPoolingWorkspaceIndexImage } else { miopenPoolingWorkspaceIndexMask };
        Self { mode, windows, index_type: miopenIndexType_t::miopenIndexUint8, index_mode }
    }

    fn mode(&self) -> Mode {
        [Mode::Max, Mode::Average, Mode::AverageInclusive][self.mode as usize]
    }

    fn index_type(&self) -> DataType {
        Indices::TYPES[self.index_type as usize]
    }

    fn indices(&self, y: &Tensor) -> Result<Indices> {
        Indices::new([IndexMode::Mask, IndexMode::Image][self.index_mode as usize], self.index_type(), y)
    }

    /// The sizes, the pads and the strides. They were set as ints.
    fn listed(&self) -> [Vec<c_int>; 3] {
        let list = |field: fn(&Window) -> u64| self.windows.iter().map(|window| field(window) as c_int).collect();
        [list(|window| window.size), list(|window| window.pad), list(|window| window.stride)]
    }

    fn output_lengths(&self, x: &Tensor, rank: c_int) -> Result<Vec<c_int>> {
        let (axes, x_rank) = (self.windows.len(), x.rank());
        require!(x_rank == axes + 2, "tensorDesc has rank {x_rank}, but a {axes}-D pooling needs {}", axes + 2)?;
        require!(rank == x_rank as c_int, "{rank} lengths are asked for, but the output has {x_rank}")?;
        let spatial = self.windows.iter().zip(&x.lengths()[2..]).map(|(window, &input)| window.output_length(input));
        as_ints("the output's lengths", &Vec::from_iter(x.lengths()[..2].iter().copied().chain(spatial)))
    }
}

impl Argument<miopenPoolingDescriptor_t> {
    /// A descriptor that has been set.
    unsafe fn pooling<'a>(self) -> Result<&'a miopenPoolingDescriptor> {
        let descriptor = unsafe { self.get() }?;
        require!(!descriptor.windows.is_empty(), "{} has not been set", self.name).map(|()| descriptor)
    }
}

/// Creates a descriptor, to be set before use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreatePoolingDescriptor(poolDesc: *mut miopenPoolingDescriptor_t) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(poolDesc).create(miopenPoolingDescriptor::new(miopenPoolingMode_t::miopenPoolingMax, Vec::new()))
    })
}

/// Describes a 2-D pooling. It resets the indices to uint8 in Mask mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSet2dPoolingDescriptor(
    poolDesc: miopenPoolingDescriptor_t,
    mode: MaybeUninit<miopenPoolingMode_t>,
    windowHeight: c_int,
    windowWidth: c_int,
    pad_h: c_int,
    pad_w: c_int,
    stride_h: c_int,
    stride_w: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let window = |size: Argument<c_int>, pad: Argument<c_int>, stride: Argument<c_int>| -> Result<Window> {
            Ok(Window { size: size.at_least(1)?, pad: pad.at_least(0)?, stride: stride.at_least(1)? })
        };
        let height = window(arg!(windowHeight), arg!(pad_h), arg!(stride_h))?;
        let width = window(arg!(windowWidth), arg!(pad_w), arg!(stride_w))?;
        *arg!(poolDesc).get_mut()? = miopenPoolingDescriptor::new(arg!(mode).read()?, vec![height, width]);
        Ok(())
    })
}

/// Reads a 2-D descriptor. No pointer may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGet2dPoolingDescriptor(
    poolDesc: miopenPoolingDescriptor_t,
    mode: *mut miopenPoolingMode_t,
    windowHeight: *mut c_int,
    windowWidth: *mut c_int,
    pad_h: *mut c_int,
    pad_w: *mut c_int,
    stride_h: *mut c_int,
    stride_w: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, mode) = (arg!(poolDesc).pooling()?, arg!(mode).output()?);
        require!(descriptor.windows.len() == 2, "poolDesc is {}-D, not 2-D", descriptor.windows.len())?;
        let outputs = [arg!(windowHeight), arg!(windowWidth), arg!(pad_h), arg!(pad_w), arg!(stride_h), arg!(stride_w)];
        set_each(outputs, descriptor.listed().concat()).map(|()| mode.set(descriptor.mode))
    })
}

/// Describes a pooling of 2 or 3 spatial axes. It resets the indices to uint8, in Mask mode for 2 and Image mode for 3.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetNdPoolingDescriptor(
    poolDesc: miopenPoolingDescriptor_t,
    mode: MaybeUninit<miopenPoolingMode_t>,
    nbDims: c_int,
    windowDimA: *const c_int,
    padA: *const c_int,
    stridesA: *const c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        require!(matches!(nbDims, 2 | 3), "nbDims is {nbDims}, but must be 2 or 3")?;
        let axes = nbDims as usize;
        let (sizes, pads) = (arg!(windowDimA).all_at_least(axes, 1)?, arg!(padA).all_at_least(axes, 0)?);
        let strides = arg!(stridesA).all_at_least(axes, 1)?;
        let windows = (0..axes).map(|axis| Window { size: sizes[axis], pad: pads[axis], stride: strides[axis] });
        *arg!(poolDesc).get_mut()? = miopenPoolingDescriptor::new(arg!(mode).read()?, windows.collect());
        Ok(())
    })
}

/// Reads a descriptor, skipping null pointers. Each array receives at most `nbDimsRequested` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetNdPoolingDescriptor(
    poolDesc: miopenPoolingDescriptor_t,
    nbDimsRequested: c_int,
    mode: *mut miopenPoolingMode_t,
    nbDims: *mut c_int,
    windowDimA: *mut c_int,
    padA: *mut c_int,
    stridesA: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, requested) = (arg!(poolDesc).get()?, arg!(nbDimsRequested).at_least(0)?);
        arg!(mode).set_if_given(descriptor.mode);
        arg!(nbDims).set_if_given(descriptor.windows.len() as c_int);
        for (array, values) in [arg!(windowDimA), arg!(padA), arg!(stridesA)].into_iter().zip(descriptor.listed()) {
            array.set_all_if_given(values.into_iter().take(requested as usize));
        }
        Ok(())
    })
}

/// Sets the type of the indices. Call it after setting the window, which resets the type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetPoolingIndexType(
    poolDesc: miopenPoolingDescriptor_t,
    index_type: MaybeUninit<miopenIndexType_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(poolDesc).get_mut()?.index_type = arg!(index_type).read()?;
        Ok(())
    })
}

/// Gives the type of the indices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetPoolingIndexType(
    poolDesc: miopenPoolingDescriptor_t,
    index_type: *mut miopenIndexType_t,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(index_type).set(arg!(poolDesc).get()?.index_type) })
}

/// Sets what the indices count. Call it after setting the window, which resets the mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetPoolingWorkSpaceIndexMode(
    poolDesc: miopenPoolingDescriptor_t,
    workspace_index: MaybeUninit<miopenPoolingWorkspaceIndexMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(poolDesc).get_mut()?.index_mode = arg!(workspace_index).read()?;
        Ok(())
    })
}

/// Gives what the indices count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetPoolingWorkSpaceIndexMode(
    poolDesc: miopenPoolingDescriptor_t,
    workspace_index: *mut miopenPoolingWorkspaceIndexMode_t,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(workspace_index).set(arg!(poolDesc).get()?.index_mode) })
}

/// Gives the usual lengths of y for a 2-D pooling: (in + 2 * pad - window) / stride + 1, rounded down, and at least 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetPoolingForwardOutputDim(
    poolDesc: miopenPoolingDescriptor_t,
    tensorDesc: miopenTensorDescriptor_t,
    n: *mut c_int,
    c: *mut c_int,
    h: *mut c_int,
    w: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let lengths = arg!(poolDesc).pooling()?.output_lengths(arg!(tensorDesc).tensor()?, 4)?;
        set_each([arg!(n), arg!(c), arg!(h), arg!(w)], lengths)
    })
}

/// Gives the usual lengths of y. `dims` is the rank of x.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetPoolingNdForwardOutputDim(
    poolDesc: miopenPoolingDescriptor_t,
    tensorDesc: miopenTensorDescriptor_t,
    dims: c_int,
    tensorDimArr: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        let lengths = arg!(poolDesc).pooling()?.output_lengths(arg!(tensorDesc).tensor()?, dims)?;
        arg!(tensorDimArr).output().map(|output| output.set_all(lengths))
    })
}

/// Gives the bytes of uint8 indices. Wider ones need `miopenPoolingGetWorkSpaceSizeV2`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenPoolingGetWorkSpaceSize(
    yDesc: miopenTensorDescriptor_t,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(workSpaceSize).set(arg!(yDesc).tensor()?.elements() as usize) })
}

/// Gives the bytes in which the forward pass keeps one index for each element of y. Averages need none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenPoolingGetWorkSpaceSizeV2(
    poolDesc: miopenPoolingDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, y) = (arg!(poolDesc).get()?, arg!(yDesc).tensor()?);
        let index_bytes = if descriptor.mode() == Mode::Max { descriptor.index_type().size() } else { 0 };
        arg!(workSpaceSize).set((y.elements() * index_bytes) as usize)
    })
}

/// y = alpha * pool(x) + beta * y. The lengths of y are taken as given, so a longer y gives ceil mode.
/// Only a maximum with `do_backward` uses the workspace: it stores the indices there, packed in the order of y's axes.
/// The workspace's real size is checked, and `workSpaceSize` is not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenPoolingForward(
    handle: miopenHandle_t,
    poolDesc: miopenPoolingDescriptor_t,
    alpha: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    beta: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    do_backward: bool,
    workSpace: *mut c_void,
    workSpaceSize: usize,
) -> miopenStatus_t {
    // Programs written for upstream pass 0 here beside a real workspace.
    let _ = workSpaceSize;
    guard(|| unsafe {
        let (descriptor, tensors) = (arg!(poolDesc).pooling()?, [arg!(xDesc).tensor()?, arg!(yDesc).tensor()?]);
        let indices = do_backward.then(|| descriptor.indices(tensors[Pooling::Y])).transpose()?;
        let problem = Pooling::new(Direction::Forward, descriptor.mode(), tensors, &descriptor.windows, indices)?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([x, y, workSpace]), &blend(alpha, beta)))
    })
}

/// dx = alpha * (the gradient of x) + beta * dx. A maximum needs the workspace of the forward pass.
/// The buffers x and y are not read and may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenPoolingBackward(
    handle: miopenHandle_t,
    poolDesc: miopenPoolingDescriptor_t,
    alpha: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *const c_void,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    beta: *const c_void,
    dxDesc: miopenTensorDescriptor_t,
    dx: *mut c_void,
    workSpace: *mut c_void,
) -> miopenStatus_t {
    let _ = (x, y);
    guard(|| unsafe {
        let (descriptor, gradients) = (arg!(poolDesc).pooling()?, [arg!(dxDesc).tensor()?, arg!(dyDesc).tensor()?]);
        let tensors = [arg!(xDesc).tensor()?, arg!(yDesc).tensor()?];
        for (operand, name) in ["x", "y"].into_iter().enumerate() {
            let (own, gradient) = (tensors[operand].lengths(), gradients[operand].lengths());
            require!(own == gradient, "{name} has lengths {own:?}, but d{name} has {gradient:?}")?;
        }
        let indices = Some(descriptor.indices(tensors[Pooling::Y])?);
        let problem = Pooling::new(Direction::Backward, descriptor.mode(), gradients, &descriptor.windows, indices)?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([dx, dy, workSpace]), &blend(alpha, beta)))
    })
}

/// Frees a descriptor. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyPoolingDescriptor(poolDesc: miopenPoolingDescriptor_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(poolDesc).destroy() })
}
