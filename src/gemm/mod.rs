//! General matrix multiplication: C = alpha * op(A) * op(B) + beta * C.

mod outer;
mod plain;
mod problem;
mod solvers;
mod tiled;

pub use problem::{Gemm, Geometry, Matrix};
