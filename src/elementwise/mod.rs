//! The two mechanisms behind every memory-bound operation, maps and reductions, and the copies built on them.
//!
//! On a GPU, their plans assume that each operand starts on a multiple of 64 bytes, as buffers and workspace slices do.

mod copy;
mod map;
mod operation;
mod pad;
mod problem;
mod reduce;
mod space;
mod stencil;
mod transpose;

pub use copy::{copy_plan, copy_plans, fill_plan, scale_plan};
pub use operation::Operation;
pub use pad::pad_plan;
pub use problem::{Planner, alike, broadcast, check_float, check_output, conform, write_command, write_tensors};
pub use reduce::Reduction;
pub use stencil::Stencil;

use crate::runtime::{Capabilities, UNIT_REGISTERS};

/// The widest access that a GPU makes.
const VECTOR_BYTES: u64 = 16;

/// The elements of a vector on a CPU.
const CPU_WIDTH: u64 = 16;

/// Work-items that a GPU's compute unit holds, at these kernels' register counts.
const ITEMS_PER_UNIT: u64 = 1024;

/// The registers for each of [`ITEMS_PER_UNIT`] work-items, on a device whose compiler takes such a limit.
fn registers_when_full(device: &Capabilities) -> Option<u64> {
    device.nvidia.map(|_| UNIT_REGISTERS / ITEMS_PER_UNIT)
}

/// Elsewhere a kernel's registers may allow fewer work-items than the device reports.
fn largest_group(device: &Capabilities) -> u64 {
    device.group_size(if device.nvidia.is_some() { 1024 } else { 256 })
}

/// Powers of two from `widest` down to 2.
fn widths(widest: u64) -> impl Iterator<Item = u64> {
    (1..=widest.ilog2()).rev().map(|power| 1 << power)
}
