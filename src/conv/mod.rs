//! Convolution in its three directions.

mod blocked;
mod detour;
mod direct;
mod implicit_gemm;
mod lowering;
mod merged;
mod plain;
mod problem;
mod relaid;
mod solvers;

pub use blocked::BlockedConvolution;
pub use problem::{Convolution, Direction, SpatialAxis, Window};
