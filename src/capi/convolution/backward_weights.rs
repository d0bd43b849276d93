//! The gradient of a convolution with respect to its filter: dw from dy and x.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use super::operation::{Memory, Operation};
use super::{
    miopenConvAlgoPerf_t, miopenConvBwdWeightsAlgorithm_t, miopenConvSolution_t, miopenConvolutionDescriptor_t,
};
use crate::capi::argument::blend;
use crate::capi::{guard, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::conv::Direction::BackwardWeights;

versioned!(
    miopenConvolutionBackwardWeightsGetWorkSpaceSize,
    miopenFindConvolutionBackwardWeightsAlgorithm,
    miopenConvolutionBackwardWeights,
    miopenConvolutionBackwardWeightsGetSolutionCount,
    miopenConvolutionBackwardWeightsGetSolution,
    miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize,
    miopenConvolutionBackwardWeightsCompileSolution,
    miopenConvolutionBackwardWeightsImmediate,
);

/// As `miopenConvolutionForwardGetWorkSpaceSize`, for dw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardWeightsGetWorkSpaceSize(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dwDesc: miopenTensorDescriptor_t,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardWeights, handle, convDesc, [arg!(xDesc), arg!(dwDesc), arg!(dyDesc)])?;
        arg!(workSpaceSize).set(operation.workspace_size()?)
    })
}

/// As `miopenFindConvolutionForwardAlgorithm`, for dw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenFindConvolutionBackwardWeightsAlgorithm(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    dwDesc: miopenTensorDescriptor_t,
    dw: *mut c_void,
    requestAlgoCount: c_int,
    returnedAlgoCount: *mut c_int,
    perfResults: *mut miopenConvAlgoPerf_t,
    workSpace: *mut c_void,
    workSpaceSize: usize,
    exhaustiveSearch: bool,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardWeights, handle, convDesc, [arg!(xDesc), arg!(dwDesc), arg!(dyDesc)])?;
        let memory = Memory([x, dw, dy], workSpace, workSpaceSize);
        operation.find(memory, exhaustiveSearch, requestAlgoCount, returnedAlgoCount, perfResults)
    })
}

/// Enqueues dw = alpha * gradient + beta * dw, where dy is the gradient at the output of the forward convolution.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardWeights(
    handle: miopenHandle_t,
    alpha: *const c_void,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    algo: MaybeUninit<miopenConvBwdWeightsAlgorithm_t>,
    beta: *const c_void,
    dwDesc: miopenTensorDescriptor_t,
    dw: *mut c_void,
    workSpace: *mut c_void,
    workSpaceSize: usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardWeights, handle, convDesc, [arg!(xDesc), arg!(dwDesc), arg!(dyDesc)])?;
        arg!(algo).read()?;
        operation.run(Memory([x, dw, dy], workSpace, workSpaceSize), blend(alpha, beta))
    })
}

/// As `miopenConvolutionForwardGetSolutionCount`, for dw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardWeightsGetSolutionCount(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dwDesc: miopenTensorDescriptor_t,
    solutionCount: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardWeights, handle, convDesc, [arg!(xDesc), arg!(dwDesc), arg!(dyDesc)])?;
        arg!(solutionCount).set(operation.solution_count()?)
    })
}

/// As `miopenConvolutionForwardGetSolution`, for dw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardWeightsGetSolution(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dwDesc: miopenTensorDescriptor_t,
    maxSolutionCount: usize,
    solutionCount: *mut usize,
    solutions: *mut miopenConvSolution_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardWeights, handle, convDesc, [arg!(xDesc), arg!(dwDesc), arg!(dyDesc)])?;
        operation.list_solutions(maxSolutionCount, solutionCount, solutions)
    })
}

/// As `miopenConvolutionForwardGetSolutionWorkspaceSize`, for dw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dwDesc: miopenTensorDescriptor_t,
    solution_id: u64,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardWeights, handle, convDesc, [arg!(xDesc), arg!(dwDesc), arg!(dyDesc)])?;
        arg!(workSpaceSize).set(operation.solution_workspace_size(solution_id)?)
    })
}

/// As `miopenConvolutionForwardCompileSolution`, for dw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardWeightsCompileSolution(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dwDesc: miopenTensorDescriptor_t,
    solution_id: u64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardWeights, handle, convDesc, [arg!(xDesc), arg!(dwDesc), arg!(dyDesc)])?;
        operation.compile_solution(solution_id)
    })
}

/// Enqueues one solution, which overwrites dw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardWeightsImmediate(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    dwDesc: miopenTensorDescriptor_t,
    dw: *mut c_void,
    workSpace: *mut c_void,
    workSpaceSize: usize,
    solution_id: u64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardWeights, handle, convDesc, [arg!(xDesc), arg!(dwDesc), arg!(dyDesc)])?;
        operation.run_solution(Memory([x, dw, dy], workSpace, workSpaceSize), solution_id)
    })
}
