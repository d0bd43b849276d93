//! What a stencil takes. The constants were fitted on an H100, but for those of a march with a board, on an H200.

use super::Layout;
use super::lines::Lines;
use super::march::{Block, March};
use crate::elementwise::VECTOR_BYTES;
use crate::runtime::{SECTOR_BYTES, WARP, slowest_of};

impl Layout<'_> {
    /// For a kernel that takes `memory` times as long over the tensors as a copy would, and issues these instructions.
    fn busy_seconds(&self, memory: f64, instructions: f64) -> f64 {
        let device = self.device;
        slowest_of([memory * self.operation.bytes() / device.bandwidth(), 2.0 * instructions / device.flops()])
    }

    /// `overlap` is what a work-group reads over what it owns.
    pub(super) fn flat_seconds(&self, overlap: f64, group: u64, grain: u64) -> f64 {
        let adding = (2.0 + 0.83 / grain as f64) * self.window.len() as f64 + 0.53 * self.distant_axes() as f64;
        let instructions = 15.0 + 1.2 * self.stencil.inputs as f64 + adding * self.margin() as f64;
        let memory = 1.0 + 0.02 * (overlap - 1.0);
        let busy = self.busy_seconds(memory, instructions * overlap * self.space.elements() as f64);
        self.device.launch_seconds() + busy * crowding(group, 0.24 + 0.046 * (self.stencil.inputs - 1) as f64)
    }

    /// Each of the `items` accesses `vector` elements at once.
    pub(super) fn seconds_by_lines(&self, lines: Lines, items: u64, vector: u64) -> f64 {
        let [cells, held, vector, margin, inputs] =
            [lines.cells, lines.cells * lines.abreast, vector, self.margin(), self.stencil.inputs]
                .map(|count| count as f64);
        let sums_alone = self.side_axis().is_some() && lines.piece.is_none();
        let reads = (cells + margin) / cells * if sums_alone { margin + 1.0 } else { 1.0 };
        if self.device.is_cpu {
            // Lanes along axis 0 take one load, and any others one each.
            let loads = items as f64 * reads * if self.line_axis() == 0 { 1.0 } else { cells };
            return self.device.roofline(0.0, self.operation.bytes()) + 64.0 * loads / self.device.flops();
        }
        let sharing = f64::from(lines.piece.is_some());
        let loading = 12.0 * inputs * reads + (1.7 + 14.0 * inputs * reads) / vector;
        let spilling = 0.004 * held * held * inputs;
        let instructions = items as f64 * (6.5 + (3.7 + loading + spilling + 0.33 * margin * sharing) * held);
        // Beyond 16 bytes, a vector takes accesses that interleave.
        let widest = self.operation.bindings.iter().map(|binding| binding.tensor.data_type().size()).fold(1, u64::max);
        let excess = (vector * widest as f64 / VECTOR_BYTES as f64 - 1.0).max(0.0);
        // Narrow stores write more parts of sectors.
        let narrowness = 0.31 * self.stencil.outputs as f64 / inputs / (vector * self.operation.element_bytes() as f64);
        let scattering = match self.line_axis() {
            // Each access of neighbouring work-items spreads over as many cache lines as a line has cells.
            0 if vector == 1.0 => 0.054 * cells,
            0 => 0.0,
            _ => self.scattering(lines),
        };
        let busy =
            self.busy_seconds(0.974 * (1.0 + scattering + narrowness + 0.038 * excess + 0.015 * held), instructions);
        self.device.launch_seconds() + busy * crowding(lines.group, 0.028 * sharing + 0.0036 * (inputs - 1.0))
    }

    pub(super) fn seconds_with_ring(&self, march: March) -> f64 {
        let March { block: Block { pixels, lanes, .. }, piece, channels, .. } = march;
        let (units, band, size) = (self.device.compute_units, self.band(march), self.operation.element_bytes());
        let (groups, steps) = (self.marching_groups(march).div_ceil(units), band + self.margin());
        let (reads, writes) = (steps * lanes * (pixels + self.side_margin()), band * pixels * self.stencil.outputs);
        let instructions = (groups * units * march.seats()) as f64 * (6.0 * reads as f64 + 29.0 * writes as f64);

        let stretch = piece * lanes * size;
        let written = 1.0 - (self.space.elements() * size) as f64 / self.operation.bytes();
        let is_torn = !(stretch | (channels * size) | (self.row_length() * size)).is_multiple_of(SECTOR_BYTES);
        let torn = if is_torn { written } else { 0.0 };
        // Work-groups drift apart in long bands. That scatters their writes, and shared sectors leave the cache half written.
        let scattering = 0.088 * written * (band as f64).log2();
        let drifting = 0.42 * torn * (self.stencil.outputs - 1) as f64 * (band as f64 / 64.0).min(1.0);
        let between_groups = if march.pieces() > 1 { (16.0 + 120.0 * torn) / stretch as f64 + drifting } else { 0.0 };
        let between_warps = 6.7 * torn / stretch.min(WARP * lanes * size) as f64;
        let busy = self.busy_seconds(1.19 + scattering + between_groups + between_warps, instructions);
        let waiting = (groups.div_ceil(march.resident()) * steps) as f64 * 0.64e-6;
        self.device.launch_seconds() + slowest_of([busy, waiting])
    }

    pub(super) fn seconds_with_board(&self, march: March) -> f64 {
        let March { block: Block { pixels, lanes, .. }, piece, strips, .. } = march;
        let (band, pieces) = (self.band(march), march.pieces());
        let (units, width) = (self.device.compute_units, self.space.axes[1].length);
        let (groups, steps) = (self.marching_groups(march).div_ceil(units), (band + self.margin()) as f64);
        let [inputs, outputs, pixels] = [self.stencil.inputs, self.stencil.outputs, pixels].map(|count| count as f64);
        let per_step = 6.3 + pixels * (lanes as f64 * (14.0 + 3.0 * inputs) + 16.0 * (inputs + outputs));
        let instructions = (groups * units * march.seats()) as f64 * steps * per_step;

        let overlap = steps / band as f64 * (march.cover().min(width) * strips) as f64 / width as f64;
        let [stretch, pixel] = [piece * lanes, self.space.axes[0].length].map(|it| it * self.operation.element_bytes());
        // Work-groups drift apart, so the sectors that they share are dear.
        let torn = if (stretch | pixel).is_multiple_of(SECTOR_BYTES) { 0.0 } else { outputs / inputs };
        let between_groups = if pieces > 1 { (18.0 + 13.0 * torn) / stretch as f64 } else { 0.0 };
        let between_warps = 11.0 * torn / stretch.min(WARP * lanes * self.operation.element_bytes()) as f64;
        let busy = self.busy_seconds(1.02 + 0.11 * (overlap - 1.0) + between_groups + between_warps, instructions);

        let waiting = groups.div_ceil(march.resident()) as f64 * steps * (0.55e-6 + 0.11e-6 * inputs);
        // Only another work-group can fill the time that one spends at its barrier.
        let idling = 0.025 / groups.min(march.resident()) as f64;
        self.device.launch_seconds() + slowest_of([busy, waiting]) * (1.0 + idling)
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
        let written = self.stencil.outputs as f64 / self.stencil.inputs as f64;
        let tears = !(step * self.operation.element_bytes()).is_multiple_of(SECTOR_BYTES);
        12.0 / stretch + if tears { written * (0.057 + (9.3 + 2.2 * cells as f64) / stretch) } else { 0.0 }
    }
}

/// Small groups wait less at a barrier, and share out registers better. A usual one loses this share.
fn crowding(group: u64, loss: f64) -> f64 {
    1.0 + loss * group as f64 / 256.0
}
