//! Main loops for NVIDIA's tensor cores, through inline PTX.

mod gather;
mod hopper;
mod mma;
mod pack;

pub use hopper::Hopper;
pub use mma::Mma;

use super::job::{Job, Tile};
use super::view::View;
use crate::runtime::Program;
use crate::tensor::DataType;

/// The rows that four warps hold.
const BAND: u64 = 64;

/// Tensor cores truncate as they accumulate. Up to this depth, the drift stays far below a 16-bit result's last place.
const DEEPEST_16_BIT_SUM: u64 = 1 << 15;

/// The 16-bit pieces that stand for one element.
fn pieces(data_type: DataType) -> u64 {
    if data_type == DataType::F32 { 3 } else { 1 }
}

/// One step takes 128 bytes of each row.
fn tile(data_type: DataType, [m, n]: [u64; 2]) -> Tile {
    Tile { m, n, k: 128 / data_type.size() }
}

fn is_accurate(job: &Job) -> bool {
    job.views.data_type().size() > 2 || job.split_steps * job.tile.k <= DEEPEST_16_BIT_SUM
}

/// The copies that bring one step of a factor's tile into local memory, in warp-wide instructions.
fn copies(view: &View, rows: u64) -> f64 {
    (rows * 128) as f64 / (32 * view.vector * view.matrix.data_type.size()) as f64
}

/// What `band.cl` keeps in local memory for one band, at most.
fn band_storage(tile: Tile, data_type: DataType) -> u64 {
    BAND * 40 * data_type.accumulator().size() + (BAND + tile.n) * 16
}

fn program(job: &Job, file: &'static str, stages: u64, packed: [bool; 2]) -> Program {
    let mut program = job.program(file, 8).define("PIECES", pieces(job.views.data_type())).define("STAGES", stages);
    for (name, packed) in ["A", "B"].into_iter().zip(packed) {
        program = program.flag(format!("{name}_PACKED"), packed);
        if packed {
            // Every image has the same form, so one program serves all sources.
            for property in ["ALONG_ROWS", "FLAT", "GUARDED", "VECTOR"] {
                program = program.flag(format!("{name}_{property}"), property == "VECTOR");
            }
        }
    }
    program
}
