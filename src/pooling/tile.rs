//! The box that one item pools in registers: the host's half of `kernels/pooling/tile.cl`.

use super::shape::{COORDINATE_LIMIT, Shape};
use super::{Axis, Mode};
use crate::runtime::{Capabilities, Program};
use crate::solver::{Refusal, needs};
use crate::tensor::joined;

/// Longer windows and strides are kernel arguments, not worth a program each.
const LONGEST_WINDOW: u64 = 15;

/// The most instructions and registers. Longer code takes seconds to compile, and overflows the instruction cache.
const GPU_LIMITS: (f64, f64) = (2000.0, 160.0);
const CPU_LIMITS: (f64, f64) = (500.0, 64.0);

#[derive(Clone, Copy)]
pub struct Tile<'a> {
    shape: &'a Shape<'a>,
    /// The strides that it spans along the depth, the height and the width.
    pub steps: [u64; 3],
    pub lanes: u64,
    is_packed_max: bool,
    is_cpu: bool,
}

pub fn volume(lengths: [u64; 3]) -> f64 {
    lengths.iter().product::<u64>() as f64
}

impl<'a> Tile<'a> {
    /// The tiles of these steps that are small enough for an item.
    pub fn all(shape: &'a Shape, device: &Capabilities, steps: &[[u64; 3]], lanes: u64) -> Result<Vec<Self>, Refusal> {
        needs(shape.axes.iter().all(|axis| axis.size.max(axis.stride) <= LONGEST_WINDOW), "the window is too long")?;
        let is_filled = |axis: &Axis| [0, axis.output - 1].iter().all(|&output| !axis.inputs_of(output).is_empty());
        needs(shape.axes.iter().all(is_filled), "a window lies wholly in the padding")?;
        let finds_bare_max = shape.problem.mode() == Mode::Max && shape.index_bytes() == 0;
        let is_packed_max = finds_bare_max && shape.element_bytes() == 2 && device.nvidia >= Some((8, 0));
        let single = Self { shape, steps: [1; 3], lanes, is_packed_max, is_cpu: device.is_cpu };
        let (most_instructions, most_registers) = if device.is_cpu { CPU_LIMITS } else { GPU_LIMITS };
        let mut tiles: Vec<Self> = Vec::new();
        for steps in steps {
            let steps = [0, 1, 2].map(|axis| if single.counts()[axis] == 1 { 1 } else { steps[axis] });
            let tile = Self { steps, ..single };
            let fits = tile.instructions() <= most_instructions && tile.registers() <= most_registers;
            if fits && tile.reach() < COORDINATE_LIMIT && tiles.iter().all(|known| known.steps != steps) {
                tiles.push(tile);
            }
        }
        needs(!tiles.is_empty(), "the window is too large for registers").map(|()| tiles)
    }

    /// The registers that hold one cell, which is also the instructions for one operation on it.
    fn cell_registers(&self) -> f64 {
        if self.is_cpu { 1.0 } else { self.lanes.div_ceil(if self.is_packed_max { 2 } else { 1 }) as f64 }
    }

    fn along(&self, length: impl Fn(Axis, u64) -> u64) -> [u64; 3] {
        [0, 1, 2].map(|axis| length(self.shape.axes[axis], self.steps[axis]))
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
            if self.shape.is_backward() { self.steps } else { self.along(|axis, steps| steps * axis.stride) },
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
        Self { steps: [0, 1, 2].map(|axis| self.steps[axis] * tiles[axis]), ..*self }
    }

    /// Bounds the distance between two of its elements in any tensor.
    fn reach(&self) -> u64 {
        let cells = |axis: usize| self.sources()[axis].max(self.targets()[axis]) - 1;
        let reaches = self
            .shape
            .strides
            .iter()
            .flat_map(|strides| (0..3).map(|axis| strides.along[axis].saturating_mul(cells(axis))));
        reaches.fold(0, u64::saturating_add)
    }

    /// The floats and codes that are live at once.
    pub fn registers(&self) -> f64 {
        let ([_, _, row], [depth, height, width], window) = (self.sources(), self.targets(), self.window());
        let (is_max, has_codes) = (self.shape.problem.mode() == Mode::Max, self.shape.index_bytes() > 0);
        let cells = if is_max && self.shape.is_backward() {
            depth * height * width + 2 * row
        } else {
            let slices = if window[0] > 1 { window[0].min(depth + 1) * height * width } else { 0 };
            (row + window[1].min(height + 1) * width + slices).max(depth * height * width) * (1 + u64::from(has_codes))
        };
        cells as f64 * self.cell_registers()
    }

    /// What an item runs to pool it, once it knows where it is.
    pub fn instructions(&self) -> f64 {
        let (sources, targets, window) = (self.sources(), self.targets(), self.window());
        let (shape, has_indices) = (self.shape, self.shape.index_bytes() > 0);
        let lanes = if self.is_cpu { 1.0 } else { self.lanes as f64 };
        let conversion = if shape.element_bytes() == 2 { lanes } else { 0.0 };
        let (mut read, mut write) = (3.0 + lanes / 4.0, 4.0 + lanes + conversion / 2.0);
        *(if self.is_packed_max { &mut write } else { &mut read }) += conversion;
        let arithmetic = if has_indices && shape.is_backward() {
            read += 2.0 + lanes;
            2.0 * volume(self.along(|axis, steps| axis.size * steps))
        } else {
            write += if has_indices { 4.0 + 3.0 * lanes } else { 0.0 };
            let line = |axis: usize| {
                let (size, count) = (window[axis], targets[axis]);
                ((size - 1) * count).min(sources[axis] + 2 * count - 3) as f64
            };
            let lines = [targets[1] * targets[2], sources[0] * targets[2], sources[0] * sources[1]];
            (0..3).map(|axis| lines[axis] as f64 * line(axis)).sum::<f64>() * if has_indices { 3.0 } else { 1.0 }
        };
        read * volume(sources) + self.cell_registers() * arithmetic + write * volume(targets)
    }

    pub fn name(&self) -> String {
        joined(&self.steps[usize::from(!self.shape.is_deep())..])
    }

    pub fn program(&self, file: &'static str, is_staged: bool) -> Program {
        let has_dense_rows = self.shape.strides.iter().all(|strides| strides.along[2] == 1);
        let mut program = self.shape.grid_program(file, self.lanes).flag("PACKED_MAX", self.is_packed_max);
        for ((name, axis), steps) in ["z", "y", "x"].into_iter().zip(self.shape.axes).zip(self.steps) {
            program = program.define(format!("SIZE_{name}"), axis.size).define(format!("STRIDE_{name}"), axis.stride);
            program = program.define(format!("STEPS_{name}"), steps);
        }
        program.flag("STAGED", is_staged).flag("DENSE_ROWS", has_dense_rows)
    }
}
