//! What a stencil takes. The constants were fitted on an H200.

use super::Layout;
use super::lines::Lines;
use crate::elementwise::VECTOR_BYTES;
use crate::runtime::{SECTOR_BYTES, slowest_of};

impl Layout<'_> {
    /// For a kernel that takes `memory` times as long over the tensors as a copy would, and issues these instructions.
    fn busy_seconds(&self, memory: f64, instructions: f64) -> f64 {
        let device = self.device;
        slowest_of([memory * self.operation.bytes() / device.bandwidth(), 2.0 * instructions / device.flops()])
    }

    /// Small groups wait less at a barrier, and share out registers better.
    fn crowding(&self, group: u64, has_barrier: bool) -> f64 {
        let per_usual_group = 0.097 * f64::from(has_barrier) + 0.061 * (self.stencil.inputs - 1) as f64;
        1.0 + per_usual_group * group as f64 / 256.0
    }

    /// `overlap` is what a work-group reads over what it owns.
    pub(super) fn flat_seconds(&self, overlap: f64, [group, turns]: [u64; 2], grain: u64) -> f64 {
        let (inputs, held) = (self.stencil.inputs as f64, (turns * self.width()) as f64);
        let distant_axes = self.window.iter().filter(|&&axis| axis > 0).count() as f64;
        let adding = (3.0 + 1.24 / grain as f64) * self.window.len() as f64 + 1.33 * distant_axes;
        let spilling = 0.0065 * held * held;
        let instructions = 14.0 + 0.78 * inputs + (adding + spilling) * self.margin() as f64;
        let memory = 0.77 + 0.0025 * inputs * held + 0.033 * (overlap - 1.0);
        let busy = self.busy_seconds(memory, instructions * overlap * self.space.elements() as f64);
        self.device.launch_seconds() + busy * self.crowding(group, true)
    }

    /// Each of the `items` accesses `vector` elements at once.
    pub(super) fn seconds_by_lines(&self, lines: Lines, items: u64, vector: u64) -> f64 {
        let [cells, abreast, vector, margin, inputs] =
            [lines.cells, lines.abreast, vector, self.margin(), self.stencil.inputs].map(|count| count as f64);
        let sums_alone = self.side_axis().is_some() && lines.piece.is_none();
        let reads = (cells + margin) / cells * if sums_alone { margin + 1.0 } else { 1.0 };
        if self.device.is_cpu {
            // Lanes along axis 0 take one load, and any others one each.
            let loads = items as f64 * reads * if self.line_axis() == 0 { 1.0 } else { cells };
            return self.device.roofline(0.0, self.operation.bytes()) + 64.0 * loads / self.device.flops();
        }
        let sharing = if lines.piece.is_some() { 0.73 * margin } else { 0.0 };
        let per_cell = 1.44 + 12.7 * inputs * reads + (34.6 + 1.9 * reads) / vector + sharing;
        let instructions = items as f64 * (7.72 + per_cell * cells * abreast);
        // Beyond 16 bytes, a vector takes accesses that interleave.
        let widest = self.operation.bindings.iter().map(|binding| binding.tensor.data_type().size()).fold(1, u64::max);
        let excess = (vector * widest as f64 / VECTOR_BYTES as f64 - 1.0).max(0.0);
        let scattering = match self.line_axis() {
            // Each access of neighbouring work-items spreads over as many cache lines as a line has cells.
            0 if vector == 1.0 => 0.067 * cells,
            0 => 0.0,
            _ => self.scattering(lines),
        };
        // The vectors of a line are finished one after another, each with loads of its own.
        let waiting = if lines.abreast > 1 { 0.016 * cells * (inputs - 1.0) } else { 0.0 };
        let busy = self.busy_seconds(0.8 * (1.0 + scattering + 0.096 * excess), instructions);
        self.device.launch_seconds() + busy * (self.crowding(lines.group, lines.piece.is_some()) + waiting)
    }

    /// What memory loses, as a share, because a work-group's lines cross it in short stretches.
    fn scattering(&self, Lines { cells, abreast, group, piece }: Lines) -> f64 {
        let axes = &self.space.axes;
        let (items, step) = match piece.filter(|&piece| self.window[0] > 0 && piece * abreast < axes[0].length) {
            Some(piece) => (piece, axes[1].strides[0]),
            None => (group, axes[self.line_axis()].strides[0]),
        };
        let stretch = ((items * abreast).min(step).max(1) * self.operation.element_bytes()) as f64;
        // Work-groups that share sectors do best in short lines, which they write at about the same time.
        let outputs = self.stencil.outputs as f64;
        let tearing = 0.069 + 4.09 * outputs / stretch + 0.042 * cells as f64 * (outputs - 1.0);
        21.3 / stretch
            + if (step * self.operation.element_bytes()).is_multiple_of(SECTOR_BYTES) { 0.0 } else { tearing }
    }
}
