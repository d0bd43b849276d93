//! Several operations as one.

mod plans;
mod problem;
mod sequence;

pub use problem::{Fusion, Scalars, Stage};
pub use sequence::{Sequence, Step};
