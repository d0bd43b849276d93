//! Find 2.0: problems go in, and solutions come out that can be run, saved and loaded.

mod problem;

mod options;

mod solution;

mod saved;

pub use options::*;
pub use problem::*;
pub use solution::*;
