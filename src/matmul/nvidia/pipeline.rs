//! The host's half of `kernels/matmul/nvidia/multiply.cl`: a group's roles, their registers and their local memory.

use super::pack::Image;
use super::{BAND, gather, pieces};
use crate::matmul::job::{Job, Tile};
use crate::matmul::view::View;
use crate::runtime::{Dialect, ITEM_REGISTERS, Launch, Plan, Program, UNIT_REGISTERS};
use crate::tensor::DataType;

const ROLE_ITEMS: u64 = 128;
const MOST_STAGES: u64 = 8;

/// The fewest registers with which a loader or a splitter does not spill.
const LOADER_REGISTERS: u64 = 56;
/// The same for any role, loads through registers included.
const LEAST_SHARE: u64 = 80;

/// Copies of under 16 bytes pass through the first cache, which is what local memory leaves over.
const CACHE_FOR_NARROW_COPIES: u64 = 64 << 10;

/// See `tensor_map.cl`.
const TENSOR_MAP_BYTES: u64 = 128;

/// How a factor's tiles reach local memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The loaders read vectors from where the factor is.
    Loaded,
    /// A pass writes an image of ready tiles first.
    Packed,
    /// Hopper's copy engine cuts tiles from where the factor is.
    Mapped,
}

#[derive(Clone, Copy)]
pub struct Pipeline {
    /// Or else `mma.sync`.
    pub wgmma: bool,
    local_bytes: u64,
    pub data_type: DataType,
    pub tile: Tile,
    /// Those of A and B.
    pub sources: [Source; 2],
    pub loaders: u64,
    stages: u64,
}

impl Pipeline {
    /// It must be [`fitted_to`](Self::fitted_to) a job before it runs.
    pub fn new(wgmma: bool, local_bytes: u64, data_type: DataType, tile: Tile, sources: [Source; 2]) -> Self {
        Self { wgmma, local_bytes, data_type, tile, sources, loaders: 0, stages: 0 }
    }

    /// All else keeps to Ampere's instructions, so that what runs on Hopper is what runs there.
    fn needs_hopper(&self) -> bool {
        self.wgmma || self.data_type == DataType::F64
    }

    /// Of one multiplier. `mma.sync` reads B into registers, so it gains from using each read twice.
    fn bands(&self) -> u64 {
        if !self.wgmma && self.tile.m == 4 * BAND { 2 } else { 1 }
    }

    fn multipliers(&self) -> u64 {
        self.tile.m / BAND / self.bands()
    }

    pub fn has_splitter(&self) -> bool {
        self.data_type == DataType::F32 && self.sources[1] == Source::Loaded
    }

    /// Whether a multiplier splits the next step of f32 while it waits for this one. That takes registers, and three
    /// multipliers keep the tensor cores busy without it.
    fn splits_ahead(&self) -> bool {
        self.wgmma && self.multipliers() <= 2 && !(self.has_splitter() && self.tile.n > 96)
    }

    fn roles(&self) -> u64 {
        self.multipliers() + self.loaders + u64::from(self.has_splitter())
    }

    fn register_share(&self) -> u64 {
        (UNIT_REGISTERS / ROLE_ITEMS / self.roles()).min(ITEM_REGISTERS) / 8 * 8
    }

    /// The registers of a multiplier's items and of the others', where equal shares would be too few for the first.
    fn registers(&self) -> Option<[u64; 2]> {
        let (share, sums) = (self.register_share(), self.bands() * self.tile.n / 2);
        let needed = match self.data_type {
            DataType::F32 if self.wgmma => 2 * sums + 48 + 32 * u64::from(self.splits_ahead()),
            DataType::F32 => sums + 96,
            DataType::F64 => 2 * sums + 88,
            _ => sums + if self.wgmma { 32 } else { 40 },
        };
        let spare = (share * self.roles()).saturating_sub(needed * self.multipliers());
        (needed > share).then_some([needed, spare / (self.roles() - self.multipliers()) / 8 * 8])
    }

    fn stages(&self, local_bytes: u64, is_wide: bool) -> u64 {
        let (Tile { m, n, k }, is_f32) = (self.tile, self.data_type == DataType::F32);
        let stage = 128 * if is_f32 && !self.has_splitter() { m } else { m + n } + if is_f32 { 6 * n * k } else { 0 };
        // The offsets and guards in the tables of `loader.cl` and `band.cl`, and the block that results pass through.
        let entries = 2 * (m + n + 4 * ROLE_ITEMS) + m + self.multipliers() * n;
        let blocks = self.multipliers() * BAND * 40 * self.data_type.accumulator().size();
        let fixed = entries * if is_wide { 8 } else { 4 } + blocks + 2048;
        (local_bytes.saturating_sub(fixed) / stage).min(MOST_STAGES)
    }

    fn has_registers(&self) -> bool {
        let suffice = self.registers().is_none_or(|[_, rest]| self.needs_hopper() && rest >= LOADER_REGISTERS);
        // The assembler holds a single instruction to the equal share.
        suffice && (self.tile.n / 2 + 32).max(LEAST_SHARE) <= self.register_share()
    }

    /// A and B, each with the rows of its tile.
    pub fn factors<'a>(&self, job: &'a Job) -> [(&'a View, u64, Source); 2] {
        [(&job.views.a, self.tile.m, self.sources[0]), (&job.views.b, self.tile.n, self.sources[1])]
    }

    /// Those that the loaders read from where they are.
    pub fn loaded<'a>(&self, job: &'a Job) -> impl Iterator<Item = (&'a View, u64)> {
        self.factors(job)
            .into_iter()
            .filter_map(|(view, rows, source)| (source == Source::Loaded).then_some((view, rows)))
    }

    /// With the loaders and the stages that suit the job, unless it has no use for this pipeline or no room for it.
    pub fn fitted_to(self, job: &Job) -> Option<Self> {
        let is_16_bit = self.data_type.size() == 2;
        let suits = |(view, _, source): (&View, u64, Source)| match source {
            Source::Loaded => true,
            Source::Packed => !is_16_bit || view.vector < 8 || view.aligned_bytes() < 64,
            Source::Mapped => view.is_mappable(self.tile.k),
        };
        if !self.factors(job).into_iter().all(suits) {
            return None;
        }
        let narrowest = self.loaded(job).map(|(view, _)| view.vector_bytes()).min().unwrap_or(16);
        let with_room = |local_bytes| self.stages(local_bytes, job.views.is_wide());
        let mut stages = with_room(self.local_bytes);
        if is_16_bit && narrowest < 16 {
            stages = stages.min(with_room(self.local_bytes - CACHE_FOR_NARROW_COPIES).max(3));
        }
        // Loads through registers wait for memory, and only more warps can fill that time.
        let counts: &[u64] = if narrowest < 4 { &[4, 2, 1] } else { &[1] };
        let mut choices = counts.iter().map(|&loaders| Self { loaders, stages, ..self });
        choices.find(Self::has_registers).filter(|_| stages >= 2)
    }

    fn program(&self, job: &Job) -> Program {
        let [multiplier_registers, loader_registers] = self.registers().unwrap_or_default();
        let mut program = job
            .program(if self.wgmma { "matmul/nvidia/wgmma.cl" } else { "matmul/nvidia/mma.cl" }, 8)
            .dialect(if self.needs_hopper() { Dialect::Sm90a } else { Dialect::OpenCl })
            .flag("IS_HOPPER", self.needs_hopper())
            // Such a kernel neither gathers nor blends, which shortens the compile of a plan that needs a second program.
            .flag("WRITES_PARTIALS", job.writes_partials())
            .define("PIECES", pieces(self.data_type))
            .define("BANDS", self.bands())
            .define("LOADERS", self.loaders * ROLE_ITEMS)
            .define("STAGES", self.stages)
            .define("MULTIPLIER_REGISTERS", multiplier_registers)
            .define("LOADER_REGISTERS", loader_registers);
        for (name, source) in ["A", "B"].into_iter().zip(self.sources) {
            program = program.flag(format!("{name}_PACKED"), source == Source::Packed);
            program = program.flag(format!("{name}_MAPPED"), source == Source::Mapped);
            // What the kernel does not see of a factor's form must not make programs differ.
            let unseen: &[_] = match source {
                Source::Loaded => &[],
                Source::Packed => &["ALONG_ROWS", "FLAT", "GUARDED", "VECTOR"],
                Source::Mapped => &["FLAT", "VECTOR"],
            };
            for &property in unseen {
                program = program.flag(format!("{name}_{property}"), property == "VECTOR");
            }
        }
        if !self.wgmma {
            return program;
        }
        let each = |spelling: fn(u64) -> String| Vec::from_iter((0..self.tile.n / 2).map(spelling));
        program
            .define("PRODUCT_NAMES", format!("\"{}\"", each(|i| format!("product{i}")).join(", ")))
            .define("EACH_PRODUCT(X)", each(|i| format!("X({i}) ")).concat())
            .flag("SPLITS_AHEAD", self.splits_ahead())
    }

    pub fn launch(&self, job: &Job, plan: &mut Plan) {
        let groups = job.items().min(job.device.compute_units);
        let launch = job.with_arguments(Launch::new(self.program(job), "multiply", groups, self.roles() * ROLE_ITEMS));
        let mut launch = gather::with_arguments(launch, job, plan);
        for (image, source) in Image::of_factors(job).iter().zip(self.sources) {
            launch = match source {
                Source::Loaded => launch.no_buffer(),
                Source::Packed => launch.buffer(image.launch(plan)),
                Source::Mapped => launch.buffer(plan.reserve(groups * TENSOR_MAP_BYTES)),
            };
        }
        plan.launches.push(launch);
    }
}
