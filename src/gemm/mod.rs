//! General matrix multiplication: C = alpha * op(A) * op(B) + beta * C.

mod problem;

pub use problem::{Gemm, Geometry, Matrix};
