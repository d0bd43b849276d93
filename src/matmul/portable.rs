//! The main loop for any GPU: plain multiply-adds from local memory, with no assumption about the warp size.

use std::fmt;

use super::job::{Job, Tile};
use super::planner::MainLoop;
use super::view::View;
use crate::runtime::{Capabilities, Launch, Plan, UNIT_REGISTERS};
use crate::solver::Refusal;
use crate::tensor::DataType;

const WIDEST: u64 = 4;

#[derive(Clone, Copy)]
pub struct Portable {
    tile: Tile,
    /// The rows and columns of C that one work-item keeps in registers.
    patch: [u64; 2],
    /// The work-items on one patch. Their sums must fit in the buffers of A.
    sharers: u64,
}

const fn shape([m, n, k]: [u64; 3], patch: [u64; 2]) -> Portable {
    Portable { tile: Tile { m, n, k }, patch, sharers: 1 }
}

/// Every group is a multiple of 64 items, so it fills the SIMD units of 32- and 64-wide hardware alike.
const SHAPES: [Portable; 9] = [
    shape([128, 128, 16], [16, 8]),
    shape([128, 128, 8], [8, 8]),
    shape([128, 64, 16], [8, 8]),
    shape([64, 64, 8], [8, 8]),
    shape([64, 64, 16], [4, 4]),
    shape([128, 32, 16], [8, 4]),
    shape([128, 16, 16], [4, 4]),
    shape([32, 32, 16], [4, 4]),
    // For products too small to fill the device, which would otherwise wait on each step's loads.
    Portable { sharers: 4, ..shape([32, 32, 64], [4, 4]) },
];

impl Portable {
    fn group_size(&self) -> u64 {
        self.tile.m / self.patch[0] * (self.tile.n / self.patch[1]) * self.sharers
    }

    /// Two buffers for each factor, and the tables of places at their widest.
    fn local_bytes(&self, data_type: DataType) -> u64 {
        let Tile { m, n, k } = self.tile;
        2 * k * (m + n + 8) * data_type.accumulator().size() + (m + n + 4 * 64) * 16
    }
}

impl MainLoop for Portable {
    fn configurations(data_type: DataType, device: &Capabilities) -> Result<Vec<Self>, Refusal> {
        let fits = |shape: &Self| {
            let accumulator_bytes = shape.patch[0] * shape.patch[1] * data_type.accumulator().size();
            shape.group_size() <= device.max_work_group
                && shape.local_bytes(data_type) <= device.local_bytes
                && accumulator_bytes <= 512
        };
        Ok(SHAPES.into_iter().filter(fits).collect())
    }

    fn tile(&self) -> Tile {
        self.tile
    }

    fn concurrency(&self, device: &Capabilities) -> u64 {
        let registers = self.patch[0] * self.patch[1] * 3 / 2 + 40;
        let resident = if device.is_cpu { 1 } else { (UNIT_REGISTERS / (registers * self.group_size())).clamp(1, 8) };
        device.compute_units * resident
    }

    fn seconds(&self, job: &Job) -> Option<f64> {
        let (device, views, Tile { m, n, k }) = (job.device, job.views, self.tile);
        // In issue slots of one work-item's lane, a multiply-add being one.
        let fetch = |view: &View, rows: u64| {
            (rows * k) as f64 * (2.0 + (6.0 + view.lines as f64) / view.vector.min(WIDEST) as f64)
        };
        let per_multiply = 1.1 + 2.0 / self.patch[0] as f64 + 2.0 / self.patch[1] as f64;
        let double = if views.data_type() == DataType::F64 { 2.0 } else { 1.0 };
        let step = (m * n * k) as f64 * per_multiply * double + fetch(&views.a, m) + fetch(&views.b, n);
        let store = (m * n) as f64 * (8.0 + 4.0 * views.c.lines as f64) * if views.c.along_rows { 1.0 } else { 2.0 };
        let item = job.split_steps as f64 * step + store;

        let per_unit = job.items().div_ceil(device.compute_units);
        let resident = per_unit.min(self.concurrency(device) / device.compute_units) * self.group_size();
        // Too few resident items cannot hide latency. A CPU runs barriers as loops over the items.
        let efficiency = if device.is_cpu { 0.05 } else { (resident as f64 / 256.0).sqrt().min(1.0) };
        let slots_per_second = device.flops() / 2.0 / device.compute_units as f64 * efficiency;
        let start = device.launch_seconds() + 2400.0 / device.clock_hz;
        let tearing = job.torn_store_seconds(WIDEST / views.c.vector.min(WIDEST));
        Some(start + tearing + (per_unit as f64 * item / slots_per_second).hypot(job.memory_seconds()))
    }

    fn launch(&self, job: &Job, plan: &mut Plan) {
        let program = job.program("matmul/portable.cl", WIDEST);
        let program =
            program.define("PATCH_M", self.patch[0]).define("PATCH_N", self.patch[1]).define("SHARERS", self.sharers);
        plan.launches.push(job.with_arguments(Launch::new(program, "multiply", job.items(), self.group_size())));
    }
}

impl fmt::Display for Portable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Tile { m, n, k }, [rows, columns]) = (self.tile, self.patch);
        write!(f, "{m}x{n}x{k},patch={rows}x{columns}")
    }
}
