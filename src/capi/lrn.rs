//! Local response normalisation.

use std::ffi::{c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use bytemuck::CheckedBitPattern;

use super::argument::{blend, buffers, set_each};
use super::{guard, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::error::Result;
use crate::lrn::{Lrn, Window};
use crate::require;
use crate::runtime::Call;

versioned!(
    miopenCreateLRNDescriptor,
    miopenSetLRNDescriptor,
    miopenGetLRNDescriptor,
    miopenLRNGetWorkSpaceSize,
    miopenLRNForward,
    miopenLRNBackward,
    miopenDestroyLRNDescriptor,
);

/// The window: lrnN by lrnN cells of one channel, or lrnN channels at one position.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenLRNMode_t {
    miopenLRNWithinChannel = 0,
    miopenLRNCrossChannel = 1,
}

#[derive(Debug)]
pub struct miopenLRNDescriptor {
    mode: miopenLRNMode_t,
    size: c_uint,
    /// lrnAlpha, lrnBeta and lrnK.
    parameters: [f64; 3],
}

/// The window and constants of a local response normalisation.
pub type miopenLRNDescriptor_t = *mut miopenLRNDescriptor;

impl miopenLRNDescriptor {
    fn window(&self) -> Window {
        Window { across_channels: self.mode == miopenLRNMode_t::miopenLRNCrossChannel, size: self.size }
    }

    fn scalars(&self, [alpha, beta]: [f64; 2]) -> Result<[f64; 5]> {
        let [strength, exponent, k] = self.parameters;
        require!(k != 0.0, "lrnK is 0")?;
        Ok([alpha, beta, strength, exponent, k])
    }
}

/// Creates a descriptor, to be set before use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateLRNDescriptor(lrnDesc: *mut miopenLRNDescriptor_t) -> miopenStatus_t {
    let mode = miopenLRNMode_t::miopenLRNWithinChannel;
    guard(|| unsafe { arg!(lrnDesc).create(miopenLRNDescriptor { mode, size: 0, parameters: [0.0; 3] }) })
}

/// Describes y = x * s^-lrnBeta, where s = lrnK + lrnAlpha * (the mean of x^2 over the window). Cells outside the
/// tensor count as 0. An even window has one more cell after its centre than before it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetLRNDescriptor(
    lrnDesc: miopenLRNDescriptor_t,
    mode: MaybeUninit<miopenLRNMode_t>,
    lrnN: c_uint,
    lrnAlpha: f64,
    lrnBeta: f64,
    lrnK: f64,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(lrnN).at_least(1)?;
        let parameters = [lrnAlpha, lrnBeta, lrnK];
        *arg!(lrnDesc).get_mut()? = miopenLRNDescriptor { mode: arg!(mode).read()?, size: lrnN, parameters };
        Ok(())
    })
}

/// Reads a descriptor. No pointer may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetLRNDescriptor(
    lrnDesc: miopenLRNDescriptor_t,
    mode: *mut miopenLRNMode_t,
    lrnN: *mut c_uint,
    lrnAlpha: *mut f64,
    lrnBeta: *mut f64,
    lrnK: *mut f64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, mode, size) = (arg!(lrnDesc).get()?, arg!(mode).output()?, arg!(lrnN).output()?);
        set_each([arg!(lrnAlpha), arg!(lrnBeta), arg!(lrnK)], descriptor.parameters)?;
        mode.set(descriptor.mode);
        size.set(descriptor.size);
        Ok(())
    })
}

/// Gives the bytes in which the forward pass keeps s for the backward pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenLRNGetWorkSpaceSize(
    yDesc: miopenTensorDescriptor_t,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(workSpaceSize).set(Lrn::s_tensor(arg!(yDesc).tensor()?).bytes() as usize) })
}

/// y = alpha * lrn(x) + beta * y, for rank 4 and not in place. Only `do_backward` needs the workspace.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenLRNForward(
    handle: miopenHandle_t,
    lrnDesc: miopenLRNDescriptor_t,
    alpha: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    beta: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    do_backward: bool,
    workSpace: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let descriptor = arg!(lrnDesc).get()?;
        let problem = Lrn::forward(descriptor.window(), arg!(xDesc).tensor()?, arg!(yDesc).tensor()?, do_backward)?;
        let memories = buffers([x, y, workSpace, ptr::null(), ptr::null()]);
        arg!(handle).get()?.run(&problem, Call::new(&memories, &descriptor.scalars(blend(alpha, beta))?))
    })
}

/// dx = alpha * (the gradient of x) + beta * dx, from y and the workspace of the forward pass. dx may be x.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenLRNBackward(
    handle: miopenHandle_t,
    lrnDesc: miopenLRNDescriptor_t,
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
    workSpace: *const c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let descriptor = arg!(lrnDesc).get()?;
        let tensors = [arg!(xDesc).tensor()?, arg!(yDesc).tensor()?, arg!(dyDesc).tensor()?, arg!(dxDesc).tensor()?];
        let problem = Lrn::backward(descriptor.window(), tensors)?;
        let memories = buffers([x, y, workSpace, dy, dx]);
        arg!(handle).get()?.run(&problem, Call::new(&memories, &descriptor.scalars(blend(alpha, beta))?))
    })
}

/// Frees a descriptor. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyLRNDescriptor(lrnDesc: miopenLRNDescriptor_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(lrnDesc).destroy() })
}
