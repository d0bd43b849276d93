//! A product cut into tiles for one main loop, and the kernel parameters that all main loops share.

use bytemuck::{Pod, Zeroable};

use super::view::View;
use super::{Matrix, Product};
use crate::runtime::{Capabilities, Divisor, Launch, Program, SECTOR_BYTES, Scalar};
use crate::solver::{Refusal, needs};
use crate::tensor::DataType;

/// A product with its views worked out.
#[derive(Clone, Debug)]
pub struct Views {
    pub a: View,
    pub b: View,
    pub c: View,
    /// m, n and k.
    pub lengths: [u64; 3],
    pub batch: u64,
    pub alpha: Scalar,
    pub beta: Scalar,
}

impl Views {
    pub fn of(product: &Product) -> Result<Self, Refusal> {
        // Kernels round an index up to whole tiles, and must still be able to divide it.
        const LONGEST: u64 = Divisor::LIMIT - 4096;
        let lengths = product.lengths();
        needs(lengths.iter().all(|&length| length <= LONGEST), "an index of the product nears 2^31")?;
        let view = |matrix| View::of(product, matrix).ok_or("the padded filter is too wide");
        let Product { alpha, beta, batch, .. } = *product;
        let (a, b, c) = (view(Product::A)?, view(Product::B)?, view(Product::C)?);
        Ok(Self { a, b, c, lengths, batch: batch.length, alpha, beta })
    }

    pub fn data_type(&self) -> DataType {
        self.a.matrix.data_type
    }

    pub fn is_wide(&self) -> bool {
        [&self.a, &self.b, &self.c].into_iter().any(View::is_wide)
    }

    /// What it adds if each store to C takes one element in every `spacing`, and so fills no sector of the cache.
    pub fn torn_store_seconds(&self, spacing: u64, device: &Capabilities) -> f64 {
        /// Writing part of a sector takes as long as moving this many bytes.
        const COST_BYTES: f64 = 50.0;
        if spacing == 1 || device.is_cpu {
            return 0.0;
        }
        let apart = spacing.saturating_mul(self.c.matrix.data_type.size()).min(SECTOR_BYTES);
        self.results() as f64 * apart as f64 / SECTOR_BYTES as f64 * COST_BYTES / device.bandwidth()
    }

    /// The elements of C.
    pub fn results(&self) -> u64 {
        self.lengths[0] * self.lengths[1] * self.batch
    }

    /// The elements from one split's partial sums to the next's: whole vectors of four.
    pub fn split_stride(&self) -> u64 {
        self.results().next_multiple_of(4)
    }

    /// The same product, stored unscaled as partial sums.
    pub fn into_partials(self, partials: Matrix) -> Self {
        Self { c: self.c.packed_like(partials), alpha: Scalar::ONE, beta: Scalar::ZERO, ..self }
    }
}

/// What one work-group computes, and how much of k it takes in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub m: u64,
    pub n: u64,
    pub k: u64,
}

const STRIPE_ROWS: u64 = 12;

/// Mirrors `kernels/matmul/tiling.cl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct TilingArgument {
    split_stride: u64,
    row_tiles: u32,
    column_tiles: u32,
    tiles: Divisor,
    stripe_tiles: Divisor,
    last_stripe_rows: Divisor,
    batch: Divisor,
    split_steps: u32,
    steps: u32,
    items: u32,
    padding: u32,
}

/// A work item is one tile of C over one split of k.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub views: &'a Views,
    pub device: &'a Capabilities,
    pub tile: Tile,
    /// The steps of k in every split but the last.
    pub split_steps: u64,
    /// The main kernel adds up the splits itself.
    pub gathers: bool,
}

impl Job<'_> {
    /// The tiles along m and n, and the steps along k.
    pub fn counts(&self) -> [u64; 3] {
        let [m, n, k] = self.views.lengths;
        [m.div_ceil(self.tile.m), n.div_ceil(self.tile.n), k.div_ceil(self.tile.k)]
    }

    pub fn splits(&self) -> u64 {
        self.counts()[2].div_ceil(self.split_steps)
    }

    /// Whether the main kernel leaves its splits' sums for a second kernel to add.
    pub fn writes_partials(&self) -> bool {
        self.splits() > 1 && !self.gathers
    }

    pub fn tiles(&self) -> u64 {
        self.counts()[0] * self.counts()[1] * self.views.batch
    }

    pub fn items(&self) -> u64 {
        self.tiles() * self.splits()
    }

    /// What the main kernel writes: C, or partial sums.
    pub fn output_bytes(&self) -> f64 {
        match self.splits() {
            1 => self.views.c.bytes(),
            splits => (splits * self.views.split_stride() * self.views.data_type().accumulator().size()) as f64,
        }
    }

    /// The time that the factors and the output take through memory, each once.
    pub fn memory_seconds(&self) -> f64 {
        (self.views.a.bytes() + self.views.b.bytes() + self.output_bytes()) / self.device.bandwidth()
    }

    /// For a main kernel whose neighbouring items store results that are `apart` in C's direction.
    pub fn torn_store_seconds(&self, apart: u64) -> f64 {
        let spacing = apart.saturating_mul(self.views.c.leading_run().1.max(1));
        if self.writes_partials() { 0.0 } else { self.views.torn_store_seconds(spacing, self.device) }
    }

    /// `file` with what every main loop needs defined.
    pub fn typed_program(&self, file: &'static str) -> Program {
        Program::new(file)
            .define("INPUT", self.views.data_type())
            .define("OUTPUT", self.views.c.matrix.data_type)
            .flag("WIDE", self.views.is_wide())
            .define("STRIPE_ROWS", STRIPE_ROWS)
    }

    /// The same with the tile and the three views' forms defined. No access takes more than `widest` elements.
    pub fn program(&self, file: &'static str, widest: u64) -> Program {
        let (Views { a, b, c, .. }, Tile { m, n, k }) = (self.views, self.tile);
        let program = self.typed_program(file).define("TILE_M", m).define("TILE_N", n).define("TILE_K", k);
        c.define(b.define(a.define(program, "A", widest), "B", widest), "C", widest)
    }

    /// Adds the arguments of `PRODUCT_PARAMETERS`.
    pub fn with_arguments(&self, launch: Launch) -> Launch {
        let (Views { a, b, .. }, [row_tiles, column_tiles, steps]) = (self.views, self.counts());
        let tiling = TilingArgument {
            split_stride: if self.gathers { 0 } else { self.views.split_stride() },
            row_tiles: row_tiles as u32,
            column_tiles: column_tiles as u32,
            tiles: Divisor::new(row_tiles * column_tiles),
            stripe_tiles: Divisor::new(row_tiles.min(STRIPE_ROWS) * column_tiles),
            last_stripe_rows: Divisor::new((row_tiles - 1) % STRIPE_ROWS + 1),
            batch: Divisor::new(self.views.batch),
            split_steps: self.split_steps as u32,
            steps: steps as u32,
            items: self.items() as u32,
            padding: 0,
        };
        let launch = launch.buffer(a.matrix.location).value(a.factor_argument());
        let launch = launch.buffer(b.matrix.location).value(b.factor_argument());
        with_output(launch.value(tiling), self.views)
    }
}

/// Adds the arguments of `OUTPUT_PARAMETERS`.
pub fn with_output(launch: Launch, views: &Views) -> Launch {
    let launch = launch.buffer(views.c.matrix.location).value(views.c.layout_argument());
    match views.data_type() {
        DataType::F64 => launch.double(views.alpha).double(views.beta),
        _ => launch.float(views.alpha).float(views.beta).stage(),
    }
}
