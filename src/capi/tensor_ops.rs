//! Arithmetic on whole tensors, and the bias of a convolution.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;

use super::argument::{Argument, blend, buffers};
use super::{guard, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::error::{Error, Result};
use crate::runtime::Call;
use crate::tensor::DataType;
use crate::tensor_ops::{Channels, Combine, Fill, Operator, Sum, Transform};

versioned!(
    miopenOpTensor,
    miopenSetTensor,
    miopenScaleTensor,
    miopenTransformTensor,
    miopenConvolutionForwardBias,
    miopenConvolutionBackwardBias,
);

/// How `miopenOpTensor` combines two elements. Min and Max prefer any number to NaN.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenTensorOp_t {
    miopenTensorOpAdd = 0,
    miopenTensorOpMul = 1,
    miopenTensorOpMin = 2,
    miopenTensorOpMax = 3,
}

unsafe fn channels(descriptor: Argument<miopenTensorDescriptor_t>) -> Result<Channels> {
    let descriptor = unsafe { descriptor.descriptor() }?;
    Ok(descriptor.blocked()?.map_or_else(|| Channels::Plain(descriptor.reported().clone()), Channels::Blocked))
}

/// C = tensorOp(alpha1 * A, alpha2 * B) + beta * C. Each length of B is that of C, or 1 to broadcast. A may be C.
/// If C is 1x1xW and B is 1xMxW, the M results are summed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenOpTensor(
    handle: miopenHandle_t,
    tensorOp: MaybeUninit<miopenTensorOp_t>,
    alpha1: *const c_void,
    aDesc: miopenTensorDescriptor_t,
    A: *const c_void,
    alpha2: *const c_void,
    bDesc: miopenTensorDescriptor_t,
    B: *const c_void,
    beta: *const c_void,
    cDesc: miopenTensorDescriptor_t,
    C: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let tensors = [arg!(aDesc).tensor()?, arg!(bDesc).tensor()?, arg!(cDesc).tensor()?];
        let problem = Combine::new(Operator::ALL[arg!(tensorOp).read()? as usize], tensors)?;
        let ([alpha1, beta], alpha2) = (blend(alpha1, beta), arg!(alpha2).scalar(DataType::F32).unwrap_or(1.0));
        arg!(handle).get()?.run(&problem, Call::new(&buffers([A, B, C]), &[1.0, beta, alpha1, alpha2]))
    })
}

/// Sets every element of y to alpha, which has the type of y's elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetTensor(
    handle: miopenHandle_t,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    alpha: *const c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let elements = channels(arg!(yDesc))?;
        let value = arg!(alpha).scalar(elements.tensor().data_type());
        let value = value.ok_or_else(|| Error::BadParm("alpha is null".into()))?;
        arg!(handle).get()?.run(&Fill::new(elements.tensor())?, Call::new(&buffers([y]), &[value, 0.0]))
    })
}

/// Multiplies y by alpha, which has the type of y's elements. Alpha 0 gives zeros whatever y held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenScaleTensor(
    handle: miopenHandle_t,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    alpha: *const c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let elements = channels(arg!(yDesc))?;
        let factor = arg!(alpha).scalar(elements.tensor().data_type()).unwrap_or(1.0);
        arg!(handle).get()?.run(&Fill::new(elements.tensor())?, Call::new(&buffers([y]), &[0.0, factor]))
    })
}

/// y = alpha * x + beta * y between any two layouts, those with channels in blocks included. int8 channels may also
/// be padded with zeros to a multiple of 4, or trimmed back. Alpha and beta have the type of the elements, but are
/// floats where x or y is plain int8 of rank 3 or more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenTransformTensor(
    handle: miopenHandle_t,
    alpha: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    beta: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let problem = Transform::regrouping(channels(arg!(xDesc))?, channels(arg!(yDesc))?)?;
        let is_plain_int8 =
            |side: &Channels| matches!(side, Channels::Plain(it) if it.data_type() == DataType::I8 && it.rank() >= 3);
        let sides = problem.channels();
        let scalar_type =
            if sides.into_iter().any(is_plain_int8) { DataType::F32 } else { sides[0].tensor().data_type() };
        let scalars = [arg!(alpha).scalar(scalar_type).unwrap_or(1.0), arg!(beta).scalar(scalar_type).unwrap_or(0.0)];
        arg!(handle).get()?.run(&problem, Call::new(&buffers([x, y]), &scalars))
    })
}

/// y = alpha * (y + b) + beta * y, where b broadcasts as in `miopenOpTensor`. Pass 1 and 0 to add a bias.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionForwardBias(
    handle: miopenHandle_t,
    alpha: *const c_void,
    bDesc: miopenTensorDescriptor_t,
    b: *const c_void,
    beta: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (output, [alpha, beta]) = (arg!(yDesc).tensor()?, blend(alpha, beta));
        let problem = Combine::new(Operator::Add, [output, arg!(bDesc).tensor()?, output])?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([y, b, y]), &[alpha, beta, 1.0, 1.0]))
    })
}

/// db = alpha * (the sum of dy for each channel) + beta * db.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardBias(
    handle: miopenHandle_t,
    alpha: *const c_void,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    beta: *const c_void,
    dbDesc: miopenTensorDescriptor_t,
    db: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let problem = Sum::bias_gradient(arg!(dyDesc).tensor()?, arg!(dbDesc).tensor()?)?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([dy, db]), &blend(alpha, beta)))
    })
}
