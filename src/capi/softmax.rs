//! Softmax.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;

use super::argument::{blend, buffers};
use super::{guard, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::error::Result;
use crate::runtime::Call;
use crate::softmax::{Form, Softmax};

versioned!(miopenSoftmaxForward, miopenSoftmaxBackward, miopenSoftmaxForward_V2, miopenSoftmaxBackward_V2);

/// Softmax or its logarithm. FAST is the same as ACCURATE here: none of them overflows.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenSoftmaxAlgorithm_t {
    MIOPEN_SOFTMAX_FAST = 0,
    MIOPEN_SOFTMAX_ACCURATE = 1,
    MIOPEN_SOFTMAX_LOG = 2,
}

/// What sums to 1: each whole image, or the channels at each position.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenSoftmaxMode_t {
    MIOPEN_SOFTMAX_MODE_INSTANCE = 0,
    MIOPEN_SOFTMAX_MODE_CHANNEL = 1,
}

/// cbindgen:ignore
const ACCURATE_CHANNEL: Form = Form { logarithm: false, per_position: true };

unsafe fn form(
    algorithm: MaybeUninit<miopenSoftmaxAlgorithm_t>,
    mode: MaybeUninit<miopenSoftmaxMode_t>,
) -> Result<Form> {
    let (algorithm, mode) = unsafe { (arg!(algorithm).read()?, arg!(mode).read()?) };
    Ok(Form {
        logarithm: algorithm == miopenSoftmaxAlgorithm_t::MIOPEN_SOFTMAX_LOG,
        per_position: mode == miopenSoftmaxMode_t::MIOPEN_SOFTMAX_MODE_CHANNEL,
    })
}

unsafe fn forward(form: Form, [xDesc, yDesc]: [miopenTensorDescriptor_t; 2]) -> Result<Softmax> {
    unsafe { Softmax::forward(form, arg!(xDesc).tensor()?, arg!(yDesc).tensor()?) }
}

unsafe fn backward(form: Form, [yDesc, dyDesc, dxDesc]: [miopenTensorDescriptor_t; 3]) -> Result<Softmax> {
    unsafe { Softmax::backward(form, [arg!(yDesc).tensor()?, arg!(dyDesc).tensor()?, arg!(dxDesc).tensor()?]) }
}

/// `miopenSoftmaxForward_V2` with ACCURATE and CHANNEL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSoftmaxForward(
    handle: miopenHandle_t,
    alpha: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    beta: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let problem = forward(ACCURATE_CHANNEL, [xDesc, yDesc])?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([x, y]), &blend(alpha, beta)))
    })
}

/// `miopenSoftmaxBackward_V2` with ACCURATE and CHANNEL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSoftmaxBackward(
    handle: miopenHandle_t,
    alpha: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *const c_void,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    beta: *const c_void,
    dxDesc: miopenTensorDescriptor_t,
    dx: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let problem = backward(ACCURATE_CHANNEL, [yDesc, dyDesc, dxDesc])?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([y, dy, dx]), &blend(alpha, beta)))
    })
}

/// y = alpha * softmax(x) + beta * y, for any rank from 2. x may be y.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSoftmaxForward_V2(
    handle: miopenHandle_t,
    alpha: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    beta: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    algorithm: MaybeUninit<miopenSoftmaxAlgorithm_t>,
    mode: MaybeUninit<miopenSoftmaxMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        let problem = forward(form(algorithm, mode)?, [xDesc, yDesc])?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([x, y]), &blend(alpha, beta)))
    })
}

/// dx = alpha * (the gradient of x) + beta * dx, from the forward result y. dy may be dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSoftmaxBackward_V2(
    handle: miopenHandle_t,
    alpha: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *const c_void,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    beta: *const c_void,
    dxDesc: miopenTensorDescriptor_t,
    dx: *mut c_void,
    algorithm: MaybeUninit<miopenSoftmaxAlgorithm_t>,
    mode: MaybeUninit<miopenSoftmaxMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        let problem = backward(form(algorithm, mode)?, [yDesc, dyDesc, dxDesc])?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([y, dy, dx]), &blend(alpha, beta)))
    })
}
