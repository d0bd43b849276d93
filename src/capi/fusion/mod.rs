//! Fusion plans: lists of operators that run as few kernels as they can.

mod plan;

mod operators;

mod arguments;

mod lowering;

mod convolution;

pub use arguments::*;
pub use convolution::*;
pub use operators::*;
pub use plan::*;
