//! The buffers and scalars of a plan's operators.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;

use super::operators::{Operator, miopenFusionOpDescriptor, miopenFusionOpDescriptor_t};
use crate::capi::argument::{Argument, blend};
use crate::capi::batch_norm::are_given;
use crate::capi::{guard, miopenStatus_t};
use crate::error::{Error, Result};
use crate::require;

versioned!(
    miopenCreateOperatorArgs,
    miopenDestroyOperatorArgs,
    miopenSetOpArgsConvForward,
    miopenSetOpArgsActivForward,
    miopenSetOpArgsActivBackward,
    miopenSetOpArgsBatchNormInference,
    miopenSetOpArgsBatchNormForward,
    miopenSetOpArgsBatchNormBackward,
    miopenSetOpArgsBiasForward,
);

/// One operator's arguments, in the order in which its setter takes them.
///
/// cbindgen:ignore
#[derive(Clone, Copy, Debug)]
pub(super) struct Given {
    pub blend: [f64; 2],
    pub memories: [*const c_void; 7],
    pub numbers: [f64; 3],
}

impl Given {
    /// What compiling assumes: no scaling, and every optional buffer there. These are never used as buffers.
    pub const USUAL: Self = Self { blend: [1.0, 0.0], memories: [ptr::dangling(); 7], numbers: [0.0; 3] };
}

#[derive(Debug, Default)]
pub struct miopenOperatorArgs {
    /// By the operator's index, so that plans of the same operators can share them.
    operators: BTreeMap<usize, (&'static str, Given)>,
}

/// The arguments of a plan's operators. They may be set before or after compiling, and changed between runs.
pub type miopenOperatorArgs_t = *mut miopenOperatorArgs;

impl miopenOperatorArgs {
    pub(super) fn given_to(&self, operator: &miopenFusionOpDescriptor) -> Result<Given> {
        let (index, name) = (operator.index, operator.operator.name());
        let found = self.operators.get(&index).filter(|(kind, _)| *kind == name).map(|&(_, given)| given);
        found.ok_or_else(|| Error::BadParm(format!("args lacks miopenSetOpArgs{name} for operator {index}")))
    }
}

unsafe fn set(
    args: miopenOperatorArgs_t,
    (operator, kind): (Argument<miopenFusionOpDescriptor_t>, &'static str),
    [alpha, beta]: [*const c_void; 2],
    memories: &[*const c_void],
    numbers: [f64; 3],
) -> Result<()> {
    let (args, found, blend) = unsafe { (arg!(args).get_mut()?, operator.get()?, blend(alpha, beta)) };
    require!(found.operator.name() == kind, "{} is a {} operator", operator.name, found.operator.name())?;
    let memories = std::array::from_fn(|index| memories.get(index).copied().unwrap_or(ptr::null()));
    args.operators.insert(found.index, (kind, Given { blend, memories, numbers }));
    Ok(())
}

/// Creates an empty set of arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateOperatorArgs(args: *mut miopenOperatorArgs_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(args).create(miopenOperatorArgs::default()) })
}

/// Frees a set of arguments. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyOperatorArgs(args: miopenOperatorArgs_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(args).destroy() })
}

/// Sets a convolution's filter. Like every setter, it copies alpha and beta, and does not retain the buffers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetOpArgsConvForward(
    args: miopenOperatorArgs_t,
    convOp: miopenFusionOpDescriptor_t,
    alpha: *const c_void,
    beta: *const c_void,
    w: *const c_void,
) -> miopenStatus_t {
    guard(|| unsafe { set(args, (arg!(convOp), "ConvForward"), [alpha, beta], &[w], [0.0; 3]) })
}

/// Sets an activation's parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetOpArgsActivForward(
    args: miopenOperatorArgs_t,
    activFwdOp: miopenFusionOpDescriptor_t,
    alpha: *const c_void,
    beta: *const c_void,
    activAlpha: f64,
    activBeta: f64,
    activGamma: f64,
) -> miopenStatus_t {
    let numbers = [activAlpha, activBeta, activGamma];
    guard(|| unsafe { set(args, (arg!(activFwdOp), "ActivForward"), [alpha, beta], &[], numbers) })
}

/// Sets the forward output y and the parameters of an activation's gradient. Next to batch norm, neither buffer is
/// read. Alone, `reserved` is the forward input; it may be null where y tells enough, as for RELU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetOpArgsActivBackward(
    args: miopenOperatorArgs_t,
    activBwdOp: miopenFusionOpDescriptor_t,
    alpha: *const c_void,
    beta: *const c_void,
    y: *const c_void,
    reserved: *const c_void,
    activAlpha: f64,
    activBeta: f64,
    activGamma: f64,
) -> miopenStatus_t {
    let numbers = [activAlpha, activBeta, activGamma];
    guard(|| unsafe { set(args, (arg!(activBwdOp), "ActivBackward"), [alpha, beta], &[y, reserved], numbers) })
}

/// Sets the parameters and estimates of batch norm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetOpArgsBatchNormInference(
    args: miopenOperatorArgs_t,
    bnOp: miopenFusionOpDescriptor_t,
    alpha: *const c_void,
    beta: *const c_void,
    bnScale: *const c_void,
    bnBias: *const c_void,
    estimatedMean: *const c_void,
    estimatedVariance: *const c_void,
    epsilon: f64,
) -> miopenStatus_t {
    let memories = [bnScale, bnBias, estimatedMean, estimatedVariance];
    guard(|| unsafe { set(args, (arg!(bnOp), "BatchNormInference"), [alpha, beta], &memories, [epsilon, 0.0, 0.0]) })
}

/// Sets the arguments of batch norm for training. The saved pair may be null. The running pair is needed if the
/// operator was created with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetOpArgsBatchNormForward(
    args: miopenOperatorArgs_t,
    bnOp: miopenFusionOpDescriptor_t,
    alpha: *const c_void,
    beta: *const c_void,
    bnScale: *const c_void,
    bnBias: *const c_void,
    savedMean: *mut c_void,
    savedInvVariance: *mut c_void,
    runningMean: *mut c_void,
    runningVariance: *mut c_void,
    expAvgFactor: f64,
    epsilon: f64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let is_running = matches!(arg!(bnOp).get()?.operator, Operator::Training { running: true, .. });
        require!(!is_running || are_given(runningMean, runningVariance), "runningMean or runningVariance is null")?;
        let memories = [bnScale, bnBias, savedMean, savedInvVariance, runningMean, runningVariance];
        set(args, (arg!(bnOp), "BatchNormForward"), [alpha, beta], &memories, [expAvgFactor, epsilon, 0.0])
    })
}

/// Sets the arguments of batch norm's gradient. The saved pair is needed. The gradients of scale and bias are
/// overwritten.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetOpArgsBatchNormBackward(
    args: miopenOperatorArgs_t,
    bnOp: miopenFusionOpDescriptor_t,
    alpha: *const c_void,
    beta: *const c_void,
    x: *const c_void,
    bnScale: *const c_void,
    bnBias: *const c_void,
    resultBnScaleDiff: *mut c_void,
    resultBnBiasDiff: *mut c_void,
    savedMean: *const c_void,
    savedInvVariance: *const c_void,
) -> miopenStatus_t {
    let memories = [x, bnScale, bnBias, resultBnScaleDiff, resultBnBiasDiff, savedMean, savedInvVariance];
    guard(|| unsafe { set(args, (arg!(bnOp), "BatchNormBackward"), [alpha, beta], &memories, [0.0; 3]) })
}

/// Sets a bias.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetOpArgsBiasForward(
    args: miopenOperatorArgs_t,
    biasOp: miopenFusionOpDescriptor_t,
    alpha: *const c_void,
    beta: *const c_void,
    bias: *const c_void,
) -> miopenStatus_t {
    guard(|| unsafe { set(args, (arg!(biasOp), "BiasForward"), [alpha, beta], &[bias], [0.0; 3]) })
}
