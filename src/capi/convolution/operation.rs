//! The classic and Immediate calls, for any direction.

use std::ffi::{c_int, c_void};

use super::problem::first_of_each;
use super::{
    AnyConvolution, Offer, miopenConvAlgoPerf_t, miopenConvAlgorithm_t, miopenConvSolution_t,
    miopenConvolutionDescriptor_t,
};
use crate::capi::argument::{Argument, buffer, buffers};
use crate::capi::{miopenHandle, miopenHandle_t, miopenTensorDescriptor_t};
use crate::conv::Direction;
use crate::error::Result;
use crate::require;
use crate::runtime::Call;
use crate::solver::{Algorithm, Request};

/// Alpha and beta for the calls that take none.
pub(in crate::capi) const OVERWRITE: [f64; 2] = [1.0, 0.0];

/// The device memory of a call: x, w and y, then the workspace and its size.
pub(super) struct Memory(pub [*const c_void; 3], pub *mut c_void, pub usize);

impl Memory {
    unsafe fn call<T>(self, scalars: [f64; 2], body: impl FnOnce(Call) -> T) -> T {
        let (buffers, workspace) = unsafe { (buffers(self.0), buffer(self.1)) };
        body(Call::new(&buffers, &scalars).with_workspace(workspace, self.2 as u64))
    }
}

pub(super) struct Operation<'a> {
    handle: &'a miopenHandle,
    direction: Direction,
    problem: AnyConvolution<'a>,
}

impl Operation<'_> {
    pub unsafe fn new(
        direction: Direction,
        handle: miopenHandle_t,
        convDesc: miopenConvolutionDescriptor_t,
        [x, w, y]: [Argument<miopenTensorDescriptor_t>; 3],
    ) -> Result<Self> {
        let (handle, descriptor) = unsafe { (arg!(handle).get()?, arg!(convDesc).get()?) };
        let tensors = unsafe { [x.descriptor()?, w.descriptor()?, y.descriptor()?] };
        Ok(Self { handle, direction, problem: AnyConvolution::new(descriptor, direction, tensors)? })
    }

    pub fn workspace_size(&self) -> Result<usize> {
        self.problem.likely_workspace(self.handle.device()).map(|bytes| bytes as usize)
    }

    pub unsafe fn find(
        &self,
        memory: Memory,
        exhaustive: bool,
        requestAlgoCount: c_int,
        returnedAlgoCount: *mut c_int,
        perfResults: *mut miopenConvAlgoPerf_t,
    ) -> Result<()> {
        let most = arg!(requestAlgoCount).at_least(1)? as usize;
        let (count, results) = unsafe { (arg!(returnedAlgoCount).output()?, arg!(perfResults).output()?) };
        let offers = unsafe { memory.call(OVERWRITE, |call| self.problem.find(self.handle, call, exhaustive)) }?;
        let performance = |offer: &Offer| {
            let algorithm = match (AnyConvolution::algorithm_of(offer.solver())?, self.direction) {
                (Algorithm::ImplicitGemm, Direction::Forward) => miopenConvAlgorithm_t::miopenConvolutionAlgoGEMM,
                (algorithm, _) => algorithm.into(),
            };
            let (time, memory) = (offer.milliseconds, offer.workspace as usize);
            Ok(miopenConvAlgoPerf_t { algorithm: algorithm as c_int, time, memory })
        };
        let all = offers.iter().map(performance).collect::<Result<Vec<_>>>()?;
        let found: Vec<_> = first_of_each(&all, |it| it.algorithm).take(most).copied().collect();
        count.set(found.len() as c_int);
        results.set_all(found);
        Ok(())
    }

    pub unsafe fn run(&self, memory: Memory, scalars: [f64; 2]) -> Result<()> {
        unsafe { memory.call(scalars, |call| self.problem.run(self.handle, &Request::default(), call)) }
    }

    pub fn solution_count(&self) -> Result<usize> {
        self.problem.solutions(self.handle.device(), &Request::default()).map(|solutions| solutions.len())
    }

    pub unsafe fn list_solutions(
        &self,
        maxSolutionCount: usize,
        solutionCount: *mut usize,
        solutions: *mut miopenConvSolution_t,
    ) -> Result<()> {
        require!(!(solutionCount.is_null() && solutions.is_null()), "solutionCount and solutions are null")?;
        let mut found = self.problem.solutions(self.handle.device(), &Request::default())?;
        found.truncate(arg!(maxSolutionCount).at_least(1)? as usize);
        unsafe {
            arg!(solutionCount).set_if_given(found.len());
            arg!(solutions).set_all_if_given(found);
        }
        Ok(())
    }

    pub fn solution_workspace_size(&self, id: u64) -> Result<usize> {
        Ok(self.problem.solutions(self.handle.device(), &solution(id))?[0].workspace_size)
    }

    pub fn compile_solution(&self, id: u64) -> Result<()> {
        self.problem.compile(self.handle, &solution(id), self.solution_workspace_size(id)? as u64)
    }

    pub unsafe fn run_solution(&self, memory: Memory, id: u64) -> Result<()> {
        unsafe { memory.call(OVERWRITE, |call| self.problem.run(self.handle, &solution(id), call)) }
    }
}

fn solution(id: u64) -> Request {
    Request { solver: Some(id), variant: None }
}
