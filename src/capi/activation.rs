//! Activation functions.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use bytemuck::CheckedBitPattern;

use super::argument::{blend, buffers, set_each};
use super::{guard, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::activation::{Activation, Function};
use crate::runtime::Call;

versioned!(
    miopenCreateActivationDescriptor,
    miopenSetActivationDescriptor,
    miopenGetActivationDescriptor,
    miopenActivationForward,
    miopenActivationBackward,
    miopenDestroyActivationDescriptor,
);

/// An activation function. a, b and g are the descriptor's activAlpha, activBeta and activGamma.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenActivationMode_t {
    /// x
    miopenActivationPASTHRU = 0,
    /// 1 / (1 + exp(-x))
    miopenActivationLOGISTIC = 1,
    /// b * tanh(a * x)
    miopenActivationTANH = 2,
    /// max(0, x). NaN stays NaN.
    miopenActivationRELU = 3,
    /// log(1 + exp(x))
    miopenActivationSOFTRELU = 4,
    /// abs(x)
    miopenActivationABS = 5,
    /// (a + b * x)^g, or 0 where the base is at most 1e-6 (1e-4 for half).
    miopenActivationPOWER = 6,
    /// min(a, max(0, x)). NaN becomes 0.
    miopenActivationCLIPPEDRELU = 7,
    /// x if x > 0, else a * x
    miopenActivationLEAKYRELU = 8,
    /// x if x > 0, else a * (exp(x) - 1)
    miopenActivationELU = 9,
}

impl From<miopenActivationMode_t> for Function {
    fn from(mode: miopenActivationMode_t) -> Self {
        Self::ALL[mode as usize]
    }
}

#[derive(Debug)]
pub struct miopenActivationDescriptor {
    pub(super) mode: miopenActivationMode_t,
    pub(super) parameters: [f64; 3],
}

/// An activation function with its three parameters.
pub type miopenActivationDescriptor_t = *mut miopenActivationDescriptor;

impl miopenActivationDescriptor {
    fn scalars(&self, [alpha, beta]: [f64; 2]) -> [f64; 5] {
        let [a, b, g] = self.parameters;
        [alpha, beta, a, b, g]
    }
}

/// Creates a descriptor that passes x through.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateActivationDescriptor(
    activDesc: *mut miopenActivationDescriptor_t,
) -> miopenStatus_t {
    let mode = miopenActivationMode_t::miopenActivationPASTHRU;
    guard(|| unsafe { arg!(activDesc).create(miopenActivationDescriptor { mode, parameters: [0.0; 3] }) })
}

/// Chooses the function and its parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetActivationDescriptor(
    activDesc: miopenActivationDescriptor_t,
    mode: MaybeUninit<miopenActivationMode_t>,
    activAlpha: f64,
    activBeta: f64,
    activGamma: f64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let parameters = [activAlpha, activBeta, activGamma];
        *arg!(activDesc).get_mut()? = miopenActivationDescriptor { mode: arg!(mode).read()?, parameters };
        Ok(())
    })
}

/// Reads a descriptor. No pointer may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetActivationDescriptor(
    activDesc: miopenActivationDescriptor_t,
    mode: *mut miopenActivationMode_t,
    activAlpha: *mut f64,
    activBeta: *mut f64,
    activGamma: *mut f64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, mode) = (arg!(activDesc).get()?, arg!(mode).output()?);
        set_each([arg!(activAlpha), arg!(activBeta), arg!(activGamma)], descriptor.parameters)?;
        mode.set(descriptor.mode);
        Ok(())
    })
}

/// y = alpha * f(x) + beta * y. x may be y. Packed tensors need only have equally many elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenActivationForward(
    handle: miopenHandle_t,
    activDesc: miopenActivationDescriptor_t,
    alpha: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    beta: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let descriptor = arg!(activDesc).get()?;
        let problem = Activation::forward(descriptor.mode.into(), arg!(xDesc).tensor()?, arg!(yDesc).tensor()?)?;
        let memories = buffers([x, y, ptr::null(), ptr::null()]);
        arg!(handle).get()?.run(&problem, Call::new(&memories, &descriptor.scalars(blend(alpha, beta))))
    })
}

/// dx = alpha * dy * f'(x) + beta * dx. dy may be dx. LOGISTIC and TANH read y, POWER and ELU read x and y, PASTHRU
/// reads neither and the others read x. A buffer that is not read may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenActivationBackward(
    handle: miopenHandle_t,
    activDesc: miopenActivationDescriptor_t,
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
) -> miopenStatus_t {
    guard(|| unsafe {
        let descriptor = arg!(activDesc).get()?;
        let tensors = [arg!(xDesc).tensor()?, arg!(yDesc).tensor()?, arg!(dyDesc).tensor()?, arg!(dxDesc).tensor()?];
        let problem = Activation::backward(descriptor.mode.into(), tensors)?;
        arg!(handle).get()?.run(&problem, Call::new(&buffers([x, y, dy, dx]), &descriptor.scalars(blend(alpha, beta))))
    })
}

/// Frees a descriptor. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyActivationDescriptor(activDesc: miopenActivationDescriptor_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(activDesc).destroy() })
}
