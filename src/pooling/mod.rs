//! Max and average pooling, forward and backward.

mod problem;

pub use problem::{Axis, Direction, IndexMode, Indices, Mode, Pooling, Window};
