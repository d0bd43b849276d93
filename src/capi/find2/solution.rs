//! Solutions: a problem with the plan that was found for it.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use super::{all_three, miopenTensorArgumentId_t};
use crate::capi::argument::{buffer, buffers};
use crate::capi::convolution::{AnyConvolution, OVERWRITE, Offer};
use crate::capi::{
    guard, miopenConvAlgorithm_t, miopenConvolutionDescriptor, miopenHandle, miopenHandle_t, miopenStatus_t,
    miopenTensorDescriptor, miopenTensorDescriptor_t,
};
use crate::conv::Direction;
use crate::error::Result;
use crate::require;
use crate::runtime::Call;
use crate::solver::Request;

versioned!(
    miopenRunSolution,
    miopenGetSolutionWorkspaceSize,
    miopenGetSolutionTime,
    miopenGetSolutionSolverId,
    miopenGetSolverIdConvAlgorithm,
    miopenGetSolutionSize,
    miopenSaveSolution,
    miopenLoadSolution,
    miopenDestroySolution,
);

/// C knows this struct by its tag too, so cbindgen.toml spells it out.
/// cbindgen:ignore
#[repr(C)]
#[derive(Clone, Copy)]
pub struct miopenTensorArgument_t {
    pub id: MaybeUninit<miopenTensorArgumentId_t>,
    pub descriptor: *mut miopenTensorDescriptor_t,
    pub buffer: *mut c_void,
}

#[derive(Debug)]
pub struct miopenSolution {
    pub(super) descriptor: miopenConvolutionDescriptor,
    pub(super) direction: Direction,
    pub(super) tensors: [miopenTensorDescriptor; 3],
    pub(super) offer: Offer,
}

/// A problem with one way to run it. It belongs to no handle.
pub type miopenSolution_t = *mut miopenSolution;

impl miopenSolution {
    /// The descriptors and buffers of X, W and Y.
    unsafe fn operands(
        &self,
        arguments: &[miopenTensorArgument_t],
    ) -> Result<[(&miopenTensorDescriptor, *const c_void); 3]> {
        let mut operands = [None; 3];
        for &miopenTensorArgument_t { id, descriptor, buffer } in arguments {
            let index = unsafe { arg!(id).index() }?;
            let tensor = match unsafe { arg!(descriptor).optional() } {
                Some(&descriptor) => unsafe { arg!(descriptor).descriptor() }?,
                None => &self.tensors[index],
            };
            operands[index] = Some((tensor, buffer.cast_const()));
        }
        all_three(operands, "tensors")
    }

    fn run(&self, handle: &miopenHandle, tensors: [&miopenTensorDescriptor; 3], call: Call) -> Result<()> {
        let (given, needed) = (call.workspace_bytes, self.offer.workspace);
        require!(given >= needed, "the workspace has {given} bytes, but the solution needs {needed}")?;
        let convolution = AnyConvolution::new(&self.descriptor, self.direction, tensors)?;
        match convolution.run(handle, &self.offer.request, call) {
            // The solution comes from another device or release, or was found for other descriptors.
            Err(_) if convolution.solutions(handle.device(), &self.offer.request).is_err() => {
                convolution.run(handle, &Request::default(), call)
            }
            outcome => outcome,
        }
    }
}

/// Enqueues a solution, which overwrites its output. `tensors` holds X, W and Y in any order. On a device where the
/// solution's plan does not apply, the best plan that does runs instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenRunSolution(
    handle: miopenHandle_t,
    solution: miopenSolution_t,
    nInputs: usize,
    tensors: *const miopenTensorArgument_t,
    workspace: *mut c_void,
    workspaceSize: usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (handle, solution) = (arg!(handle).get()?, arg!(solution).get()?);
        let operands = solution.operands(arg!(tensors).slice(nInputs)?)?;
        let buffers = buffers(operands.map(|(_, memory)| memory));
        let call = Call::new(&buffers, &OVERWRITE).with_workspace(buffer(workspace), workspaceSize as u64);
        solution.run(handle, operands.map(|(tensor, _)| tensor), call)
    })
}

/// Gives the bytes of workspace that `miopenRunSolution` must be given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetSolutionWorkspaceSize(
    solution: miopenSolution_t,
    workspaceSize: *mut usize,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(workspaceSize).set(arg!(solution).get()?.offer.workspace as usize) })
}

/// Gives the milliseconds that a solution took when it was found.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetSolutionTime(solution: miopenSolution_t, time: *mut f32) -> miopenStatus_t {
    guard(|| unsafe { arg!(time).set(arg!(solution).get()?.offer.milliseconds) })
}

/// Gives the id of a solution's solver, which is also its `solution_id` in Immediate mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetSolutionSolverId(solution: miopenSolution_t, solverId: *mut u64) -> miopenStatus_t {
    guard(|| unsafe { arg!(solverId).set(arg!(solution).get()?.offer.solver()) })
}

/// Gives the algorithm of a convolution solver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetSolverIdConvAlgorithm(
    solverId: u64,
    result: *mut miopenConvAlgorithm_t,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(result).set(AnyConvolution::algorithm_of(solverId)?.into()) })
}

/// Gives the number of bytes that `miopenSaveSolution` writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetSolutionSize(solution: miopenSolution_t, size: *mut usize) -> miopenStatus_t {
    guard(|| unsafe { arg!(size).set(arg!(solution).get()?.save().len()) })
}

/// Writes a solution as bytes that this release and every later one can load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSaveSolution(solution: miopenSolution_t, data: *mut c_char) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(data).output()?.set_all(arg!(solution).get()?.save().into_iter().map(|byte| byte as c_char));
        Ok(())
    })
}

/// Creates a solution from saved bytes. Bytes that this library did not save give `miopenStatusInvalidValue`, those
/// of a later format `miopenStatusVersionMismatch`, and damaged ones `miopenStatusUnknownError`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenLoadSolution(
    solution: *mut miopenSolution_t,
    data: *const c_char,
    size: usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        require!(!data.is_null(), "data is null")?;
        arg!(solution).output()?;
        arg!(solution).create(miopenSolution::load(bytemuck::cast_slice(arg!(data).slice(size)?))?)
    })
}

/// Frees a solution. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroySolution(solution: miopenSolution_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(solution).destroy() })
}
