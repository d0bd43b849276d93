//! Batch normalisation.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null;

use bytemuck::CheckedBitPattern;

use super::argument::{blend, buffers};
use super::{
    guard, miopenDataType_t, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor, miopenTensorDescriptor_t,
};
use crate::batch_norm::{BatchNorm, Mode, Pass, Scalars};
use crate::error::Result;
use crate::runtime::Call;

versioned!(
    miopenDeriveBNTensorDescriptor,
    miopenBatchNormalizationForwardTraining,
    miopenBatchNormalizationForwardInference,
    miopenBatchNormalizationBackward,
);

/// Which elements share a scale, a bias and statistics: those at one position of one channel, or all of a channel.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenBatchNormMode_t {
    miopenBNPerActivation = 0,
    miopenBNSpatial = 1,
}

impl From<miopenBatchNormMode_t> for Mode {
    fn from(mode: miopenBatchNormMode_t) -> Self {
        [Self::PerActivation, Self::Spatial][mode as usize]
    }
}

/// Half a pair counts as none.
pub(super) fn are_given(first: *const c_void, second: *const c_void) -> bool {
    !first.is_null() && !second.is_null()
}

unsafe fn forward(
    pass: Pass,
    bn_mode: MaybeUninit<miopenBatchNormMode_t>,
    [xDesc, yDesc, bnScaleBiasMeanVarDesc]: [miopenTensorDescriptor_t; 3],
) -> Result<BatchNorm> {
    unsafe {
        let (x, y, parameters) = (arg!(xDesc).tensor()?, arg!(yDesc).tensor()?, arg!(bnScaleBiasMeanVarDesc).tensor()?);
        BatchNorm::new(pass, arg!(bn_mode).read()?.into(), x, y, parameters)
    }
}

/// Describes the scale, bias and statistics for x. They are float whatever the type of x.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDeriveBNTensorDescriptor(
    derivedBnDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    bn_mode: MaybeUninit<miopenBatchNormMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        let parameters = Mode::from(arg!(bn_mode).read()?).parameters(arg!(xDesc).tensor()?)?;
        let derived = miopenTensorDescriptor::strided(miopenDataType_t::miopenFloat, parameters.lengths(), None)?;
        arg!(derivedBnDesc).get_mut().map(|descriptor| *descriptor = derived)
    })
}

/// y = alpha * (bnScale * (x - mean) / sqrt(variance + epsilon) + bnBias) + beta * y, with the batch's mean and biased
/// variance. x may be y. The running pair moves by `expAvgFactor` towards the mean and the unbiased variance. The
/// saved pair receives the mean and 1 / sqrt(variance + epsilon). A pair with a null in it is skipped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenBatchNormalizationForwardTraining(
    handle: miopenHandle_t,
    bn_mode: MaybeUninit<miopenBatchNormMode_t>,
    alpha: *mut c_void,
    beta: *mut c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    bnScaleBiasMeanVarDesc: miopenTensorDescriptor_t,
    bnScale: *mut c_void,
    bnBias: *mut c_void,
    expAvgFactor: f64,
    resultRunningMean: *mut c_void,
    resultRunningVariance: *mut c_void,
    epsilon: f64,
    resultSaveMean: *mut c_void,
    resultSaveInvVariance: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (mean, variance) = (resultRunningMean, resultRunningVariance);
        let (running, saved) = (are_given(mean, variance), are_given(resultSaveMean, resultSaveInvVariance));
        let problem = forward(Pass::Training { running, saved }, bn_mode, [xDesc, yDesc, bnScaleBiasMeanVarDesc])?;
        let memories = buffers([x, y, bnScale, bnBias, mean, variance, resultSaveMean, resultSaveInvVariance]);
        let scalars = Scalars { blend: blend(alpha, beta), epsilon, factor: expAvgFactor, ..Scalars::default() };
        arg!(handle).get()?.run(&problem, Call::new(&memories, &scalars.list()))
    })
}

/// Normalises as in training, but with the estimates. If either is null, the batch's own statistics are used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenBatchNormalizationForwardInference(
    handle: miopenHandle_t,
    bn_mode: MaybeUninit<miopenBatchNormMode_t>,
    alpha: *mut c_void,
    beta: *mut c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    bnScaleBiasMeanVarDesc: miopenTensorDescriptor_t,
    bnScale: *mut c_void,
    bnBias: *mut c_void,
    estimatedMean: *mut c_void,
    estimatedVariance: *mut c_void,
    epsilon: f64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let measured = Pass::Training { running: false, saved: false };
        let pass = if are_given(estimatedMean, estimatedVariance) { Pass::Inference } else { measured };
        let problem = forward(pass, bn_mode, [xDesc, yDesc, bnScaleBiasMeanVarDesc])?;
        let memories = buffers([x, y, bnScale, bnBias, estimatedMean, estimatedVariance]);
        let scalars = Scalars { blend: blend(alpha, beta), epsilon, ..Scalars::default() };
        arg!(handle).get()?.run(&problem, Call::new(&memories, &scalars.list()))
    })
}

/// The gradients of x, blended by the first alpha and beta, and of the scale and bias, blended by the second pair.
/// dy may be dx. If either saved value is null, both are computed again with `epsilon`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenBatchNormalizationBackward(
    handle: miopenHandle_t,
    bn_mode: MaybeUninit<miopenBatchNormMode_t>,
    alphaDataDiff: *const c_void,
    betaDataDiff: *const c_void,
    alphaParamDiff: *const c_void,
    betaParamDiff: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    dxDesc: miopenTensorDescriptor_t,
    dx: *mut c_void,
    bnScaleBiasDiffDesc: miopenTensorDescriptor_t,
    bnScale: *const c_void,
    resultBnScaleDiff: *mut c_void,
    resultBnBiasDiff: *mut c_void,
    epsilon: f64,
    savedMean: *const c_void,
    savedInvVariance: *const c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        let pass = Pass::Backward { dy: arg!(dyDesc).tensor()?.clone(), saved: are_given(savedMean, savedInvVariance) };
        let (input, parameters) = (arg!(xDesc).tensor()?, arg!(bnScaleBiasDiffDesc).tensor()?);
        let problem = BatchNorm::new(pass, arg!(bn_mode).read()?.into(), input, arg!(dxDesc).tensor()?, parameters)?;
        let (dscale, dbias) = (resultBnScaleDiff, resultBnBiasDiff);
        let memories =
            buffers([x, dx, bnScale, null(), null(), null(), savedMean, savedInvVariance, dy, dscale, dbias]);
        let (blend, parameter_blend) = (blend(alphaDataDiff, betaDataDiff), blend(alphaParamDiff, betaParamDiff));
        let scalars = Scalars { blend, parameter_blend, epsilon, ..Scalars::default() };
        arg!(handle).get()?.run(&problem, Call::new(&memories, &scalars.list()))
    })
}
