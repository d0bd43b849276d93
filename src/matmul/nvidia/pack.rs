//! The pass that writes a factor as an image of ready tiles. It pays when each tile is then used many times.

use super::pieces;
use crate::matmul::job::Job;
use crate::matmul::view::View;
use crate::runtime::{Divisor, Launch, Location, Plan, Program};

const ITEMS: u64 = 256;
const PASSES: u64 = 4;
const CHUNK: u64 = 8;

/// A or B of a job, padded to whole tiles.
pub struct Image<'a> {
    job: &'a Job<'a>,
    view: &'a View,
    rows: u64,
}

impl<'a> Image<'a> {
    pub fn of_factors(job: &'a Job) -> [Self; 2] {
        let [row_tiles, column_tiles, _] = job.counts();
        let image = |view, rows| Self { job, view, rows };
        [image(&job.views.a, row_tiles * job.tile.m), image(&job.views.b, column_tiles * job.tile.n)]
    }

    fn steps(&self) -> u64 {
        self.job.counts()[2]
    }

    pub fn bytes(&self) -> u64 {
        let line = 2 * self.job.tile.k * pieces(self.job.views.data_type());
        (self.job.views.batch * self.steps()).saturating_mul(self.rows * line)
    }

    pub fn seconds(&self) -> f64 {
        let (device, is_16_bit) = (self.job.device, self.job.views.data_type().size() == 2);
        let has_narrow_loads = is_16_bit && (self.view.along_rows || self.view.vector < 8);
        let bytes = self.view.bytes() + if has_narrow_loads { 2.2 } else { 1.0 } * self.bytes() as f64;
        // A plain copy of a small factor runs within the second cache.
        let is_cached = is_16_bit && !has_narrow_loads && bytes < device.cache_bytes();
        device.roofline(0.0, if is_cached { 0.6 } else { 1.2 } * bytes)
    }

    /// Adds the pass, and returns where it leaves the image.
    pub fn launch(&self, plan: &mut Plan) -> Location {
        let (view, data_type) = (self.view, self.job.views.data_type());
        // Along k, long runs coalesce. Across it, just enough chunks fill whole sectors of the image.
        let chunks_per_group = if view.along_rows { data_type.size() } else { 16 };
        let depth_blocks = (self.steps() * self.job.tile.k).div_ceil(chunks_per_group * CHUNK);
        let row_blocks = self.rows.div_ceil(ITEMS / chunks_per_group * PASSES);
        let program = Program::new("matmul/nvidia/pack.cl")
            .define("INPUT", data_type)
            .flag("WIDE", view.is_wide())
            .define("PIECES", pieces(data_type))
            .define("TILE_K", self.job.tile.k)
            .define("ITEMS", ITEMS)
            .define("PASSES", PASSES)
            .define("CHUNKS_PER_GROUP", chunks_per_group);
        let program = view.define(program, "FACTOR", if view.along_rows { 1 } else { CHUNK });
        let image = plan.reserve(self.bytes());
        let launch = Launch::new(program, "pack", depth_blocks * row_blocks * self.job.views.batch, ITEMS)
            .buffer(view.matrix.location)
            .value(view.factor_argument())
            .buffer(image)
            .value([self.rows as u32, self.steps() as u32])
            .value(Divisor::new(depth_blocks))
            .value(Divisor::new(row_blocks));
        plan.launches.push(launch);
        image
    }
}
