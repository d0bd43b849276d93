//! The memory that one access of a warp touches.

use super::seating::Seating;
use super::side::{COLUMN, ROW, Side};
use crate::runtime::{CACHE_LINE_BYTES, SECTOR_BYTES, WARP};

pub const SECTOR: f64 = SECTOR_BYTES as f64;
const CACHE_LINE: f64 = CACHE_LINE_BYTES as f64;

pub struct Footprint {
    pub lines: f64,
    pub sectors: f64,
}

/// How many different places a warp's items take along some axis, and how many elements apart.
type Spread = (f64, u64);

impl Footprint {
    pub fn of_source(seating: &Seating) -> Self {
        let (patch, slots) = (seating.patch, slots_in_warp(seating));
        let (source, stride) = (&patch.source, patch.source.channel_stride());
        let blocks = if patch.is_gradient() { source.blocks() as f64 } else { 1.0 };
        let groups = (slots / (blocks * patch.target.blocks() as f64)).max(1.0);
        let channels = [(slots.min(blocks), source.channels * stride), (groups, source.group_channels * stride)];
        Self::new(seating, source, [patch.columns.advance(), patch.rows.advance()], channels)
    }

    pub fn of_target(seating: &Seating) -> Self {
        let (patch, target) = (seating.patch, &seating.patch.target);
        let sharing = if patch.is_gradient() { patch.source.blocks() as f64 } else { 1.0 };
        let stride = target.channels * target.channel_stride();
        let channels = [((slots_in_warp(seating) / sharing).max(1.0), stride), (1.0, 0)];
        Self::new(seating, target, [patch.columns.patch, patch.rows.patch], channels)
    }

    /// Patches start `advances` columns and rows apart.
    fn new(seating: &Seating, side: &Side, advances: [u64; 2], channels: [Spread; 2]) -> Self {
        let (patch, strides) = (seating.patch, side.tensor.strides());
        let mut patches = WARP as f64 / slots_in_warp(seating);
        let mut take = |most: u64| {
            let count = patches.min(most as f64);
            patches /= count;
            count
        };
        let gap = patch.columns.gap;
        let mut spreads = [
            channels[0],
            channels[1],
            (take(gap), strides[COLUMN]),
            (take(patch.columns.patches / gap), advances[0] * gap * strides[COLUMN]),
            (take(patch.rows.patches), advances[1] * strides[ROW]),
            (take(patch.planes), strides[if patch.plane_taps > 1 { 2 } else { 0 }]),
        ];
        spreads.sort_unstable_by_key(|spread| spread.1);

        let size = side.tensor.data_type().size() as f64;
        let [lines, sectors] = [CACHE_LINE, SECTOR].map(|unit| {
            // Places merge into one piece unless a whole unit fits between them.
            let (mut pieces, mut bytes) = (1.0, side.width() as f64 * size);
            for (count, stride) in spreads.map(|(count, stride)| (count, stride as f64 * size)) {
                if stride < bytes + unit { bytes += (count - 1.0) * stride } else { pieces *= count }
            }
            pieces * (bytes / unit).ceil()
        });
        Self { lines, sectors }
    }
}

pub fn slots_in_warp(seating: &Seating) -> f64 {
    (WARP / seating.adjacent).min(seating.slots) as f64
}
