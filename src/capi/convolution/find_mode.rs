//! How much a descriptor's Find measures. Upstream leaves these exports out of its header and their callers declare
//! them, so declaring them in ours would clash.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use bytemuck::CheckedBitPattern;
use miopenConvolutionFindMode_t::*;

use super::miopenConvolutionDescriptor_t;
use crate::capi::argument::as_enum;
use crate::capi::{guard, miopenStatus_t};
use crate::log;
use crate::solver::Effort;

versioned!(
    miopenSetConvolutionFindMode,
    miopenGetConvolutionFindMode,
    miopenHiddenSetConvolutionFindMode,
    miopenHiddenGetConvolutionFindMode,
);

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenConvolutionFindMode_t {
    miopenConvolutionFindModeNormal = 1,
    miopenConvolutionFindModeFast = 2,
    miopenConvolutionFindModeHybrid = 3,
    miopenConvolutionFindModeReserved_4 = 4,
    miopenConvolutionFindModeDynamicHybrid = 5,
}

pub(super) static DEFAULT_FIND_MODE: LazyLock<miopenConvolutionFindMode_t> = LazyLock::new(|| {
    let choices = [
        ("NORMAL", 1, miopenConvolutionFindModeNormal),
        ("FAST", 2, miopenConvolutionFindModeFast),
        ("HYBRID", 3, miopenConvolutionFindModeHybrid),
        ("DYNAMIC_HYBRID", 5, miopenConvolutionFindModeDynamicHybrid),
    ];
    log::choice("MIOPEN_FIND_MODE", &choices).unwrap_or(miopenConvolutionFindModeDynamicHybrid)
});

impl miopenConvolutionFindMode_t {
    /// Fast mode runs nothing, even for a caller who asks for a search.
    pub(super) fn effort(self, exhaustive: bool) -> Effort {
        match self {
            miopenConvolutionFindModeFast => Effort::Estimate,
            _ if exhaustive => Effort::Exhaustive,
            miopenConvolutionFindModeNormal => Effort::LikelyAgain,
            _ => Effort::Likely,
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetConvolutionFindMode(
    convDesc: miopenConvolutionDescriptor_t,
    findMode: MaybeUninit<miopenConvolutionFindMode_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(convDesc).get_mut()?.find_mode = arg!(findMode).read()?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenGetConvolutionFindMode(
    convDesc: miopenConvolutionDescriptor_t,
    findMode: *mut miopenConvolutionFindMode_t,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(findMode).set(arg!(convDesc).get()?.find_mode) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenHiddenSetConvolutionFindMode(
    convDesc: miopenConvolutionDescriptor_t,
    findMode: c_int,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(convDesc).get_mut()?.find_mode = as_enum("findMode", findMode)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenHiddenGetConvolutionFindMode(
    convDesc: miopenConvolutionDescriptor_t,
    findMode: *mut c_int,
) -> miopenStatus_t {
    guard(|| unsafe { arg!(findMode).set(arg!(convDesc).get()?.find_mode as c_int) })
}
