//! Convolution's solvers, each for all three directions. Ids and names are public, and never change.

use super::Convolution;
use super::direct::Direct;
use super::implicit_gemm::ImplicitGemm;
use super::plain::Plain;
use super::relaid::ChannelsLast;
use crate::matmul::Splitting::{Split, Whole};
use crate::matmul::{CPU, MMA, PORTABLE, WGMMA};
use crate::solver::Solver;

const WGMMA_WHOLE: ImplicitGemm = ImplicitGemm { id: 8, name: "WgmmaGemm", engine: WGMMA, splitting: Whole };
const WGMMA_SPLIT: ImplicitGemm = ImplicitGemm { id: 9, name: "WgmmaGemmSplit", engine: WGMMA, splitting: Split };
const MMA_WHOLE: ImplicitGemm = ImplicitGemm { id: 6, name: "MmaGemm", engine: MMA, splitting: Whole };
const MMA_SPLIT: ImplicitGemm = ImplicitGemm { id: 7, name: "MmaGemmSplit", engine: MMA, splitting: Split };
const PORTABLE_WHOLE: ImplicitGemm = ImplicitGemm { id: 4, name: "PortableGemm", engine: PORTABLE, splitting: Whole };
const PORTABLE_SPLIT: ImplicitGemm =
    ImplicitGemm { id: 5, name: "PortableGemmSplit", engine: PORTABLE, splitting: Split };
const DIRECT_WHOLE: Direct = Direct { id: 20, name: "Direct", splits: false };
const DIRECT_SPLIT: Direct = Direct { id: 21, name: "DirectSplit", splits: true };

pub const SOLVERS: &[&dyn Solver<Convolution>] = &[
    &WGMMA_WHOLE,
    &WGMMA_SPLIT,
    &ChannelsLast { id: 108, name: "WgmmaGemmRelaid", inner: &WGMMA_WHOLE },
    &ChannelsLast { id: 109, name: "WgmmaGemmSplitRelaid", inner: &WGMMA_SPLIT },
    &MMA_WHOLE,
    &MMA_SPLIT,
    &ChannelsLast { id: 106, name: "MmaGemmRelaid", inner: &MMA_WHOLE },
    &ChannelsLast { id: 107, name: "MmaGemmSplitRelaid", inner: &MMA_SPLIT },
    &PORTABLE_WHOLE,
    &PORTABLE_SPLIT,
    &ChannelsLast { id: 104, name: "PortableGemmRelaid", inner: &PORTABLE_WHOLE },
    &ChannelsLast { id: 105, name: "PortableGemmSplitRelaid", inner: &PORTABLE_SPLIT },
    &ImplicitGemm { id: 2, name: "CpuGemm", engine: CPU, splitting: Whole },
    &ImplicitGemm { id: 3, name: "CpuGemmSplit", engine: CPU, splitting: Split },
    &DIRECT_WHOLE,
    &DIRECT_SPLIT,
    &ChannelsLast { id: 120, name: "DirectRelaid", inner: &DIRECT_WHOLE },
    &ChannelsLast { id: 121, name: "DirectSplitRelaid", inner: &DIRECT_SPLIT },
    &Plain,
];
