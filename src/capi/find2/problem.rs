//! Problems, built one tensor at a time.

use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;

use crate::capi::argument::Argument;
use crate::capi::{
    guard, miopenConvolutionDescriptor, miopenConvolutionDescriptor_t, miopenStatus_t, miopenTensorDescriptor,
    miopenTensorDescriptor_t,
};
use crate::conv::Direction;
use crate::error::{Error, Result};

versioned!(miopenCreateConvProblem, miopenDestroyProblem, miopenSetProblemTensorDescriptor);

/// Which tensor a problem computes: Y, X or W, in this order.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenProblemDirection_t {
    miopenProblemDirectionForward = 0,
    miopenProblemDirectionBackward = 1,
    miopenProblemDirectionBackwardWeights = 2,
}

/// Names a tensor by its place in the forward convolution, whatever the problem's direction.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern)]
pub enum miopenTensorArgumentId_t {
    miopenTensorArgumentIdInvalid = 0,
    miopenTensorConvolutionX = 1,
    miopenTensorConvolutionW = 2,
    miopenTensorConvolutionY = 3,
}

impl Argument<MaybeUninit<miopenTensorArgumentId_t>> {
    /// 0, 1 and 2 for X, W and Y.
    pub unsafe fn index(self) -> Result<usize> {
        let index = (unsafe { self.read() }? as usize).checked_sub(1);
        index.ok_or_else(|| Error::BadParm(format!("{} is miopenTensorArgumentIdInvalid", self.name)))
    }
}

/// Unwraps what was given for X, W and Y. `owner` is the argument that should have held it.
pub(super) fn all_three<T>(given: [Option<T>; 3], owner: &str) -> Result<[T; 3]> {
    let missing = |name| Error::InvalidValue(format!("{owner} lacks miopenTensorConvolution{name}"));
    let [x, w, y] = given;
    Ok([x.ok_or_else(|| missing('X'))?, w.ok_or_else(|| missing('W'))?, y.ok_or_else(|| missing('Y'))?])
}

#[derive(Debug)]
pub struct miopenProblem {
    pub(super) descriptor: miopenConvolutionDescriptor,
    pub(super) direction: Direction,
    pub(super) tensors: [Option<miopenTensorDescriptor>; 3],
}

/// An operation and its tensors' descriptors, for `miopenFindSolutions`.
pub type miopenProblem_t = *mut miopenProblem;

/// Creates a problem from a copy of a convolution descriptor. It then needs the descriptors of X, W and Y.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenCreateConvProblem(
    problem: *mut miopenProblem_t,
    operatorDesc: miopenConvolutionDescriptor_t,
    direction: MaybeUninit<miopenProblemDirection_t>,
) -> miopenStatus_t {
    guard(|| unsafe {
        let (descriptor, direction) = (arg!(operatorDesc).get()?.clone(), arg!(direction).read()? as usize);
        arg!(problem).create(miopenProblem {
            descriptor,
            direction: Direction::ALL[direction],
            tensors: [None, None, None],
        })
    })
}

/// Gives a problem a copy of one tensor's descriptor, in place of any earlier one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenSetProblemTensorDescriptor(
    problem: miopenProblem_t,
    id: MaybeUninit<miopenTensorArgumentId_t>,
    descriptor: miopenTensorDescriptor_t,
) -> miopenStatus_t {
    guard(|| unsafe {
        arg!(problem).get_mut()?.tensors[arg!(id).index()?] = Some(arg!(descriptor).descriptor()?.clone());
        Ok(())
    })
}

/// Frees a problem. Its solutions stay valid. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopenDestroyProblem(problem: miopenProblem_t) -> miopenStatus_t {
    guard(|| unsafe { arg!(problem).destroy() })
}
