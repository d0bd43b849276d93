//! The `wgmma` main loop: its configurations, their resources and their cost.

use std::fmt;

use super::pack::Image;
use super::{BAND, band_storage, copies, gather, is_accurate, program, tile};
use crate::matmul::job::{Job, Tile};
use crate::matmul::planner::MainLoop;
use crate::matmul::view::View;
use crate::runtime::{Capabilities, Dialect, Launch, Plan};
use crate::solver::{Refusal, needs};
use crate::tensor::DataType;

/// The driver reports 48 KiB, but a kernel's own arrays may take this much.
const LOCAL_BYTES: u64 = 227 << 10;
const ROLE_ITEMS: u64 = 128;

const F32_TILES: [[u64; 2]; 9] =
    [[128, 128], [128, 96], [128, 64], [192, 64], [64, 64], [128, 48], [128, 32], [192, 32], [128, 16]];
const HALF_TILES: [[u64; 2]; 9] =
    [[128, 256], [256, 128], [128, 192], [128, 128], [128, 64], [192, 64], [64, 64], [128, 32], [128, 16]];

#[derive(Clone, Copy)]
pub struct Hopper {
    data_type: DataType,
    tile: Tile,
    /// Whether A and B come from packed images.
    packed: [bool; 2],
}

impl Hopper {
    fn multipliers(&self) -> u64 {
        self.tile.m / BAND
    }

    fn has_splitter(&self) -> bool {
        self.data_type == DataType::F32 && !self.packed[1]
    }

    /// Whether a multiplier splits the next step of f32 while it waits for this one. That takes registers, and three
    /// multipliers keep the tensor cores busy without it.
    fn splits_ahead(&self) -> bool {
        self.multipliers() <= 2 && !(self.has_splitter() && self.tile.n > 96)
    }

    fn roles(&self) -> u64 {
        self.multipliers() + 1 + u64::from(self.has_splitter())
    }

    /// The registers of a multiplier's items and of the others', where equal shares would be too few for the first.
    fn registers(&self) -> Option<[u64; 2]> {
        let share = (512 / self.roles()).min(255) / 8 * 8;
        let needed = if self.data_type == DataType::F32 {
            self.tile.n + 48 + 24 * u64::from(self.splits_ahead())
        } else {
            self.tile.n / 2 + 32
        };
        let rest =
            (share * self.roles()).saturating_sub(needed * self.multipliers()) / (self.roles() - self.multipliers());
        (needed > share).then_some([needed, rest / 8 * 8])
    }

    fn stages(&self) -> u64 {
        let Tile { m, n, k } = self.tile;
        let staged_rows = if self.data_type == DataType::F32 && self.packed[1] { m } else { m + n };
        let stage = 128 * staged_rows + if self.data_type == DataType::F32 { 6 * n * k } else { 0 };
        let places = (m + n + 4 * ROLE_ITEMS) * 16;
        let fixed = self.multipliers() * band_storage(self.tile, self.data_type) + places + 2048;
        ((LOCAL_BYTES - fixed) / stage).min(8)
    }

    /// The cycles of one step, at the clock that the device reports. Other work slows down while tensor cores run, so
    /// the parts add up more than they overlap.
    fn step_cycles(&self, job: &Job) -> f64 {
        let (Tile { m, n, .. }, multipliers) = (self.tile, self.multipliers() as f64);
        let direct = [(&job.views.a, m), (&job.views.b, n)].into_iter().zip(self.packed).filter(|(_, packed)| !packed);
        let loader: f64 = direct
            .map(|((view, rows), _)| {
                let is_synchronous = view.vector * self.data_type.size() < 4;
                copies(view, rows) * if is_synchronous { 2.0 } else { 1.0 } * (0.75 + 0.25 * view.lines as f64)
            })
            .sum();
        let n = n as f64;
        if self.data_type != DataType::F32 {
            return (multipliers * (150.0 + 2.3 * n) + 2.0 * loader).max(200.0 + 10.0 * loader);
        }
        let splitter = if self.has_splitter() { 40.0 + 3.3 * n } else { 0.0 };
        (multipliers.max(1.6) * (300.0 + 5.3 * n) + 2.0 * loader + splitter).max(10.0 * loader)
    }
}

impl MainLoop for Hopper {
    const GATHERS: bool = true;

    fn configurations(data_type: DataType, device: &Capabilities) -> Result<Vec<Self>, Refusal> {
        needs(device.nvidia == Some((9, 0)), "the device is no Hopper GPU")?;
        needs(data_type != DataType::F64, "wgmma has no f64")?;
        let (tiles, packings): (_, &[[bool; 2]]) = match data_type {
            DataType::F32 => (F32_TILES, &[[false, true], [false, false]]),
            _ => (HALF_TILES, &[[false, false], [false, true], [true, false], [true, true]]),
        };
        let with_packings =
            |shape| packings.iter().map(move |&packed| Self { data_type, tile: tile(data_type, shape), packed });
        Ok(tiles.into_iter().flat_map(with_packings).collect())
    }

    fn tile(&self) -> Tile {
        self.tile
    }

    fn concurrency(&self, device: &Capabilities) -> u64 {
        device.compute_units
    }

    fn seconds(&self, job: &Job) -> Option<f64> {
        // Packing 16-bit tiles only helps where they cannot be copied in whole vectors.
        let needless = |view: &View, packed| packed && self.data_type != DataType::F32 && view.vector == 8;
        if !is_accurate(job) || needless(&job.views.a, self.packed[0]) || needless(&job.views.b, self.packed[1]) {
            return None;
        }
        let (device, c) = (job.device, &job.views.c);
        let store_vector = if job.splits() > 1 { 4 } else { c.vector.min(4) };
        let store = 500.0 + (self.tile.m * self.tile.n) as f64 * (0.06 + 0.1 * c.lines as f64 / store_vector as f64);
        let rounds = job.items().div_ceil(device.compute_units) as f64;
        let cycles = 3000.0 + rounds * (job.split_steps as f64 * self.step_cycles(job) + store);

        let images = Image::of_factors(job).into_iter().zip(self.packed).filter(|(_, packed)| *packed);
        let (packing, image_bytes) =
            images.fold((0.0, 0.0), |sum, (image, _)| (sum.0 + image.seconds(), sum.1 + image.bytes() as f64));
        let memory = job.memory_seconds() + 0.33 * image_bytes / device.bandwidth();
        let main = ((cycles / device.clock_hz).powi(4) + memory.powi(4)).powf(0.25);
        Some(packing + gather::seconds(job)? + device.launch_seconds() + main)
    }

    fn launch(&self, job: &Job, plan: &mut Plan) {
        let mut images = [job.views.a.matrix.location; 2];
        for (factor, image) in Image::of_factors(job).iter().enumerate().filter(|(factor, _)| self.packed[*factor]) {
            images[factor] = image.launch(plan);
        }
        let sums = |spelling: fn(u64) -> String| Vec::from_iter((0..self.tile.n / 2).map(spelling)).join(", ");
        let [multiplier_registers, loader_registers] = self.registers().unwrap_or_default();
        let program = program(job, "matmul/nvidia/hopper.cl", self.stages(), self.packed)
            .dialect(Dialect::Sm90a)
            .define("SUM_NAMES", format!("\"{}\"", sums(|i| format!("%{i}"))))
            .define("SUM_OPERANDS", sums(|i| format!("\"+f\"(sums[{i}])")))
            .flag("SPLITS_AHEAD", self.splits_ahead())
            .define("MULTIPLIER_REGISTERS", multiplier_registers)
            .define("LOADER_REGISTERS", loader_registers);
        let groups = job.items().min(job.device.compute_units);
        let launch = job.with_arguments(Launch::new(program, "multiply", groups, self.roles() * ROLE_ITEMS));
        let launch = gather::with_arguments(launch, job, plan);
        plan.launches.push(launch.buffer(images[0]).buffer(images[1]));
    }
}

impl fmt::Display for Hopper {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.tile.m, self.tile.n)?;
        match self.packed {
            [false, false] => Ok(()),
            [a, b] => write!(f, ",packed={}{}", if a { "a" } else { "" }, if b { "b" } else { "" }),
        }
    }
}
