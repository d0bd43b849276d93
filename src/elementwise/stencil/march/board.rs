//! Plans for `kernels/elementwise/stencil/march/board.cl`.

use itertools::{Itertools, iproduct};

use super::{Block, Layout, March, block, quickest};
use crate::elementwise::largest_group;
use crate::elementwise::space::Space;
use crate::runtime::{Plan, equal_piece};

const BLOCKS: [Block; 4] = [block(2, 1, 64), block(3, 1, 80), block(3, 2, 128), block(1, 4, 80)];

/// Work-groups up to this size have a small board, so that many fit a compute unit.
const SMALL_GROUP: u64 = 128;

impl Layout<'_> {
    pub(super) fn plans_with_boards(&self, flat: &Space) -> Vec<Plan> {
        let divides_channels = |block: &Block| self.space.axes[0].length.is_multiple_of(block.lanes);
        let widest = BLOCKS.into_iter().filter(divides_channels).max_set_by_key(|block| block.lanes);
        let best = |(block, resident)| {
            let marches = self.piece_lengths(block).filter_map(|piece| self.march_with_board(block, piece, resident));
            quickest(marches, |march| self.seconds_with_board(march))
        };
        let marches = iproduct!(widest, [1, 2, 4]).filter_map(best).unique();
        marches.map(|march| self.plan_with_board(flat, march)).collect()
    }

    /// With strips as wide as leave room for `resident` work-groups on a compute unit.
    fn march_with_board(&self, block: Block, piece: u64, resident: u64) -> Option<March> {
        let [channels, width] = [0, 1].map(|axis| self.space.axes[axis].length);
        let margin = self.margin();
        let widest = (block.items_per_unit() / resident).min(self.most_at_board(block)) / piece * block.pixels;
        let (strips, cover) = match () {
            _ if widest >= width => (1, width),
            _ if widest > margin => {
                ((width - margin).div_ceil(widest - margin), equal_piece(width - margin, widest - margin) + margin)
            }
            _ => return None,
        };
        Some(March { block, channels, piece, blocks: cover.div_ceil(block.pixels), strips, longest_band: self.rows() })
    }

    fn most_at_board(&self, block: Block) -> u64 {
        let on_boards = self.device.local_bytes / (2 * 4 * block.pixels * block.lanes) - 1;
        block.items_per_unit().min(on_boards).min(largest_group(self.device))
    }

    fn plan_with_board(&self, flat: &Space, march: March) -> Plan {
        let most_items = if march.items() <= SMALL_GROUP { SMALL_GROUP } else { self.most_at_board(march.block) };
        let program = self
            .marching_program(flat, march.block)
            .flag("RAGGED", march.cover() > self.space.axes[1].length)
            .define("MOST_ITEMS", most_items);
        let launch = self.marching_launch(program, flat, march, march.cover().saturating_sub(self.margin()));
        Plan::single(march.variant("march"), launch.reversible(self.device), self.seconds_with_board(march))
    }
}
