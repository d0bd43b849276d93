//! Making, compiling and running a plan.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use bytemuck::CheckedBitPattern;

use super::arguments::{Given, miopenOperatorArgs_t};
use super::lowering::lower;
use super::operators::{Operator, miopenFusionOpDescriptor, miopenFusionOpDescriptor_t};
use crate::capi::{guard, miopenConvFwdAlgorithm_t, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::elementwise::{alike, check_float};
use crate::error::{Error, Result};
use crate::require;
use crate::tensor::Tensor;

versioned!(
    miopenCreateFusionPlan,
    miopenDestroyFusionPlan,
    miopenCompileFusionPlan,
    miopenFusionPlanGetOp,
    miopenFusionPlanGetWorkSpaceSize,
    miopenFusionPlanConvolutionGetAlgo,
    miopenFusionPlanConvolutionSetAlgo,
    miopenExecuteFusionPlan,
);

/// Vertical means that each operator feeds the next. Horizontal is not implemented.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenFusionDirection_t {
    miopenVerticalFusion = 0,
    miopenHorizontalFusion = 1,
}

#[derive(Debug)]
pub struct miopenFusionPlanDescriptor {
    input: Tensor,
    #[expect(clippy::vec_box, reason = "callers hold the operators' addresses")]
    operators: Vec<Box<miopenFusionOpDescriptor>>,
}

/// A sequence of operators over an input tensor. It owns its operators.
pub type miopenFusionPlanDescriptor_t = *mut miopenFusionPlanDescriptor;

impl miopenFusionPlanDescriptor {
    /// What the last operator gives.
    fn output(&self) -> &Tensor {
        self.operators.last().map_or(&self.input, |last| &last.output)
    }

    pub(super) fn push(&mut self, operator: Operator) -> Result<miopenFusionOpDescriptor_t> {
        let (index, output) = (self.operators.len(), operator.output_for(self.output())?);
        self.operators.push(Box::new(miopenFusionOpDescriptor { index, operator, output }));
        Ok(ptr::from_ref(&*self.operators[index]).cast_mut())
    }
}

/// Creates a plan with no operators, for an input of type float, half or bfloat16.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateFusionPlan(
    fusePlanDesc: *mut miopenFusionPlanDescriptor_t,
    fuseDirection: MaybeUninit<miopenFusionDirection_t>,
    inputDesc: miopenTensorDescriptor_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        if arg!(fuseDirection).read()? == miopenFusionDirection_t::miopenHorizontalFusion {
            return Err(Error::NotImplemented("fusion must be vertical".into()));
        }
        let input = arg!(inputDesc).tensor()?.clone();
        check_float("inputDesc", &input)?;
        arg!(fusePlanDesc).create(miopenFusionPlanDescriptor { input, operators: Vec::new() })
    })
}

/// Frees a plan and its operators. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyFusionPlan(fusePlanDesc: miopenFusionPlanDescriptor_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(fusePlanDesc).destroy() })
}

/// Builds the plan's kernels ahead of its first run. Any valid sequence compiles: what does not fuse runs in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCompileFusionPlan(
    handle: miopenHandle_t,
    fusePlanDesc: miopenFusionPlanDescriptor_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let plan = arg!(fusePlanDesc).get()?;
        let operators = Vec::from_iter(plan.operators.iter().map(|operator| (&**operator, Given::USUAL)));
        lower(&operators, [(&plan.input, ptr::null()), (plan.output(), ptr::null())])?.compile(arg!(handle).get()?)
    })
}

/// Gives the operator with this index, counted from 0 in the order of creation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenFusionPlanGetOp(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    op_idx: c_int,
    op: *mut miopenFusionOpDescriptor_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (operators, index) = (&arg!(fusePlanDesc).get()?.operators, arg!(op_idx).at_least(0)? as usize);
        require!(index < operators.len(), "op_idx is {index}, but the plan has {} operators", operators.len())?;
        arg!(op).set(ptr::from_ref(&*operators[index]).cast_mut())
    })
}

/// Gives 0: a plan is run without a workspace from the caller. `algo` is not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenFusionPlanGetWorkSpaceSize(
    handle: miopenHandle_t,
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    workSpaceSize: *mut usize,
    algo: MaybeUninit<miopenConvFwdAlgorithm_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        let _ = (arg!(handle).get()?, arg!(fusePlanDesc).get()?, algo);
        arg!(workSpaceSize).set(0)
    })
}

/// Lists one algorithm, Direct. The plan's convolution runs with the best solver whichever is set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenFusionPlanConvolutionGetAlgo(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    requestAlgoCount: c_int,
    returnedAlgoCount: *mut c_int,
    returnedAlgos: *mut miopenConvFwdAlgorithm_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let _ = (arg!(fusePlanDesc).get()?, arg!(requestAlgoCount).at_least(1)?);
        let count = arg!(returnedAlgoCount).output()?;
        arg!(returnedAlgos).set(miopenConvFwdAlgorithm_t::miopenConvolutionFwdAlgoDirect).map(|()| count.set(1))
    })
}

/// Accepts any algorithm. The plan's convolution runs with the best solver whichever is set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenFusionPlanConvolutionSetAlgo(
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    algo: MaybeUninit<miopenConvFwdAlgorithm_t>,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(fusePlanDesc).get().and(arg!(algo).read()).map(drop) })
}

/// Runs the plan. Input and output must have the plan's lengths and type, and may have any strides. Each operator's
/// result is multiplied by its alpha; the last one's beta blends the old output in. For a backward plan, the input is
/// dy and the output is dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenExecuteFusionPlan(
    handle: miopenHandle_t,
    fusePlanDesc: miopenFusionPlanDescriptor_t,
    inputDesc: miopenTensorDescriptor_t,
    input: *const c_void,
    outputDesc: miopenTensorDescriptor_t,
    output: *mut c_void,
    args: miopenOperatorArgs_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (plan, args) = (arg!(fusePlanDesc).get()?, arg!(args).get()?);
        let x = alike("inputDesc", arg!(inputDesc).tensor()?, &plan.input)?;
        let y = alike("outputDesc", arg!(outputDesc).tensor()?, plan.output())?;
        let operators = plan.operators.iter().map(|operator| Ok((&**operator, args.given_to(operator)?)));
        lower(&operators.collect::<Result<Vec<_>>>()?, [(&x, input), (&y, output)])?.run(arg!(handle).get()?)
    })
}
