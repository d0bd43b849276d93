//! Places a tile in local memory, so that work-items keep off each other's banks.

use super::tiling::Tiling;
use super::{FROM, TO, Transposition};
use crate::runtime::{BANKS, bank_passes};

/// Those that are tried, from a tile's width up.
const PITCHES: usize = 8;

impl Transposition<'_> {
    /// The tiling at its best pitch, and the same with each side rotating on which that may save passes.
    pub(super) fn placements(&self, tiling: Tiling) -> Vec<Tiling> {
        let mut all = vec![self.padded(tiling)];
        for side in [FROM, TO] {
            let has_words = tiling.accesses[side].width == self.widest() && self.element_bytes <= 4;
            let rotated = |&plain: &Tiling| {
                let mut rotated = plain;
                rotated.accesses[side].rotates = true;
                (has_words && plain.accesses[side].passes > 2).then(|| self.padded(rotated))
            };
            all.extend(Vec::from_iter(all.iter().filter_map(rotated)));
        }
        all
    }

    fn padded(&self, tiling: Tiling) -> Tiling {
        let [width, height, depth] = tiling.lengths;
        let pitches =
            if tiling.fixes_width { tiling.pitch..=tiling.pitch } else { width..=tiling.cells() / (height * depth) };
        let placed = pitches.take(PITCHES).map(|pitch| {
            let mut placed = Tiling { pitch, ..tiling };
            for side in [FROM, TO] {
                placed.accesses[side].passes = self.passes(&placed, side);
            }
            placed
        });
        // Finding each element's cell takes about as long as two passes.
        let cost =
            |it: &Tiling| it.accesses[FROM].passes + it.accesses[TO].passes + 2 * u8::from(!it.reads_as_stored());
        placed.min_by_key(cost).expect("the tile fits its cells")
    }

    fn passes(&self, tiling: &Tiling, side: usize) -> u8 {
        let (access, length, lines) = (tiling.accesses[side], tiling.lengths[side], tiling.lengths[1 - side]);
        let stores_vectors = !access.is_ragged() && !access.rotates && tiling.cell_bytes == self.element_bytes;
        if side == FROM && tiling.reads_as_stored() && stores_vectors {
            return 0;
        }
        let line = if access.is_flat { length } else { length / access.width * access.width };
        let cell = |item: u64| {
            let element = item * access.width + if access.rotates { item / 8 * access.width / 4 } else { 0 };
            let (along, across) = (element % line, element / line);
            let [x, y] = if side == FROM { [along, across] } else { [across % lines, along + across / lines * length] };
            (x + y * tiling.pitch) * tiling.cell_bytes
        };
        bank_passes((0..BANKS).map(cell)) as u8
    }
}
