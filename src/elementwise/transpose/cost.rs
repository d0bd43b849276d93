//! What a tiling takes. The constants were fitted on an H200, and checked on an H100.

use super::tiling::Tiling;
use super::{FROM, TO, Transposition};
use crate::runtime::{SECTOR_BYTES, slowest_of};

impl Transposition<'_> {
    /// The mean length of a tile's lines in this tensor.
    fn line(&self, tiling: &Tiling, side: usize) -> f64 {
        let length = self.space.axes[side].length;
        length as f64 / length.div_ceil(tiling.lengths[side]) as f64
    }

    /// The share of a line that a vector at its ends makes, if those move by elements.
    fn ends(&self, tiling: &Tiling, side: usize) -> f64 {
        let access = tiling.accesses[side];
        if access.is_ragged() && !access.is_flat { access.width as f64 / self.line(tiling, side) } else { 0.0 }
    }

    /// What memory loses to a tile's short stretches in this tensor: `[aligned, torn]` bytes for each.
    fn scattering(&self, tiling: &Tiling, side: usize, lost: [f64; 2]) -> f64 {
        let lines = if tiling.lengths[side] >= self.space.axes[side].length { tiling.lengths[1 - side] } else { 1 };
        let stretch = self.line(tiling, side) * (lines * tiling.lengths[2] * self.element_bytes) as f64;
        let tears = !(self.space.axes[1 - side].strides[side] * self.element_bytes).is_multiple_of(SECTOR_BYTES);
        lost[usize::from(tears)] / stretch
    }

    /// What memory loses, as a share, to the way of reading. Flat vectors only pay for short rows.
    fn read_penalty(&self, tiling: &Tiling) -> f64 {
        let has_long_flat_rows = tiling.accesses[FROM].is_flat && !tiling.is_stacked && tiling.lengths[FROM] > 64;
        0.29 * f64::from(has_long_flat_rows) + 0.029 * f64::from(tiling.fixes_width)
    }

    /// For each element that a tile has room for.
    fn instructions(&self, tiling: &Tiling) -> f64 {
        let [reads, writes] = tiling.accesses;
        let reading = if tiling.fixes_width { 3.9 } else { 25.0 } / reads.width as f64;
        let dividing = u8::from(reads.is_flat && !tiling.reads_as_stored()) + u8::from(writes.is_flat);
        let rotating = u8::from(reads.rotates) + u8::from(writes.rotates);
        let placing = 0.26 * f64::from(rotating) + 2.0 * f64::from(dividing) + 2.7 * f64::from(tiling.is_stacked);
        0.91 + reading + 26.0 / writes.width as f64 + placing
    }

    pub(super) fn seconds(&self, tiling: &Tiling) -> f64 {
        let (device, bytes, elements) = (self.device, self.operation.bytes(), self.space.elements() as f64);
        if device.is_cpu {
            return device.roofline(0.0, bytes);
        }
        let room = (self.tiled(tiling).elements() * tiling.capacity) as f64 / elements;
        let ends = 240.0 * self.ends(tiling, FROM) + 9.6 * self.ends(tiling, TO);
        let issuing = self.instructions(tiling) * (0.6 + room) + ends;
        let passing =
            2.9 * (4.3 + tiling.accesses.iter().map(|access| f64::from(access.passes).max(0.56)).sum::<f64>());
        let scattering = self.scattering(tiling, FROM, [9.5, 9.4]) + self.scattering(tiling, TO, [3.4, 53.0]);
        let memory = 0.74 + scattering + self.read_penalty(tiling) + 2.5 * self.ends(tiling, TO);
        let on_chip = |instructions: f64| 2.0 * elements * instructions / device.flops();
        let crowding = 1.0 + 0.038 * tiling.group as f64 / 256.0;
        let busy = slowest_of([memory * bytes / device.bandwidth(), on_chip(issuing), on_chip(passing)]);
        device.launch_seconds() + crowding * busy
    }
}
