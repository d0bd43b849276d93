//! Max and average pooling, forward and backward.

mod direct;
mod gather;
mod plain;
mod planes;
mod problem;
mod rows;
mod shape;
mod staged;
mod teams;
mod tile;

pub use problem::{Axis, Direction, IndexMode, Indices, Mode, Pooling, Window};

use crate::solver::Solver;

const SOLVERS: &[&dyn Solver<Pooling>] =
    &[&staged::Staged, &direct::Direct, &teams::Teams, &gather::Gather, &planes::Planes, &rows::Rows, &plain::Plain];
