//! Plans for `kernels/elementwise/stencil/march/ring.cl`.

use bytemuck::{Pod, Zeroable};
use itertools::{Itertools, iproduct};

use super::{Block, Layout, March, block, quickest};
use crate::elementwise::space::Space;
use crate::elementwise::{VECTOR_BYTES, largest_group};
use crate::runtime::{Divisor, Plan, equal_piece};

/// With fewer registers, these would spill.
const BLOCKS: [Block; 7] = [
    block(4, 1, 64),
    block(5, 1, 72),
    block(6, 1, 80),
    block(7, 1, 96),
    block(8, 1, 128),
    block(9, 1, 128),
    block(4, 2, 128),
];

/// Short bands read more rows twice, but keep all work-groups in one part of memory.
const SHORT_BANDS: [u64; 2] = [6, 11];

/// Slots come in multiples of this many chunks, so that few sizes need a program.
const SLOT_GRAIN: u64 = 32;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Staging {
    stretch_chunks: Divisor,
    chunks: u32,
    pitch: u32,
}

/// How a strip's row lies in a slot.
#[derive(Clone, Copy)]
struct Stretches {
    count: u64,
    /// Of each.
    chunks: u64,
    /// The bytes from one pixel to the next.
    pitch: u64,
}

impl Stretches {
    /// The last one holds zeros.
    fn slot_chunks(self) -> u64 {
        (self.count * (self.chunks + 1) + 1).next_multiple_of(SLOT_GRAIN)
    }
}

impl March {
    fn is_short(self) -> bool {
        SHORT_BANDS.contains(&self.longest_band)
    }
}

impl Layout<'_> {
    pub(super) fn plans_with_rings(&self, flat: &Space) -> Vec<Plan> {
        let blocks = BLOCKS.into_iter().filter(|block| self.space.axes[0].length.is_multiple_of(block.lanes));
        let groups = [128, 256, 512].map(|group| largest_group(self.device).min(group));
        let ring_bytes = |march| (self.margin() + 1) * self.stretches(march).slot_chunks() * VECTOR_BYTES;
        let fits = |&march: &March| ring_bytes(march) <= self.device.most_local_bytes();
        let best = |(block, group, band)| {
            let marches = self.marches_with_ring(block, group, band).into_iter().filter(fits);
            quickest(marches, |march| self.seconds_with_ring(march))
        };
        let marches = iproduct!(blocks, groups, SHORT_BANDS.into_iter().chain([self.rows()])).filter_map(best);
        marches.map(|march| self.plan_with_ring(flat, march)).unique_by(|plan| plan.variant.clone()).collect()
    }

    /// In work-groups no larger than `group`.
    fn marches_with_ring(&self, block: Block, group: u64, longest_band: u64) -> Vec<March> {
        // The channels and the vectors of a piece. With no sides, a row may be cut into pixels of any length.
        let cuts = match self.side_axis() {
            Some(_) => Vec::from_iter(self.piece_lengths(block).map(|piece| (self.space.axes[0].length, piece))),
            None => {
                let piece = equal_piece((self.row_length() / block.lanes).div_ceil(block.pixels), group);
                vec![(piece * block.lanes, piece)]
            }
        };
        let march = |(channels, piece): (u64, u64)| {
            let (width, most) = (self.row_length().div_ceil(channels), group / piece);
            let all_blocks = width.div_ceil(block.pixels);
            (most > 0 && block.pixels <= width).then(|| {
                let (blocks, strips) = (equal_piece(all_blocks, most), all_blocks.div_ceil(most));
                March { block, channels, piece, blocks, strips, longest_band }
            })
        };
        cuts.into_iter().filter_map(march).collect()
    }

    fn stretches(&self, march: March) -> Stretches {
        let lengths = [march.channels, march.piece * march.block.lanes, self.row_length()];
        let [pixel, piece, row] = lengths.map(|elements| elements * self.operation.element_bytes());
        let pixels = march.cover() + self.side_margin();
        // How far into a chunk a stretch may start.
        let lead = VECTOR_BYTES - (pixel | piece | row | VECTOR_BYTES).isolate_lowest_one();
        if march.pieces() == 1 {
            return Stretches { count: 1, chunks: (lead + pixels * pixel).div_ceil(VECTOR_BYTES), pitch: pixel };
        }
        let chunks = (lead + piece).div_ceil(VECTOR_BYTES);
        Stretches { count: pixels, chunks, pitch: chunks * VECTOR_BYTES + pixel % VECTOR_BYTES }
    }

    /// The rows on their way while one is read. With more, long-lived neighbours on a compute unit end far apart.
    pub fn lead(&self, march: March) -> u64 {
        self.margin().min(if march.is_short() || march.resident() == 1 { 3 } else { 2 })
    }

    /// A long band's slice would leave the cache before its use, and so would any under the writes of two outputs.
    pub fn prefetches(&self, march: March) -> bool {
        march.is_short() && self.stencil.outputs == 1
    }

    fn plan_with_ring(&self, flat: &Space, march: March) -> Plan {
        let stretches @ Stretches { count, chunks, pitch } = self.stretches(march);
        let mut program = self
            .marching_program(flat, march.block)
            .flag("SIDES", self.side_axis().is_some())
            .flag("ENDS_IN_CHUNK", !flat.elements().is_multiple_of(self.width()))
            .define("LEAD", self.lead(march))
            .define("SLOT_CHUNKS", stretches.slot_chunks())
            .define("ERRANDS", (count * chunks).div_ceil(march.items()));
        if self.side_axis().is_some() {
            program = program.define("CHANNELS", march.channels).define("PITCH", pitch);
        }
        let staging =
            Staging { stretch_chunks: Divisor::new(chunks), chunks: (count * chunks) as u32, pitch: pitch as u32 };
        let launch = self.marching_launch(program, flat, march, march.cover()).value(staging);
        let launch = self.paced(launch, self.prefetches(march));
        let variant = format!("{}-band{}", march.variant("ring"), self.band(march));
        Plan::single(variant, launch, self.seconds_with_ring(march))
    }
}
