//! Adding operators to a plan.

use std::mem::MaybeUninit;

use super::miopenFusionPlanDescriptor_t;
use crate::activation::Function;
use crate::batch_norm::Mode;
use crate::capi::argument::Argument;
use crate::capi::{
    guard, miopenActivationMode_t, miopenBatchNormMode_t, miopenConvolutionDescriptor, miopenConvolutionDescriptor_t,
    miopenStatus_t, miopenTensorDescriptor_t,
};
use crate::error::Result;
use crate::tensor::Tensor;

versioned!(
    miopenCreateOpConvForward,
    miopenCreateOpActivationForward,
    miopenCreateOpActivationBackward,
    miopenCreateOpBiasForward,
    miopenCreateOpBatchNormInference,
    miopenCreateOpBatchNormForward,
    miopenCreateOpBatchNormBackward,
);

/// cbindgen:ignore
#[derive(Debug)]
pub(super) enum Operator {
    /// With its filter.
    Convolution(miopenConvolutionDescriptor, Tensor),
    Bias(Tensor),
    /// With its parameters.
    Inference(Mode, Tensor),
    Activation(Function),
    Training {
        mode: Mode,
        running: bool,
    },
    NormGradient(Mode),
    ActivationGradient(Function),
}

impl Operator {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Convolution(..) => "ConvForward",
            Self::Bias(_) => "BiasForward",
            Self::Inference(..) => "BatchNormInference",
            Self::Activation(_) => "ActivForward",
            Self::Training { .. } => "BatchNormForward",
            Self::NormGradient(_) => "BatchNormBackward",
            Self::ActivationGradient(_) => "ActivBackward",
        }
    }

    pub fn output_for(&self, input: &Tensor) -> Result<Tensor> {
        let Self::Convolution(descriptor, w) = self else { return Ok(input.clone()) };
        let lengths = descriptor.output_lengths(input.lengths(), w.lengths())?;
        // With one channel, the strides of x fit both layouts.
        let is_last =
            |it: &Tensor| it.lengths()[1] > 1 && it.strides()[1] == 1 && it.lengths()[2..].iter().any(|&n| n > 1);
        if is_last(input) {
            Tensor::channels_last(input.data_type(), &lengths)
        } else {
            Tensor::packed(input.data_type(), &lengths)
        }
    }
}

#[derive(Debug)]
pub struct miopenFusionOpDescriptor {
    pub(super) index: usize,
    pub(super) operator: Operator,
    pub(super) output: Tensor,
}

/// One operator of a fusion plan. It lives as long as the plan.
pub type miopenFusionOpDescriptor_t = *mut miopenFusionOpDescriptor;

unsafe fn add(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    created: Argument<*mut miopenFusionOpDescriptor_t>,
    operator: Operator,
) -> Result<()> {
    let (plan, created) = unsafe { (arg!(fusePlanDesc).get_mut()?, created.output()?) };
    plan.push(operator).map(|address| created.set(address))
}

/// Appends a convolution, which may be grouped, transposed or 3-D.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateOpConvForward(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    convOp: *mut miopenFusionOpDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    wDesc: miopenTensorDescriptor_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operator = Operator::Convolution(arg!(convDesc).get()?.clone(), arg!(wDesc).tensor()?.clone());
        add(fusePlanDesc, arg!(convOp), operator)
    })
}

/// Appends an activation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateOpActivationForward(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    activFwdOp: *mut miopenFusionOpDescriptor_t,
    mode: MaybeUninit<miopenActivationMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe { add(fusePlanDesc, arg!(activFwdOp), Operator::Activation(arg!(mode).read()?.into())) })
}

/// Appends an activation's gradient. Next to a batch norm's gradient, in either order, the pair is the gradient of
/// batch norm followed by that activation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateOpActivationBackward(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    activBwdOp: *mut miopenFusionOpDescriptor_t,
    mode: MaybeUninit<miopenActivationMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe { add(fusePlanDesc, arg!(activBwdOp), Operator::ActivationGradient(arg!(mode).read()?.into())) })
}

/// Appends the addition of a bias, which broadcasts as in `miopenOpTensor`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateOpBiasForward(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    biasOp: *mut miopenFusionOpDescriptor_t,
    bDesc: miopenTensorDescriptor_t,
) -> miopenStatus_t {
    guard(|| unsafe { add(fusePlanDesc, arg!(biasOp), Operator::Bias(arg!(bDesc).tensor()?.clone())) })
}

/// Appends batch norm with given estimates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateOpBatchNormInference(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    bnOp: *mut miopenFusionOpDescriptor_t,
    bn_mode: MaybeUninit<miopenBatchNormMode_t>,
    bnScaleBiasMeanVarDesc: miopenTensorDescriptor_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operator =
            Operator::Inference(arg!(bn_mode).read()?.into(), arg!(bnScaleBiasMeanVarDesc).tensor()?.clone());
        add(fusePlanDesc, arg!(bnOp), operator)
    })
}

/// Appends batch norm for training. Its parameters are as `miopenDeriveBNTensorDescriptor` describes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateOpBatchNormForward(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    bnFwdOp: *mut miopenFusionOpDescriptor_t,
    bn_mode: MaybeUninit<miopenBatchNormMode_t>,
    runningMeanVariance: bool,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operator = Operator::Training { mode: arg!(bn_mode).read()?.into(), running: runningMeanVariance };
        add(fusePlanDesc, arg!(bnFwdOp), operator)
    })
}

/// Appends batch norm's gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateOpBatchNormBackward(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    bnBwdOp: *mut miopenFusionOpDescriptor_t,
    bn_mode: MaybeUninit<miopenBatchNormMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe { add(fusePlanDesc, arg!(bnBwdOp), Operator::NormGradient(arg!(bn_mode).read()?.into())) })
}
