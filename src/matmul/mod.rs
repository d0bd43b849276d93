//! The matrix-product engine behind GEMM and the three directions of convolution.
//!
//! An operation states its work as [`Product`]s. Views turn a product's indices into addresses, a main loop for the
//! hardware at hand multiplies tiles, and one epilogue stores them.

mod cpu;
mod job;
mod nvidia;
mod planner;
mod portable;
mod product;
mod reduction;
mod view;

pub use planner::{Engine, Splitting};
pub use product::{Bound, Digit, Matrix, Motion, Product};

use planner::plans_with;

pub const CPU: Engine = plans_with::<cpu::Cpu>;
pub const PORTABLE: Engine = plans_with::<portable::Portable>;
pub const MMA: Engine = plans_with::<nvidia::Mma>;
pub const WGMMA: Engine = plans_with::<nvidia::Wgmma>;
