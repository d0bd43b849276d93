//! GEMM's solvers. Ids and names are public, and never change.

use super::Gemm;
use super::outer::Outer;
use super::plain::Plain;
use super::tiled::Tiled;
use crate::matmul::Splitting::{Split, Whole};
use crate::matmul::{CPU, MMA, PORTABLE, WGMMA};
use crate::solver::Solver;

pub const SOLVERS: &[&dyn Solver<Gemm>] = &[
    &Tiled { id: 8, name: "WgmmaGemm", engine: WGMMA, splitting: Whole },
    &Tiled { id: 9, name: "WgmmaGemmSplit", engine: WGMMA, splitting: Split },
    &Tiled { id: 6, name: "MmaGemm", engine: MMA, splitting: Whole },
    &Tiled { id: 7, name: "MmaGemmSplit", engine: MMA, splitting: Split },
    &Tiled { id: 4, name: "PortableGemm", engine: PORTABLE, splitting: Whole },
    &Tiled { id: 5, name: "PortableGemmSplit", engine: PORTABLE, splitting: Split },
    &Tiled { id: 2, name: "CpuGemm", engine: CPU, splitting: Whole },
    &Tiled { id: 3, name: "CpuGemmSplit", engine: CPU, splitting: Split },
    &Outer,
    &Plain,
];
