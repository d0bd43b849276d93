//! The box that one item pools in registers: the host's half of `kernels/pooling/tile.cl`.

mod cost;

use super::shape::{AXIS_NAMES, COORDINATE_LIMIT, LONGEST_WINDOW, Shape};
use super::{Axis, IndexMode, Indices, Mode};
use crate::runtime::{Capabilities, Program};
use crate::solver::{Refusal, needs};
use crate::tensor::joined;

/// The most instructions and registers. Longer code takes seconds to compile, and overflows the instruction cache.
const GPU_LIMITS: (f64, f64) = (2000.0, 160.0);
const SLIDING_LIMITS: (f64, f64) = (2000.0, 110.0);
const CPU_LIMITS: (f64, f64) = (500.0, 64.0);

/// The steps of the tiles that a solver chooses from.
pub struct Menu {
    pub fixed: &'static [[u64; 3]],
    /// These take one step along the outer axis.
    pub sliding: &'static [[u64; 3]],
}

impl Menu {
    pub const fn fixed(fixed: &'static [[u64; 3]]) -> Self {
        Self { fixed, sliding: &[] }
    }
}

#[derive(Clone, Copy)]
pub struct Tile<'a> {
    shape: &'a Shape<'a>,
    /// The strides that a round spans along the depth, the height and the width.
    steps: [u64; 3],
    /// If it slides.
    rounds: Option<u64>,
    pub lanes: u64,
    /// The neighbours in a row that one access takes.
    pub run: u64,
    is_packed_max: bool,
    is_cpu: bool,
}

pub fn volume(lengths: [u64; 3]) -> f64 {
    lengths.iter().product::<u64>() as f64
}

impl<'a> Tile<'a> {
    /// The tiles on the menu that are small enough for an item. Those that slide have one round.
    /// Each of the menu's steps along the width is a `run` of cells.
    pub fn all(
        shape: &'a Shape,
        device: &Capabilities,
        menu: &Menu,
        lanes: u64,
        run: u64,
    ) -> Result<Vec<Self>, Refusal> {
        shape.needs_windows_up_to(LONGEST_WINDOW)?;
        let is_packed_max = shape.problem.mode() == Mode::Max
            && !shape.is_backward()
            && shape.element_bytes() == 2
            && match shape.problem.indices().map(Indices::mode) {
                None => device.nvidia >= Some((8, 0)),
                Some(mode) => mode == IndexMode::Mask && lanes > 1 && device.nvidia >= Some((9, 0)),
            };
        let single = Self { shape, steps: [1; 3], rounds: None, lanes, run, is_packed_max, is_cpu: device.is_cpu };
        let mut tiles: Vec<Self> = Vec::new();
        let outer = shape.axes[single.outer()];
        let sliding = menu.sliding.iter().filter(|_| outer.stride == 1 && outer.size > 1).map(|steps| (steps, Some(1)));
        for (steps, rounds) in menu.fixed.iter().map(|steps| (steps, None)).chain(sliding) {
            let steps = [steps[0], steps[1], steps[2] * run];
            let steps = [0, 1, 2].map(|axis| if single.counts()[axis] == 1 { 1 } else { steps[axis] });
            let tile = Self { steps, rounds, ..single };
            let (most_instructions, most_registers) = match (device.is_cpu, rounds) {
                (true, _) => CPU_LIMITS,
                (false, None) => GPU_LIMITS,
                (false, Some(_)) => SLIDING_LIMITS,
            };
            let fits = tile.round_instructions() <= most_instructions && tile.registers() <= most_registers;
            let is_new = tiles.iter().all(|known| (known.steps, known.rounds) != (steps, rounds));
            if fits && is_new && tile.reach() < COORDINATE_LIMIT {
                tiles.push(tile);
            }
        }
        needs(!tiles.is_empty(), "the window is too large for registers").map(|()| tiles)
    }

    /// Itself, or if it slides, a tile for each way to cut the outer axis into 1, 2, 4, ... equal slides.
    pub fn slides(self) -> Vec<Self> {
        if !self.is_sliding() {
            return vec![self];
        }
        let whole = self.counts()[self.outer()];
        let mut rounds = Vec::from_iter((0..=whole.ilog2()).map(|bits| whole.div_ceil(1 << bits)));
        rounds.dedup();
        rounds.into_iter().map(|rounds| Self { rounds: Some(rounds), ..self }).collect()
    }

    pub fn is_sliding(&self) -> bool {
        self.rounds.is_some()
    }

    pub fn rounds(&self) -> u64 {
        self.rounds.unwrap_or(1)
    }

    /// The sources in a row that one access takes.
    fn read_run(&self) -> u64 {
        if self.run == 1 { 1 } else { (self.run * self.shape.axes[2].stride).min(16 / self.shape.element_bytes()) }
    }

    /// The axis along which it may slide.
    fn outer(&self) -> usize {
        usize::from(!self.shape.is_deep())
    }

    /// The strides that all its rounds span.
    fn span(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.steps[axis] * if axis == self.outer() { self.rounds() } else { 1 })
    }

    /// The box of one round.
    fn round(&self) -> Self {
        Self { rounds: None, ..*self }
    }

    /// The rounds, and those before them that only gather.
    pub fn trips(&self) -> u64 {
        if self.is_sliding() { self.sources()[self.outer()] } else { 1 }
    }

    fn along(&self, length: impl Fn(Axis, u64) -> u64) -> [u64; 3] {
        [0, 1, 2].map(|axis| length(self.shape.axes[axis], self.span()[axis]))
    }

    /// The most sources that make one target.
    fn window(&self) -> [u64; 3] {
        self.along(|axis, _| if self.shape.is_backward() { axis.size.div_ceil(axis.stride) } else { axis.size })
    }

    pub fn sources(&self) -> [u64; 3] {
        let strides = self.along(|axis, steps| (steps - 1) * if self.shape.is_backward() { 1 } else { axis.stride });
        [0, 1, 2].map(|axis| strides[axis] + self.window()[axis])
    }

    pub fn targets(&self) -> [u64; 3] {
        self.along(|axis, steps| if self.shape.is_backward() { steps * axis.stride } else { steps })
    }

    /// The cells from the sources, and from the targets, of one tile to those of the next.
    pub fn pitches(&self) -> [[u64; 3]; 2] {
        [
            if self.shape.is_backward() { self.span() } else { self.along(|axis, steps| steps * axis.stride) },
            self.targets(),
        ]
    }

    /// How many tiles cover an image.
    pub fn counts(&self) -> [u64; 3] {
        let covered = |axis: Axis| match self.shape.is_backward() {
            true => (axis.input + axis.pad % axis.stride).div_ceil(axis.stride),
            false => axis.output,
        };
        self.along(|axis, steps| covered(axis).div_ceil(steps))
    }

    /// The box of `tiles` such tiles.
    pub fn times(&self, tiles: [u64; 3]) -> Self {
        Self { steps: [0, 1, 2].map(|axis| self.span()[axis] * tiles[axis]), ..self.round() }
    }

    /// Bounds the distance between two of its elements in any tensor, and between two rounds.
    fn reach(&self) -> u64 {
        let cells = |axis: usize| {
            self.sources()[axis].max(self.targets()[axis]) - u64::from(!self.is_sliding() || axis != self.outer())
        };
        let reaches = self
            .shape
            .strides
            .iter()
            .flat_map(|strides| (0..3).map(|axis| strides.along[axis].saturating_mul(cells(axis))));
        reaches.fold(0, u64::saturating_add)
    }

    pub fn name(&self) -> String {
        let steps = joined(&self.steps[self.outer()..]);
        self.rounds.map_or(steps.clone(), |rounds| format!("{steps} for {rounds}"))
    }

    pub fn program(&self, file: &'static str, is_staged: bool) -> Program {
        let mut program = self.shape.window_program(file, self.lanes).flag("PACKED_MAX", self.is_packed_max);
        for (name, steps) in AXIS_NAMES.into_iter().zip(self.steps) {
            program = program.define(format!("STEPS_{name}"), steps);
        }
        // Where runs start depends on the padding.
        let program =
            program.define("RUN", self.run).define("PAD_x", if self.run > 1 { self.shape.axes[2].pad } else { 0 });
        let program = program.define("READ_RUN", self.read_run());
        program
            .flag("SLIDING", self.is_sliding())
            .flag("STAGED", is_staged)
            .flag("DENSE_ROWS", self.shape.has_dense_rows())
    }
}
