//! What a stencil takes. The constants were fitted on an H100.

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
        let adding = (2.0 + 1.9 / grain as f64) * self.window.len() as f64 + 0.52 * self.distant_axes() as f64;
        let instructions = 15.0 + 1.23 * self.stencil.inputs as f64 + adding * self.margin() as f64;
        let second = self.second_output();
        let memory =
            1.0 + (0.018 + 0.085 * second) * (overlap - 1.0) + 0.021 * second + 0.041 * (self.window.len() - 1) as f64;
        let busy = self.busy_seconds(memory, instructions * overlap * self.space.elements() as f64);
        self.device.launch_seconds() + busy * crowding(group, 0.15 + 0.037 * (self.stencil.inputs - 1) as f64)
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
        let loading = 12.0 * inputs * reads + (1.7 + 19.0 * inputs * reads) / vector;
        let spilling = 0.0039 * held * held * inputs;
        let instructions = items as f64 * (6.4 + (3.4 + loading + spilling + 0.27 * margin * sharing) * held);
        // Beyond 16 bytes, a vector takes accesses that interleave.
        let widest = self.operation.bindings.iter().map(|binding| binding.tensor.data_type().size()).fold(1, u64::max);
        let excess = (vector * widest as f64 / VECTOR_BYTES as f64 - 1.0).max(0.0);
        // Narrow stores write more parts of sectors.
        let narrowness = 0.56 * self.stencil.outputs as f64 / inputs / (vector * self.operation.element_bytes() as f64);
        // Work-items that hold more last longer, and spread their accesses further.
        let lasting = held * if lines.piece.is_some() { 0.012 } else { 0.005 * self.operation.element_bytes() as f64 };
        let scattering = match self.line_axis() {
            // Each access of neighbouring work-items spreads over as many cache lines as a line has cells.
            0 if vector == 1.0 => 0.059 * cells,
            0 => 0.0,
            _ => self.scattering(lines),
        };
        let busy = self.busy_seconds(0.96 * (1.0 + scattering + narrowness + 0.041 * excess + lasting), instructions);
        self.device.launch_seconds() + busy * crowding(lines.group, 0.031 * sharing + 0.0036 * (inputs - 1.0))
    }

    pub(super) fn seconds_with_ring(&self, march: March) -> f64 {
        let March { block: Block { pixels, lanes, .. }, piece, .. } = march;
        let (units, band) = (self.device.compute_units, self.band(march));
        let (groups, steps) = (self.marching_groups(march).div_ceil(units), (band + self.margin()) as f64);
        // A warp's store goes to one cache line after another.
        let lines = (WARP as f64 / piece as f64).min((pixels * lanes * self.operation.element_bytes()) as f64 / 4.0);
        let storing = self.stencil.outputs as f64 * (2.7 + 3.9 * (lines - 1.0).max(0.0).powf(1.8));
        let stepping = 31.0 + 7.0 * (lanes * (pixels + self.side_margin())) as f64;
        let per_item = 310.0 + steps * stepping + (band * pixels) as f64 * (7.2 * lanes as f64 + storing);
        let instructions = (groups * units * march.seats()) as f64 * per_item;
        let busy = self.busy_seconds(self.ring_traffic(march), instructions);

        let latency = if self.prefetches(march) && march.pieces() == 1 { 0.15e-6 } else { 0.46e-6 };
        let lifetime = 0.44e-6 + steps * (0.32e-6 + latency / self.lead(march) as f64);
        let waiting = groups.div_ceil(march.resident()) as f64 * lifetime;
        // Only another work-group can fill the time that one spends on its start.
        let idling = 2.2 / steps / groups.min(march.resident()) as f64;
        self.device.launch_seconds() + slowest_of([busy, waiting]) * (1.0 + idling)
    }

    /// How many times as long as a copy memory takes.
    fn ring_traffic(&self, march: March) -> f64 {
        let (size, band) = (self.operation.element_bytes(), self.band(march) as f64);
        let stretch = march.piece * march.block.lanes * size;
        let written = 1.0 - (self.space.elements() * size) as f64 / self.operation.bytes();
        let is_torn = !(stretch | (march.channels * size) | (self.row_length() * size)).is_multiple_of(SECTOR_BYTES);
        let (torn, second) = (if is_torn { written } else { 0.0 }, self.second_output());
        // Work-groups drift apart in long bands. That scatters their writes, and shared sectors leave the cache half written.
        let scattering = (0.054 + 0.092 * second) * (band / 4.0).log2().max(0.0);
        let drifting = (0.013 + 0.057 * second) * torn * band.log2();
        let between_groups = if march.pieces() > 1 { (22.0 + 170.0 * torn) / stretch as f64 + drifting } else { 0.0 };
        let between_pixels = (2.6 + 38.0 * second) * torn / stretch as f64;
        // What is fetched ahead must stay in the cache for a work-group's life.
        let held = (march.resident() * march.seats() * march.block.pixels * march.block.lanes * size) as f64 * band;
        let overflowing = if self.prefetches(march) { 0.1 * (held / 1e5).powi(2) } else { 0.026 };
        1.21 + scattering + between_groups + between_pixels + overflowing
    }

    pub(super) fn seconds_with_board(&self, march: March) -> f64 {
        let March { block: Block { pixels, lanes, .. }, piece, strips, .. } = march;
        let (band, pieces) = (self.band(march), march.pieces());
        let (units, width) = (self.device.compute_units, self.space.axes[1].length);
        let (groups, steps) = (self.marching_groups(march).div_ceil(units), (band + self.margin()) as f64);
        let [inputs, outputs, pixels] = [self.stencil.inputs, self.stencil.outputs, pixels].map(|count| count as f64);
        let per_step = 6.2 + pixels * (lanes as f64 * (15.0 + 3.2 * inputs) + 16.0 * (inputs + outputs));
        let instructions = (groups * units * march.seats()) as f64 * steps * per_step;

        let overlap = steps / band as f64 * (march.cover().min(width) * strips) as f64 / width as f64;
        let [stretch, pixel] = [piece * lanes, self.space.axes[0].length].map(|it| it * self.operation.element_bytes());
        // Work-groups drift apart, so the sectors that they share are dear.
        let torn = if (stretch | pixel).is_multiple_of(SECTOR_BYTES) { 0.0 } else { outputs / inputs };
        let between_groups = if pieces > 1 { (25.0 + 13.0 * torn) / stretch as f64 } else { 0.0 };
        let between_warps = 9.4 * torn / stretch.min(WARP * lanes * self.operation.element_bytes()) as f64;
        let busy = self.busy_seconds(1.11 + 0.1 * (overlap - 1.0) + between_groups + between_warps, instructions);

        let waiting = groups.div_ceil(march.resident()) as f64 * steps * (0.54e-6 + 0.11e-6 * inputs);
        // Only another work-group can fill the time that one spends at its barrier.
        let idling = 0.02 / groups.min(march.resident()) as f64;
        self.device.launch_seconds() + slowest_of([busy, waiting]) * (1.0 + idling)
    }

    /// What memory loses, as a share, because a work-group's lines cross it in short stretches.
    fn scattering(&self, Lines { cells, abreast, group, piece }: Lines) -> f64 {
        let axes = &self.space.axes;
        let (items, step) = match piece.filter(|&piece| self.window[0] > 0 && piece * abreast < axes[0].length) {
            Some(piece) => (piece, axes[1].strides[0]),
            None => (group, axes[self.line_axis()].strides[0]),
        };
        let [stretch, step] = [(items * abreast).min(step).max(1), step].map(|it| it * self.operation.element_bytes());
        let (tears, stretch) = (!(stretch | step).is_multiple_of(SECTOR_BYTES), stretch as f64);
        // Work-groups that share sectors do best in short lines, which they write at about the same time.
        let written = self.stencil.outputs as f64 / self.stencil.inputs as f64;
        let tearing = 0.051 * self.second_output() + written * (0.052 + (12.0 + 0.9 * cells as f64) / stretch);
        8.7 / stretch + if tears { tearing } else { 0.0 }
    }

    /// 1 if there is one, else 0.
    fn second_output(&self) -> f64 {
        (self.stencil.outputs - 1) as f64
    }
}

/// Small groups wait less at a barrier, and share out registers better. A usual one loses this share.
fn crowding(group: u64, loss: f64) -> f64 {
    1.0 + loss * group as f64 / 256.0
}
