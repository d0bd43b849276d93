//! How a group's work-items share blocks and patches. All of this is passed as arguments.

use std::fmt;

use super::patch::Patch;
use super::side::CHANNEL;
use crate::runtime::{Capabilities, Divisor, UNIT_REGISTERS, equal_piece};

/// Leaves room for several groups on a compute unit, and for its cache.
const MOST_STAGED_BYTES: u64 = 24 << 10;
const MOST_STAGED_BYTES_ON_CPU: u64 = 128 << 10;
const CPU_CACHE_BYTES: u64 = 2 << 20;

/// The weights that a work-item loads at a time while its group stages them.
pub const STAGING_LOADS: u64 = 4;

/// The most terms that a work-item adds to one sum of a gradient. Rounding errors grow with it.
const LONGEST_SUM: u64 = 8192;

/// See `Sweep` in `kernels/conv/direct/patch.cl`.
#[derive(Clone, Copy)]
pub struct Seating<'a> {
    pub patch: &'a Patch<'a>,
    pub adjacent: u64,
    pub slots: u64,
    pub rounds: u64,
}

pub fn group_size(device: &Capabilities) -> u64 {
    if device.is_cpu { 1 } else { device.group_size(128) }
}

impl<'a> Seating<'a> {
    /// The ways to share out a group's items, each with a single round.
    pub fn shapes(patch: &'a Patch<'a>) -> impl Iterator<Item = Self> {
        let (items, blocks) = (group_size(patch.device), patch.blocks());
        let mut shapes = Vec::with_capacity(12);
        shapes.push((1, 1));
        if patch.source.is_channels_last() || patch.target.is_channels_last() {
            // Neighbouring items take neighbouring channels, in sets that come out even.
            shapes.extend([4, 8, 16, 32, 64].map(|most| (1, equal_piece(blocks, most))));
        }
        // Blocks of one group read the same pixels, and small images do not fill a group by themselves.
        if blocks > patch.groups() || patch.count() < 2 * items {
            shapes.extend([(32, 4), (8, 4), (4, 8), (8, 16)].into_iter().filter(|shape| shape.1 <= blocks));
        }
        shapes.retain(|(adjacent, slots)| adjacent * slots <= items);
        shapes.sort_unstable();
        shapes.dedup();
        let seatings = shapes.into_iter().map(move |(adjacent, slots)| Self { patch, adjacent, slots, rounds: 1 });
        seatings.filter(|it| it.patch.is_gradient() || it.staged_terms() > 0)
    }

    /// This shape with each count of rounds that is worth trying. Only a gradient that `splits` has several patch sets.
    pub fn in_rounds(self, splits: bool) -> impl Iterator<Item = Self> {
        let (patch, all) = (self.patch, self.patch.count().div_ceil(self.teams()));
        let accurate = LONGEST_SUM / (patch.rows.patch * patch.columns.patch);
        // The count that just fills the device some number of times.
        let (resident, block_sets) = (patch.device.compute_units * self.resident_groups(), self.block_sets());
        let cached = self.cached_rounds();
        let filling = |times: u64| all.div_ceil((times * resident / block_sets).max(1)).min(cached);
        let counts = match (patch.is_gradient(), splits) {
            (false, _) => [1, 2.min(filling(1)), filling(4), filling(1)],
            (true, true) => [8, 4, 2, 1].map(|times| filling(times).min(accurate).min(all.div_ceil(2))),
            (true, false) => [all; 4],
        };
        let distinct = (0..counts.len()).filter(move |&i| !counts[..i].contains(&counts[i]));
        let is_possible = move |it: &Self| {
            let (patch_sets, items) = (it.patch_sets(), group_size(patch.device));
            let indices =
                [block_sets.saturating_mul(patch_sets), block_sets * it.slots, (all + it.rounds) * it.teams()];
            let suits = !patch.is_gradient() || (patch_sets > 1) == splits && it.rounds <= accurate;
            suits && indices.iter().all(|&index| index < Divisor::LIMIT - items)
        };
        distinct.map(move |i| Self { rounds: counts[i], ..self }).filter(is_possible)
    }

    /// On a CPU, the blocks that share a pixel's cache lines come one after the other, and must find them still there.
    fn cached_rounds(&self) -> u64 {
        let Patch { problem, device, rows, columns, source, target, .. } = self.patch;
        if !device.is_cpu || !(source.is_channels_last() || target.is_channels_last()) {
            return u64::MAX;
        }
        let cells = rows.advance() * columns.advance() * source.tensor.lengths()[CHANNEL];
        let pixels = rows.patch * columns.patch * target.tensor.lengths()[CHANNEL];
        (CPU_CACHE_BYTES / ((cells + pixels) * problem.data_type().size())).max(16)
    }

    /// The patches that a group takes at a time.
    pub fn teams(&self) -> u64 {
        group_size(self.patch.device) / (self.adjacent * self.slots) * self.adjacent
    }

    pub fn block_sets(&self) -> u64 {
        self.patch.blocks().div_ceil(self.slots)
    }

    pub fn patch_sets(&self) -> u64 {
        self.patch.count().div_ceil(self.teams() * self.rounds)
    }

    pub fn groups(&self) -> u64 {
        self.block_sets().saturating_mul(self.patch_sets())
    }

    /// That a compute unit has registers for.
    pub fn most_resident_groups(patch: &Patch) -> u64 {
        let registers = patch.registers().next_multiple_of(8) * group_size(patch.device);
        if patch.device.is_cpu { 1 } else { (UNIT_REGISTERS / registers).clamp(1, 16) }
    }

    /// On one compute unit.
    pub fn resident_groups(&self) -> u64 {
        // An eighth is left to the first-level cache.
        (self.patch.device.most_local_bytes() / 8 * 7 / self.local_bytes())
            .clamp(1, Self::most_resident_groups(self.patch))
    }

    /// The bundles of staged weights that a slot has for each term. An odd count keeps slots off each other's banks.
    pub fn slot_pitch(&self) -> u64 {
        let patch = self.patch;
        (patch.taps() * patch.target.channels * patch.lanes).div_ceil(patch.bundle()) | 1
    }

    fn term_bytes(&self) -> u64 {
        4 * self.patch.bundle() * self.slot_pitch() * self.slots
    }

    /// In whole passes, and as many in each stage.
    pub fn staged_terms(&self) -> u64 {
        let (patch, channels) = (self.patch, self.patch.source.channels);
        let room = if patch.device.is_cpu { MOST_STAGED_BYTES_ON_CPU } else { MOST_STAGED_BYTES };
        match room.min(patch.device.local_bytes / 2) / (self.term_bytes() * channels) {
            0 => 0,
            most => equal_piece(patch.passes(), most) * channels,
        }
    }

    /// How many of an item's sums pass through local memory at a time.
    pub fn shared_sums(&self) -> u64 {
        let (sums, most) = (self.patch.sums(), if self.patch.device.is_cpu { 1024 } else { 40 });
        equal_piece(sums, most).next_multiple_of(self.patch.lanes)
    }

    pub fn local_bytes(&self) -> u64 {
        match self.patch.is_gradient() {
            true => 4 * self.shared_sums() * (group_size(self.patch.device) + 1),
            false => self.staged_terms().max(1) * self.term_bytes(),
        }
    }
}

impl fmt::Display for Seating<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},seats={}x{},rounds={}", self.patch, self.adjacent, self.slots, self.rounds)
    }
}
