//! The main loop for CPUs: one work-item for each tile, which packs the factors into its cache and multiplies vectors.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use super::job::{Job, Tile};
use super::planner::MainLoop;
use super::view::View;
use crate::runtime::{Capabilities, Launch, Plan};
use crate::solver::{Refusal, needs};
use crate::tensor::DataType;

const CACHE_LINE: u64 = 64;
const PATCH_COLUMNS: u64 = 6;

/// No side of a tile is longer. It is a power of two.
const LONGEST_SPAN: u64 = 1024;

/// The sides that tiles may have: multiples of every panel, of the patch, and of every vector.
const ROWS: [u64; 7] = [64, 128, 192, 256, 384, 512, 1024];
const COLUMNS: [u64; 7] = [24, 66, 132, 258, 384, 516, 1020];
/// A step is one sequential sum, so deeper ones would round worse.
const DEPTHS: [u64; 3] = [32, 128, 256];

#[derive(Clone, Copy)]
pub struct Cpu {
    tile: Tile,
    /// Sums in one vector register, and the bytes of each.
    lanes: u64,
    sum_bytes: u64,
    /// The registers along m in the microkernel's patch.
    panel_vectors: u64,
}

/// Mirrors `kernels/matmul/cpu.cl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Blocking {
    sides: [u32; 3],
    pitches: [u32; 4],
    starts: [u32; 3],
    along_rows: [u32; 3],
}

impl Cpu {
    fn panel(&self) -> u64 {
        self.lanes * self.panel_vectors
    }

    /// The same number of tiles, all about as large.
    fn evened(&self, job: &Job) -> Tile {
        let ([m, n, _], [row_tiles, column_tiles, _]) = (job.views.lengths, job.counts());
        let unit = if row_tiles == 1 { self.lanes } else { self.panel() };
        let m = m.div_ceil(row_tiles).next_multiple_of(unit);
        Tile { m, n: n.div_ceil(column_tiles).next_multiple_of(PATCH_COLUMNS), k: self.tile.k }
    }

    /// The layout of local memory, and its bytes. Every block has room for whole vectors past its ends.
    fn blocking(&self, job: &Job) -> (Blocking, u64) {
        let Tile { m, n, k } = self.evened(job);
        let along_rows = [&job.views.a, &job.views.b, &job.views.c].map(|view| view.along_rows);
        let (lanes, line) = (self.lanes, CACHE_LINE / self.sum_bytes);
        // An odd number of cache lines spreads neighbouring lines over all of a cache's sets.
        let pitch = |length: u64| ((length + lanes).div_ceil(line) | 1) * line;
        let pitches = [pitch(m), pitch(n), pitch(k), pitch(k * self.panel())];
        let a_at = n.next_multiple_of(lanes) * pitches[0];
        let b_at = a_at + m.div_ceil(self.panel()) * pitches[3];
        let strip_at = b_at + if along_rows[1] { k * pitches[1] } else { PATCH_COLUMNS * pitches[2] };
        let end = strip_at + lanes * pitches[1].max(pitches[2]);
        let blocking = Blocking {
            sides: [m, n, k].map(|side| side as u32),
            pitches: pitches.map(|pitch| pitch as u32),
            starts: [a_at, b_at, strip_at].map(|start| start as u32),
            along_rows: along_rows.map(u32::from),
        };
        (blocking, end * self.sum_bytes + CACHE_LINE)
    }

    /// Cycles to move one element of a matrix between memory and the cache, in lines of this length.
    fn transfer_cycles(&self, view: &View, line: u64) -> f64 {
        let (run, spacing) = view.leading_run();
        let per_vector = if spacing > 2 { 1 } else { run.min(line).min(self.lanes) };
        // Prefetchers need a while to catch on to each line.
        let start = 40.0 / line as f64;
        start + 3.0 / per_vector as f64 + 0.08 * (spacing.min(16) * view.matrix.data_type.size()) as f64
    }

    fn tile_cycles(&self, job: &Job) -> f64 {
        let (views, Tile { m, n, k }) = (job.views, self.evened(job));
        let (n, k) = (n.min(views.lengths[1].next_multiple_of(2)), k.min(views.lengths[2]));
        let depth = (job.split_steps * k).min(views.lengths[2]);
        // A patch needs 8 registers in flight to keep two pipes full, and some steps of k to fill and drain.
        let patch = (m / self.lanes).min(self.panel_vectors) * n.min(PATCH_COLUMNS);
        let slowdown = (10.0 / patch as f64).max(1.0) * (1.0 + 8.0 / k as f64);
        let multiplying = (m / self.lanes * n * depth) as f64 / 2.0 * slowdown;

        let moving = |view: &View, rows: u64, columns: u64, is_transposed: bool| {
            let transposing = if is_transposed { 5.0 / self.lanes as f64 } else { 0.0 };
            self.transfer_cycles(view, if view.along_rows { rows } else { columns }) + transposing
        };
        let rows = m.min(views.lengths[0]);
        let packing =
            rows as f64 * moving(&views.a, rows, k, !views.a.along_rows) + n as f64 * moving(&views.b, n, k, false);
        let storing = (rows * n) as f64 * moving(&views.c, rows, n, !views.c.along_rows);
        multiplying + depth as f64 * packing + storing + 8.0 * (m + n + depth) as f64 + 500.0
    }
}

impl MainLoop for Cpu {
    fn configurations(data_type: DataType, device: &Capabilities) -> Result<Vec<Self>, Refusal> {
        needs(device.is_cpu, "the device is no CPU")?;
        let sum_bytes = data_type.accumulator().size();
        let floats = device.vector_width.clamp(4, 16).isolate_highest_one();
        // Only the widest vectors are sure to come with 32 registers.
        let (lanes, panel_vectors) = (floats * 4 / sum_bytes, if floats == 16 { 4 } else { 2 });
        let tiles =
            ROWS.into_iter().flat_map(|m| COLUMNS.into_iter().flat_map(move |n| DEPTHS.map(|k| Tile { m, n, k })));
        Ok(tiles.map(|tile| Self { tile, lanes, sum_bytes, panel_vectors }).collect())
    }

    fn tile(&self) -> Tile {
        self.tile
    }

    /// All tiles share a program.
    fn is_common(&self) -> bool {
        true
    }

    fn concurrency(&self, device: &Capabilities) -> u64 {
        device.compute_units
    }

    fn seconds(&self, job: &Job) -> Option<f64> {
        let (device, Tile { m, n, k }) = (job.device, self.tile);
        // A smaller tile that cuts the product into as many parts is the same plan.
        let repeats = |sides: &[u64], side: u64, length: u64| {
            sides.iter().any(|&smaller| smaller < side && length.div_ceil(smaller) == length.div_ceil(side))
        };
        let [rows, columns, depth] = job.views.lengths;
        let is_new = !(repeats(&ROWS, m, rows) || repeats(&COLUMNS, n, columns) || repeats(&DEPTHS, k, depth));
        if !is_new || self.blocking(job).1 > device.resident_bytes() {
            return None;
        }
        let rounds = job.items().div_ceil(device.compute_units);
        Some(device.launch_seconds() + rounds as f64 * self.tile_cycles(job) / device.clock_hz)
    }

    fn launch(&self, job: &Job, plan: &mut Plan) {
        let program = job
            .typed_program("matmul/cpu.cl")
            .define("LANES", self.lanes)
            .define("LANE_MASK", if self.sum_bytes == 8 { "long" } else { "int" })
            .define("PANEL_VECTORS", self.panel_vectors)
            .define("PATCH_COLUMNS", PATCH_COLUMNS)
            .define("LONGEST_SPAN", LONGEST_SPAN)
            .define("CACHE_LINE", CACHE_LINE);
        let (blocking, bytes) = self.blocking(job);
        let launch = job.with_arguments(Launch::new(program, "multiply", job.items(), 1));
        plan.launches.push(launch.value(blocking).value(job.views.a.span()).value(job.views.b.span()).local(bytes));
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}x{}", self.tile.m, self.tile.n, self.tile.k)
    }
}
