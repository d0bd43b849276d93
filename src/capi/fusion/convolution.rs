//! A convolution with its residual, bias and activation in one call.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::capi::argument::{buffer, buffers};
use crate::capi::{
    guard, miopenActivationDescriptor_t, miopenConvFwdAlgorithm_t, miopenConvolutionDescriptor_t, miopenHandle_t,
    miopenStatus_t, miopenTensorDescriptor_t,
};
use crate::conv::Direction;
use crate::fusion::{Fusion, Scalars, Stage};
use crate::runtime::Call;
use crate::tensor::DataType;

versioned!(miopenConvolutionBiasActivationForward);

/// y = activation(alpha1 * conv(x, w) + alpha2 * z + bias). Null alphas mean 1. z or the bias may be null, and then
/// its descriptor is not read. z may be y. The workspace is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBiasActivationForward(
    handle: miopenHandle_t,
    alpha1: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    wDesc: miopenTensorDescriptor_t,
    w: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    algo: MaybeUninit<miopenConvFwdAlgorithm_t>,
    workspace: *mut c_void,
    workspaceSizeInBytes: usize,
    alpha2: *const c_void,
    zDesc: miopenTensorDescriptor_t,
    z: *const c_void,
    biasDesc: miopenTensorDescriptor_t,
    bias: *const c_void,
    activationDesc: miopenActivationDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(algo).read()?;
        let [input, filter, output] = [arg!(xDesc).tensor()?, arg!(wDesc).tensor()?, arg!(yDesc).tensor()?];
        let convolution = arg!(convDesc).get()?.convolution(Direction::Forward, [input, filter, output])?;
        let activation = arg!(activationDesc).get()?;
        let [input_alpha, z_alpha] = [arg!(alpha1), arg!(alpha2)].map(|it| it.scalar(DataType::F32).unwrap_or(1.0));
        // With a weight of 0, z may hold anything.
        let has_z = !z.is_null() && z_alpha != 0.0;
        let stage = Stage {
            z: has_z.then(|| arg!(zDesc).tensor().cloned()).transpose()?,
            bias: (!bias.is_null()).then(|| arg!(biasDesc).tensor().cloned()).transpose()?,
            norm: None,
            activation: Some(activation.mode.into()),
        };
        let problem = Fusion::new(Some(convolution), [input, output], stage)?.owning_y(!has_z || z != y);
        let scalars = Scalars { input_alpha, z_alpha, activation: activation.parameters, ..Scalars::NEUTRAL }.list();
        let memories = buffers([x, w, y, z, bias]);
        let call = Call::new(&memories, &scalars).with_workspace(buffer(workspace), workspaceSizeInBytes as u64);
        arg!(handle).get()?.run(&problem, call)
    })
}
