//! Batch normalisation.

mod plans;
mod problem;

pub use problem::{BatchNorm, Mode, Pass, Scalars};
