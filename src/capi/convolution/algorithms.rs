//! The names of convolution algorithms, and the results of Find and Immediate mode.

use std::ffi::c_int;

use bytemuck::CheckedBitPattern;

use crate::solver::Algorithm;

/// Any of these runs the fastest plan. Find reports implicit GEMM as GEMM, because some callers reject the value 5.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenConvFwdAlgorithm_t {
    miopenConvolutionFwdAlgoGEMM = 0,
    miopenConvolutionFwdAlgoDirect = 1,
    miopenConvolutionFwdAlgoFFT = 2,
    miopenConvolutionFwdAlgoWinograd = 3,
    miopenConvolutionFwdAlgoImplicitGEMM = 5,
}

/// Any of these runs the fastest plan.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenConvBwdDataAlgorithm_t {
    miopenConvolutionBwdDataAlgoGEMM = 0,
    miopenConvolutionBwdDataAlgoDirect = 1,
    miopenConvolutionBwdDataAlgoFFT = 2,
    miopenConvolutionBwdDataAlgoWinograd = 3,
    miopenTransposeBwdDataAlgoGEMM = 4,
    miopenConvolutionBwdDataAlgoImplicitGEMM = 5,
}

/// Any of these runs the fastest plan.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenConvBwdWeightsAlgorithm_t {
    miopenConvolutionBwdWeightsAlgoGEMM = 0,
    miopenConvolutionBwdWeightsAlgoDirect = 1,
    miopenConvolutionBwdWeightsAlgoWinograd = 3,
    miopenConvolutionBwdWeightsAlgoImplicitGEMM = 5,
}

/// How a solution works, in any direction.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum miopenConvAlgorithm_t {
    miopenConvolutionAlgoGEMM = 0,
    miopenConvolutionAlgoDirect = 1,
    miopenConvolutionAlgoFFT = 2,
    miopenConvolutionAlgoWinograd = 3,
    miopenConvolutionAlgoImplicitGEMM = 5,
}

impl From<Algorithm> for miopenConvAlgorithm_t {
    fn from(algorithm: Algorithm) -> Self {
        match algorithm {
            Algorithm::Direct => Self::miopenConvolutionAlgoDirect,
            Algorithm::ImplicitGemm => Self::miopenConvolutionAlgoImplicitGEMM,
        }
    }
}

/// In C, `algorithm` is an anonymous union of the three directions' enums, so cbindgen.toml spells this struct out.
/// cbindgen:ignore
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct miopenConvAlgoPerf_t {
    pub algorithm: c_int,
    pub time: f32,
    pub memory: usize,
}

/// One way to run a convolution in Immediate mode.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct miopenConvSolution_t {
    /// In milliseconds. An estimate, unless Find has measured this solution.
    pub time: f32,
    /// The bytes of workspace that the Immediate call must be given.
    pub workspace_size: usize,
    /// Never 0, and the same in later releases.
    pub solution_id: u64,
    pub algorithm: miopenConvAlgorithm_t,
}
