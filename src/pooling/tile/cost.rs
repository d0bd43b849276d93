//! What a tile takes in registers and instructions.

use super::{Tile, volume};
use crate::pooling::Mode;

impl Tile<'_> {
    pub fn access_bytes(&self) -> u64 {
        self.lanes * self.run * self.shape.element_bytes()
    }

    /// How many reads and writes it takes.
    pub fn accesses(&self) -> [f64; 2] {
        let [[depth, height, _], targets] = [self.sources(), self.targets()];
        [volume([depth, height, self.reads_in_row()]), volume(targets) / self.run as f64]
    }

    /// Runs reach past both ends of a row's sources.
    fn reads_in_row(&self) -> u64 {
        self.sources()[2].div_ceil(self.read_run()) + u64::from(self.run > 1)
    }

    /// The registers that hold one cell, which is also the instructions for one operation on it.
    fn cell_registers(&self) -> f64 {
        if self.is_cpu { 1.0 } else { self.lanes.div_ceil(if self.is_packed_max { 2 } else { 1 }) as f64 }
    }

    /// The floats and codes that are live at once.
    pub fn registers(&self) -> f64 {
        let (round, window, outer) = (self.round(), self.window(), self.outer());
        let (sources @ [_, _, row], targets @ [depth, height, width]) = (round.sources(), round.targets());
        let (is_max, has_codes) = (self.shape.problem.mode() == Mode::Max, self.shape.index_bytes() > 0);
        let (is_offered, words) = (is_max && self.shape.is_backward(), 1 + u64::from(has_codes));
        if self.is_sliding() {
            let layers = sources[outer] * if is_offered { 1 } else { words };
            let bytes = self.shape.element_bytes() + if is_offered { self.shape.index_bytes() } else { 0 };
            let source = if self.is_cpu { 1.0 } else { (self.lanes * bytes).div_ceil(4) as f64 };
            let loaded = (sources[1 - outer] * row) as f64 * source;
            return loaded + (layers * targets[1 - outer] * width) as f64 * self.cell_registers();
        }
        let cells = if is_offered {
            depth * height * width + 2 * row
        } else if self.shape.is_backward() && window == [1; 3] {
            // The targets are copies.
            sources.iter().product()
        } else {
            let slices = if window[0] > 1 { window[0].min(depth + 1) * height * width } else { 0 };
            (row + window[1].min(height + 1) * width + slices).max(depth * height * width) * words
        };
        cells as f64 * self.cell_registers()
    }

    /// The length of its code, which a sliding tile runs once for each trip.
    pub(super) fn round_instructions(&self) -> f64 {
        let [layer, writing] = self.round().layer_and_writing_instructions(self.is_sliding());
        writing + layer * if self.is_sliding() { 1.0 } else { self.sources()[self.outer()] as f64 }
    }

    /// What an item runs to pool it, once it knows where it is.
    pub fn instructions(&self) -> f64 {
        if !self.is_sliding() {
            return self.round_instructions();
        }
        let ([layer, writing], outer) = (self.round().layer_and_writing_instructions(true), self.outer());
        let axis = self.shape.axes[outer];
        let layers = self.sources()[outer].min(if self.shape.is_backward() { axis.output } else { axis.input });
        let moving = 20.0 + 0.3 * self.registers();
        layers as f64 * layer + self.rounds() as f64 * writing + self.trips() as f64 * moving
    }

    /// To read and pool a layer of sources, and to finish and write all targets.
    fn layer_and_writing_instructions(&self, is_sliding: bool) -> [f64; 2] {
        let (sources, targets, window) = (self.sources(), self.targets(), self.window());
        let (shape, has_indices, outer) = (self.shape, self.shape.index_bytes() > 0, self.outer());
        let (middle, lanes) = (1 - outer, if self.is_cpu { 1.0 } else { self.lanes as f64 });
        let conversion = if shape.element_bytes() == 2 { lanes } else { 0.0 };
        let (mut read, mut write) = (if is_sliding { 3.0 } else { 3.0 + lanes / 4.0 }, 4.0 + lanes + conversion / 2.0);
        *(if self.is_packed_max { &mut write } else { &mut read }) += conversion;
        let [across, along] = if has_indices && shape.is_backward() {
            read += lanes / 2.0 + if is_sliding { 6.0 } else { 2.0 };
            let layers = if is_sliding { 1 } else { sources[outer] };
            let per_offer = if lanes > 1.0 && shape.index_bytes() == 1 { 1.5 } else { 2.0 };
            [per_offer * volume(self.along(|axis, steps| axis.size * steps)) / layers as f64, 0.0]
        } else {
            write += if has_indices { 4.0 + 3.0 * lanes } else { 0.0 };
            // Windows share their pairs, and at a stride of 1 two neighbours share all but their ends.
            let line = |axis: usize| {
                let (size, count) = (window[axis], targets[axis]);
                let joins = if shape.axes[axis].stride == 1 { count.div_ceil(2) } else { count };
                let shared = (sources[axis] - 1) / 2 + count + joins * (size.saturating_sub(3) / 2);
                ((size - 1) * count).min(shared + count * (1 - size % 2)) as f64 * if has_indices { 3.0 } else { 1.0 }
            };
            let across = sources[middle] as f64 * line(2) + targets[2] as f64 * line(middle);
            [across, (targets[middle] * targets[2]) as f64 * line(outer)]
        };
        let mut reading = read * sources[2] as f64;
        write += if shape.has_own_divisors() && !self.is_cpu { 24.0 } else { 0.0 };
        if self.run > 1 {
            // The cells of a run share its accesses, but 16-bit ones must be taken apart.
            reading = 1.7 * read * self.reads_in_row() as f64 + conversion * sources[2] as f64;
            write *= 0.6;
        }
        [
            reading * sources[middle] as f64 + self.cell_registers() * across,
            self.cell_registers() * along + write * volume(targets),
        ]
    }
}
