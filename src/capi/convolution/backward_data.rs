//! The gradient of a convolution with respect to its input: dx from dy and w.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use super::operation::{Memory, Operation};
use super::{miopenConvAlgoPerf_t, miopenConvBwdDataAlgorithm_t, miopenConvSolution_t, miopenConvolutionDescriptor_t};
use crate::capi::argument::blend;
use crate::capi::{guard, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::conv::Direction::BackwardData;

versioned!(
    miopenConvolutionBackwardDataGetWorkSpaceSize,
    miopenFindConvolutionBackwardDataAlgorithm,
    miopenConvolutionBackwardData,
    miopenConvolutionBackwardDataGetSolutionCount,
    miopenConvolutionBackwardDataGetSolution,
    miopenConvolutionBackwardDataGetSolutionWorkspaceSize,
    miopenConvolutionBackwardDataCompileSolution,
    miopenConvolutionBackwardDataImmediate,
);

/// As `miopenConvolutionForwardGetWorkSpaceSize`, for dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardDataGetWorkSpaceSize(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    wDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dxDesc: miopenTensorDescriptor_t,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardData, handle, convDesc, [arg!(dxDesc), arg!(wDesc), arg!(dyDesc)])?;
        arg!(workSpaceSize).set(operation.workspace_size()?)
    })
}

/// As `miopenFindConvolutionForwardAlgorithm`, for dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenFindConvolutionBackwardDataAlgorithm(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    wDesc: miopenTensorDescriptor_t,
    w: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    dxDesc: miopenTensorDescriptor_t,
    dx: *mut c_void,
    requestAlgoCount: c_int,
    returnedAlgoCount: *mut c_int,
    perfResults: *mut miopenConvAlgoPerf_t,
    workSpace: *mut c_void,
    workSpaceSize: usize,
    exhaustiveSearch: bool,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardData, handle, convDesc, [arg!(dxDesc), arg!(wDesc), arg!(dyDesc)])?;
        let memory = Memory([dx, w, dy], workSpace, workSpaceSize);
        operation.find(memory, exhaustiveSearch, requestAlgoCount, returnedAlgoCount, perfResults)
    })
}

/// Enqueues dx = alpha * gradient + beta * dx, where dy is the gradient at the output of the forward convolution.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardData(
    handle: miopenHandle_t,
    alpha: *const c_void,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    wDesc: miopenTensorDescriptor_t,
    w: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    algo: MaybeUninit<miopenConvBwdDataAlgorithm_t>,
    beta: *const c_void,
    dxDesc: miopenTensorDescriptor_t,
    dx: *mut c_void,
    workSpace: *mut c_void,
    workSpaceSize: usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardData, handle, convDesc, [arg!(dxDesc), arg!(wDesc), arg!(dyDesc)])?;
        arg!(algo).read()?;
        operation.run(Memory([dx, w, dy], workSpace, workSpaceSize), blend(alpha, beta))
    })
}

/// As `miopenConvolutionForwardGetSolutionCount`, for dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardDataGetSolutionCount(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    wDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dxDesc: miopenTensorDescriptor_t,
    solutionCount: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardData, handle, convDesc, [arg!(dxDesc), arg!(wDesc), arg!(dyDesc)])?;
        arg!(solutionCount).set(operation.solution_count()?)
    })
}

/// As `miopenConvolutionForwardGetSolution`, for dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardDataGetSolution(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    wDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dxDesc: miopenTensorDescriptor_t,
    maxSolutionCount: usize,
    solutionCount: *mut usize,
    solutions: *mut miopenConvSolution_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardData, handle, convDesc, [arg!(dxDesc), arg!(wDesc), arg!(dyDesc)])?;
        operation.list_solutions(maxSolutionCount, solutionCount, solutions)
    })
}

/// As `miopenConvolutionForwardGetSolutionWorkspaceSize`, for dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardDataGetSolutionWorkspaceSize(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    wDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dxDesc: miopenTensorDescriptor_t,
    solution_id: u64,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardData, handle, convDesc, [arg!(dxDesc), arg!(wDesc), arg!(dyDesc)])?;
        arg!(workSpaceSize).set(operation.solution_workspace_size(solution_id)?)
    })
}

/// As `miopenConvolutionForwardCompileSolution`, for dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardDataCompileSolution(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    wDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    dxDesc: miopenTensorDescriptor_t,
    solution_id: u64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardData, handle, convDesc, [arg!(dxDesc), arg!(wDesc), arg!(dyDesc)])?;
        operation.compile_solution(solution_id)
    })
}

/// Enqueues one solution, which overwrites dx.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionBackwardDataImmediate(
    handle: miopenHandle_t,
    dyDesc: miopenTensorDescriptor_t,
    dy: *const c_void,
    wDesc: miopenTensorDescriptor_t,
    w: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    dxDesc: miopenTensorDescriptor_t,
    dx: *mut c_void,
    workSpace: *mut c_void,
    workSpaceSize: usize,
    solution_id: u64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(BackwardData, handle, convDesc, [arg!(dxDesc), arg!(wDesc), arg!(dyDesc)])?;
        operation.run_solution(Memory([dx, w, dy], workSpace, workSpaceSize), solution_id)
    })
}
