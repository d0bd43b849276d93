//! Convolution in its three directions.

mod blocked;
mod problem;

pub use blocked::BlockedConvolution;
pub use problem::{Convolution, Direction, SpatialAxis, Window};
