//! The options of a search, and the search itself.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use bytemuck::CheckedBitPattern;

use super::{all_three, miopenProblem, miopenProblem_t, miopenSolution, miopenSolution_t, miopenTensorArgumentId_t};
use crate::capi::argument::{buffer, buffers};
use crate::capi::convolution::{AnyConvolution, OVERWRITE};
use crate::capi::{guard, miopenHandle, miopenHandle_t, miopenStatus_t};
use crate::error::Result;
use crate::require;
use crate::runtime::Call;

versioned!(
    miopenCreateFindOptions,
    miopenSetFindOptionTuning,
    miopenSetFindOptionResultsOrder,
    miopenSetFindOptionWorkspaceLimit,
    miopenSetFindOptionPreallocatedWorkspace,
    miopenSetFindOptionPreallocatedTensor,
    miopenDestroyFindOptions,
    miopenFindSolutions,
);

/// The order in which the fastest solutions are returned. Least comes first.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenFindResultsOrder_t {
    miopenFindResultsOrderByTime = 0,
    miopenFindResultsOrderByWorkspaceSize = 1,
}

#[derive(Debug)]
pub struct miopenFindOptions {
    exhaustive: bool,
    order: miopenFindResultsOrder_t,
    workspace_limit: usize,
    workspace: Option<(*mut c_void, usize)>,
    /// Null where the search must allocate the tensor.
    tensors: [*const c_void; 3],
}

/// How `miopenFindSolutions` searches.
pub type miopenFindOptions_t = *mut miopenFindOptions;

const DEFAULTS: miopenFindOptions = miopenFindOptions {
    exhaustive: false,
    order: miopenFindResultsOrder_t::miopenFindResultsOrderByTime,
    workspace_limit: usize::MAX,
    workspace: None,
    tensors: [ptr::null(); 3],
};

impl miopenFindOptions {
    unsafe fn search(
        &self,
        handle: &miopenHandle,
        problem: &miopenProblem,
        most: usize,
    ) -> Result<Vec<miopenSolution>> {
        let tensors = all_three(problem.tensors.each_ref().map(Option::as_ref), "problem")?;
        let convolution = AnyConvolution::new(&problem.descriptor, problem.direction, tensors)?;

        let mut allocations = Vec::new();
        let mut allocate = |bytes| handle.allocate(bytes).map(|allocation| allocations.push_mut(allocation).memory());
        let mut memories = self.tensors;
        for (memory, tensor) in memories.iter_mut().zip(tensors).filter(|(memory, _)| memory.is_null()) {
            *memory = allocate(tensor.bytes())?;
        }
        let (workspace, bytes) = match self.workspace {
            Some((memory, bytes)) => (memory, bytes as u64),
            None => match convolution.likely_workspace(handle.device())?.min(self.workspace_limit as u64) {
                0 => (ptr::null_mut(), 0),
                bytes => (allocate(bytes)?, bytes),
            },
        };

        let (buffers, workspace) = unsafe { (buffers(memories), buffer(workspace)) };
        let call = Call::new(&buffers, &OVERWRITE).with_workspace(workspace, bytes);
        let mut offers = convolution.find(handle, call, self.exhaustive)?;
        offers.truncate(most);
        if self.order == miopenFindResultsOrder_t::miopenFindResultsOrderByWorkspaceSize {
            offers.sort_by_key(|offer| offer.workspace);
        }
        let solution = |offer| miopenSolution {
            descriptor: problem.descriptor.clone(),
            direction: problem.direction,
            tensors: tensors.map(Clone::clone),
            offer,
        };
        Ok(offers.into_iter().map(solution).collect())
    }
}

/// Creates options that ask for no tuning, order by time and set no limit on the workspace.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateFindOptions(options: *mut miopenFindOptions_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(options).create(DEFAULTS) })
}

/// Anything but 0 measures every plausible plan, and stores the result for later processes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetFindOptionTuning(options: miopenFindOptions_t, value: c_int) -> miopenStatus_t {
    guard(|| unsafe { arg!(options).get_mut().map(|options| options.exhaustive = value != 0) })
}

/// Sets the order of the results. The fastest solutions are picked first, and then put in this order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetFindOptionResultsOrder(
    options: miopenFindOptions_t,
    value: MaybeUninit<miopenFindResultsOrder_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(options).get_mut()?.order = arg!(value).read()?;
        Ok(())
    })
}

/// No solution will ask for more than `value` bytes of workspace.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetFindOptionWorkspaceLimit(
    options: miopenFindOptions_t,
    value: usize,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(options).get_mut().map(|options| options.workspace_limit = value) })
}

/// Lends the search a workspace, whose size replaces the limit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetFindOptionPreallocatedWorkspace(
    options: miopenFindOptions_t,
    buffer: *mut c_void,
    size: usize,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(options).get_mut().map(|options| options.workspace = Some((buffer, size))) })
}

/// Lends the search a tensor, which it may overwrite if it is the output. Null takes the loan back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetFindOptionPreallocatedTensor(
    options: miopenFindOptions_t,
    id: MaybeUninit<miopenTensorArgumentId_t>,
    buffer: *mut c_void,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(options).get_mut()?.tensors[arg!(id).index()?] = buffer;
        Ok(())
    })
}

/// Frees options. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyFindOptions(options: miopenFindOptions_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(options).destroy() })
}

/// Measures a few likely plans, and gives up to `maxSolutions` solutions, which the caller destroys. Buffers that
/// the options do not lend come from the handle's allocator. `options` and `numSolutions` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenFindSolutions(
    handle: miopenHandle_t,
    problem: miopenProblem_t,
    options: miopenFindOptions_t,
    solutions: *mut miopenSolution_t,
    numSolutions: *mut usize,
    maxSolutions: usize,
) -> miopenStatus_t {
    guard(|| unsafe {
        require!(maxSolutions == 0 || !solutions.is_null(), "solutions is null")?;
        let options = arg!(options).optional().unwrap_or(&DEFAULTS);
        let found = options.search(arg!(handle).get()?, arg!(problem).get()?, maxSolutions)?;
        arg!(numSolutions).set_if_given(found.len());
        arg!(solutions).set_all_if_given(found.into_iter().map(Box::new).map(Box::into_raw));
        Ok(())
    })
}
