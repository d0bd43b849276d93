//! Forward convolution: y from x and w.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use super::operation::{Memory, Operation};
use super::{miopenConvAlgoPerf_t, miopenConvFwdAlgorithm_t, miopenConvSolution_t, miopenConvolutionDescriptor_t};
use crate::capi::argument::blend;
use crate::capi::{guard, miopenHandle_t, miopenStatus_t, miopenTensorDescriptor_t};
use crate::conv::Direction::Forward;

versioned!(
    miopenConvolutionForwardGetWorkSpaceSize,
    miopenFindConvolutionForwardAlgorithm,
    miopenConvolutionForward,
    miopenConvolutionForwardGetSolutionCount,
    miopenConvolutionForwardGetSolution,
    miopenConvolutionForwardGetSolutionWorkspaceSize,
    miopenConvolutionForwardCompileSolution,
    miopenConvolutionForwardImmediate,
);

/// Gives a workspace size that is enough for the plans that Find is likely to choose. A smaller one, or none, also
/// works: the library then uses up to 256 MiB of its own for each queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionForwardGetWorkSpaceSize(
    handle: miopenHandle_t,
    wDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(Forward, handle, convDesc, [arg!(xDesc), arg!(wDesc), arg!(yDesc)])?;
        arg!(workSpaceSize).set(operation.workspace_size()?)
    })
}

/// Measures a few likely plans, and makes later calls on this device run the fastest. It is optional, and may
/// overwrite y and the workspace. It lists each algorithm's best plan, fastest first; no `memory` is above
/// `workSpaceSize`. `exhaustiveSearch` measures every plausible plan and stores the result for later processes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenFindConvolutionForwardAlgorithm(
    handle: miopenHandle_t,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    wDesc: miopenTensorDescriptor_t,
    w: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    requestAlgoCount: c_int,
    returnedAlgoCount: *mut c_int,
    perfResults: *mut miopenConvAlgoPerf_t,
    workSpace: *mut c_void,
    workSpaceSize: usize,
    exhaustiveSearch: bool,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(Forward, handle, convDesc, [arg!(xDesc), arg!(wDesc), arg!(yDesc)])?;
        let memory = Memory([x, w, y], workSpace, workSpaceSize);
        operation.find(memory, exhaustiveSearch, requestAlgoCount, returnedAlgoCount, perfResults)
    })
}

/// Enqueues y = alpha * convolution(x, w) + beta * y. The tensors may have any strides. They are all float, half or
/// bfloat16; or x and w are int8, and y is int8, int32 or float.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionForward(
    handle: miopenHandle_t,
    alpha: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    wDesc: miopenTensorDescriptor_t,
    w: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    algo: MaybeUninit<miopenConvFwdAlgorithm_t>,
    beta: *const c_void,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    workSpace: *mut c_void,
    workSpaceSize: usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(Forward, handle, convDesc, [arg!(xDesc), arg!(wDesc), arg!(yDesc)])?;
        arg!(algo).read()?;
        operation.run(Memory([x, w, y], workSpace, workSpaceSize), blend(alpha, beta))
    })
}

/// Gives the number of solutions that take this convolution.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionForwardGetSolutionCount(
    handle: miopenHandle_t,
    wDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    solutionCount: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(Forward, handle, convDesc, [arg!(xDesc), arg!(wDesc), arg!(yDesc)])?;
        arg!(solutionCount).set(operation.solution_count()?)
    })
}

/// Lists up to `maxSolutionCount` solutions, fastest first, without running any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionForwardGetSolution(
    handle: miopenHandle_t,
    wDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    maxSolutionCount: usize,
    solutionCount: *mut usize,
    solutions: *mut miopenConvSolution_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(Forward, handle, convDesc, [arg!(xDesc), arg!(wDesc), arg!(yDesc)])?;
        operation.list_solutions(maxSolutionCount, solutionCount, solutions)
    })
}

/// Gives the bytes of workspace that the Immediate call must be given for this solution.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionForwardGetSolutionWorkspaceSize(
    handle: miopenHandle_t,
    wDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    solution_id: u64,
    workSpaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(Forward, handle, convDesc, [arg!(xDesc), arg!(wDesc), arg!(yDesc)])?;
        arg!(workSpaceSize).set(operation.solution_workspace_size(solution_id)?)
    })
}

/// Compiles a solution's kernels, which its first Immediate call would otherwise do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionForwardCompileSolution(
    handle: miopenHandle_t,
    wDesc: miopenTensorDescriptor_t,
    xDesc: miopenTensorDescriptor_t,
    convDesc: miopenConvolutionDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    solution_id: u64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(Forward, handle, convDesc, [arg!(xDesc), arg!(wDesc), arg!(yDesc)])?;
        operation.compile_solution(solution_id)
    })
}

/// Enqueues one solution, which overwrites y. Note that w comes before x.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenConvolutionForwardImmediate(
    handle: miopenHandle_t,
    wDesc: miopenTensorDescriptor_t,
    w: *const c_void,
    xDesc: miopenTensorDescriptor_t,
    x: *const c_void,
    convDesc: miopenConvolutionDescriptor_t,
    yDesc: miopenTensorDescriptor_t,
    y: *mut c_void,
    workSpace: *mut c_void,
    workSpaceSize: usize,
    solution_id: u64,
) -> miopenStatus_t {
    guard(|| unsafe {
        let operation = Operation::new(Forward, handle, convDesc, [arg!(xDesc), arg!(wDesc), arg!(yDesc)])?;
        operation.run_solution(Memory([x, w, y], workSpace, workSpaceSize), solution_id)
    })
}
