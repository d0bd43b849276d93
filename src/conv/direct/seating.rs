//! How a group's work-items share blocks and patches. All of this is passed as arguments.

use std::fmt;

use super::patch::Patch;
use crate::runtime::{Capabilities, Divisor};

/// Leaves room for several groups on a compute unit, and for its cache.
const MOST_STAGED_BYTES: u64 = 24 << 10;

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
    if device.is_cpu { 1 } else { 1 << device.max_work_group.min(128).ilog2() }
}

impl<'a> Seating<'a> {
    pub fn all(patch: &'a Patch<'a>, splits: bool) -> Vec<Self> {
        let (items, blocks) = (group_size(patch.device), patch.blocks());
        let mut shapes = vec![(1, 1)];
        if patch.source.is_channels_last() || patch.target.is_channels_last() {
            // Neighbouring items take neighbouring channels, in sets that come out even.
            shapes.extend([2, 4, 8, 16, 32, 64].map(|most| (1, blocks.div_ceil(blocks.div_ceil(most)))));
        }
        // Blocks of one group read the same pixels, and small images do not fill a group by themselves.
        if blocks > patch.problem.groups() / patch.lanes || patch.count() < 2 * items {
            shapes.extend([(32, 2), (32, 4), (8, 4), (16, 8), (8, 16)].into_iter().filter(|shape| shape.1 <= blocks));
        }
        shapes.retain(|(adjacent, slots)| adjacent * slots <= items);
        shapes.sort_unstable();
        shapes.dedup();

        let in_rounds = |(adjacent, slots)| {
            let once = Self { patch, adjacent, slots, rounds: 1 };
            once.round_counts(splits).into_iter().map(move |rounds| Self { rounds, ..once })
        };
        let is_possible = |it: &Self| {
            let fits = if patch.is_gradient() { (it.patch_sets() > 1) == splits } else { it.staged_terms() > 0 };
            fits && it.groups().max(blocks + items).max(it.patch_sets() * it.rounds * it.teams() + items)
                < Divisor::LIMIT
        };
        shapes.into_iter().flat_map(in_rounds).filter(is_possible).collect()
    }

    fn round_counts(&self, splits: bool) -> Vec<u64> {
        let (patch, all) = (self.patch, self.patch.count().div_ceil(self.teams()));
        let accurate = LONGEST_SUM / (patch.rows.patch * patch.columns.patch);
        if patch.is_gradient() && !splits {
            return Vec::from_iter((all <= accurate).then_some(all));
        }
        // Counts that just fill the device some number of times.
        let resident = patch.device.compute_units * self.resident_groups();
        let filling = [1, 2, 4, 8].map(|times| all.div_ceil((times * resident / self.block_sets()).max(1)));
        let mut counts = Vec::from(filling);
        if patch.is_gradient() {
            let most = accurate.min(all.div_ceil(2));
            counts.iter_mut().for_each(|count| *count = most.min(*count));
        } else {
            counts.extend([1, 2].map(|count| all.min(count)));
        }
        counts.sort_unstable();
        counts.dedup();
        counts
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

    /// On one compute unit.
    pub fn resident_groups(&self) -> u64 {
        let by_registers = (1 << 16) / (self.patch.registers().next_multiple_of(8) * group_size(self.patch.device));
        if self.patch.device.is_cpu { 1 } else { by_registers.min((200 << 10) / self.local_bytes()).clamp(1, 16) }
    }

    /// The floats in one read of staged weights, and how many such bundles a slot has for each term. An odd count keeps
    /// slots off each other's banks.
    pub fn bundles(&self) -> (u64, u64) {
        let Patch { lanes, target, .. } = *self.patch;
        let bundle = if lanes == 1 { 4 } else { lanes };
        (bundle, (self.patch.taps() * target.channels * lanes).div_ceil(bundle) | 1)
    }

    fn term_bytes(&self) -> u64 {
        4 * self.bundles().0 * self.bundles().1 * self.slots
    }

    /// In whole passes, and as many in each stage.
    pub fn staged_terms(&self) -> u64 {
        let (patch, channels) = (self.patch, self.patch.source.channels);
        match MOST_STAGED_BYTES.min(patch.device.local_bytes / 2) / (self.term_bytes() * channels) {
            0 => 0,
            most => patch.passes().div_ceil(patch.passes().div_ceil(most)) * channels,
        }
    }

    /// How many of an item's sums pass through local memory at a time.
    pub fn shared_sums(&self) -> u64 {
        let (sums, most) = (self.patch.sums(), if self.patch.device.is_cpu { 1024 } else { 40 });
        sums.div_ceil(sums.div_ceil(most)).next_multiple_of(self.patch.lanes)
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
