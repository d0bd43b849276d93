//! Convolution in its three directions.

mod problem;

pub use problem::{Convolution, Direction, SpatialAxis, Window};
