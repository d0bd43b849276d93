//! The `mma.sync` main loop: its configurations, their resources and their cost.

use std::fmt;

use super::pack::Image;
use super::{copies, gather, is_accurate, program, tile};
use crate::matmul::job::{Job, Tile};
use crate::matmul::planner::MainLoop;
use crate::runtime::{Capabilities, Launch, Plan};
use crate::solver::{Refusal, needs};
use crate::tensor::DataType;

const ITEMS: u64 = 256;
const TILES: [[u64; 2]; 9] =
    [[256, 128], [256, 96], [128, 128], [256, 64], [128, 96], [128, 64], [128, 48], [128, 32], [128, 16]];

#[derive(Clone, Copy)]
pub struct Mma {
    data_type: DataType,
    tile: Tile,
    stages: u64,
    /// How many groups share a multiprocessor.
    resident: u64,
}

/// The local memory of one multiprocessor, which the driver does not report.
fn local_bytes(capability: (u32, u32)) -> u64 {
    match capability {
        (8, 0 | 7) => 163 << 10,
        (9 | 10, _) => 227 << 10,
        _ => 99 << 10,
    }
}

impl Mma {
    fn fitting(data_type: DataType, tile: Tile, local_bytes: u64) -> Option<Self> {
        let Tile { m, n, k } = tile;
        let stage = 128 * m + if data_type == DataType::F32 { 6 * n * k } else { 128 * n };
        let sum_registers = m * n * data_type.accumulator().size() / 4 / ITEMS;
        let places = (m + n + 4 * ITEMS) * 16;
        let with = |resident: u64| {
            let stages = ((local_bytes / resident).saturating_sub(places + 1024) / stage).min(4);
            (stages >= 2 && sum_registers <= 128 / resident).then_some(Self { data_type, tile, stages, resident })
        };
        with(2).filter(|shared| shared.stages >= 3).or_else(|| with(1))
    }

    fn packs_b(&self) -> bool {
        self.data_type == DataType::F32
    }
}

impl MainLoop for Mma {
    const GATHERS: bool = true;

    fn configurations(data_type: DataType, device: &Capabilities) -> Result<Vec<Self>, Refusal> {
        let capability =
            device.nvidia.filter(|&capability| capability >= (8, 0)).ok_or("the device is no Ampere or later GPU")?;
        let is_data_center = matches!(capability, (8..=10, 0));
        needs(data_type != DataType::F32 || is_data_center, "six bf16 products would be slower than one in FP32")?;
        needs(data_type != DataType::F64 || capability == (9, 0), "f64 tiles need a Hopper GPU")?;
        Ok(TILES
            .into_iter()
            .filter_map(|shape| Self::fitting(data_type, tile(data_type, shape), local_bytes(capability)))
            .collect())
    }

    fn tile(&self) -> Tile {
        self.tile
    }

    fn concurrency(&self, device: &Capabilities) -> u64 {
        device.compute_units * self.resident
    }

    fn seconds(&self, job: &Job) -> Option<f64> {
        if !is_accurate(job) {
            return None;
        }
        let (device, views, Tile { m, n, k }) = (job.device, job.views, self.tile);
        let multiply_adds_per_cycle = match self.data_type {
            DataType::F64 => 115.0,
            DataType::F32 => 165.0,
            _ => 900.0,
        };
        let staging = copies(&views.a, m) + if self.packs_b() { 0.4 * n as f64 } else { copies(&views.b, n) };
        let splitting = if self.packs_b() { 2.0 * m as f64 } else { 0.0 };
        let step = (m * n * k) as f64 / multiply_adds_per_cycle + 2.0 * staging + splitting + 100.0;
        let per_unit = job.items().div_ceil(device.compute_units) as f64;
        let cycles = per_unit * (job.split_steps as f64 * step + 3000.0 + 0.15 * (m * n) as f64);
        let packing = if self.packs_b() { Image::of_factors(job)[1].seconds() } else { 0.0 };
        let main = ((cycles / device.clock_hz).powi(4) + job.memory_seconds().powi(4)).powf(0.25);
        Some(packing + gather::seconds(job)? + device.launch_seconds() + main)
    }

    fn launch(&self, job: &Job, plan: &mut Plan) {
        let image = if self.packs_b() { Image::of_factors(job)[1].launch(plan) } else { job.views.b.matrix.location };
        let program = program(job, "matmul/nvidia/mma.cl", self.stages, [false, self.packs_b()]);
        let launch =
            gather::with_arguments(job.with_arguments(Launch::new(program, "multiply", job.items(), ITEMS)), job, plan);
        plan.launches.push(launch.buffer(image));
    }
}

impl fmt::Display for Mma {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.tile.m, self.tile.n)
    }
}
