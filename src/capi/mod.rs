//! The exported C functions, one file to a family. C names, raw pointers and status codes end here.
//!
//! An export runs its body in [`guard`], reads its arguments through `arg!` and is listed in its own file's
//! `versioned!`. Its doc comment goes into the header: regenerate that with `UPDATE_HEADERS=1 cargo test --test headers`.
//!
//! # Safety
//! Every export trusts that each non-null pointer is what the header says it is.

#![allow(non_camel_case_types, non_upper_case_globals, clippy::missing_safety_doc, clippy::too_many_arguments)]

#[macro_use]
mod argument;
#[macro_use]
mod boundary;
mod allocator;
mod streams;

/// cbindgen:ignore
mod gemm;

// The header lists the families in this order.

mod status;

mod handle;

mod tensor;

mod convolution;

mod find2;

mod pooling;

mod tensor_ops;

mod activation;

mod batch_norm;

mod softmax;

mod lrn;

mod fusion;

pub use activation::*;
pub use allocator::{miopenAllocatorFunction, miopenDeallocatorFunction};
pub use batch_norm::*;
use boundary::guard;
pub use convolution::*;
pub use find2::*;
pub use fusion::*;
pub use gemm::*;
pub use handle::*;
pub use lrn::*;
pub use pooling::*;
pub use softmax::*;
pub use status::*;
pub use tensor::*;
pub use tensor_ops::*;
