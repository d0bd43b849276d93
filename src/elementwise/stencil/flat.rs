//! Plans for `kernels/elementwise/stencil/flat.cl`.

use itertools::Itertools;

use super::Layout;
use crate::elementwise::operation::Lanes;
use crate::elementwise::registers_when_full;
use crate::elementwise::space::{Axis, Space};
use crate::runtime::{Launch, Plan};

/// Work-items, and the vectors that each takes.
const STRETCHES: [[u64; 2]; 3] = [[128, 2], [256, 2], [256, 4]];

/// What a work-group owns starts and ends on a multiple of this many vectors, so that it tears no sector.
const ALIGNMENT: u64 = 4;

/// The kernel's code and arguments grow with the window.
const WIDEST_MARGIN: u64 = 8;

/// The elements that a work-item has registers for, unless it has two tensors and few distant neighbours.
const MOST_HELD: u64 = 16;

/// The sums along one of the window's axes.
struct Pass {
    /// Its length counts elements.
    axis: Axis,
    /// The vectors at either end of a stretch that lack a neighbour, in this pass or an earlier one.
    margins: [u64; 2],
}

impl Layout<'_> {
    pub(super) fn flat_plans(&self) -> Vec<Plan> {
        let has_neighbours = self.window.iter().all(|&axis| self.space.axes[axis].length > 1);
        let Some(flat) = self.packed_space().filter(|_| has_neighbours && self.margin() <= WIDEST_MARGIN) else {
            return Vec::new();
        };
        let stretches = STRETCHES.map(|[group, turns]| [self.device.group_size(group), turns]);
        stretches.into_iter().dedup().filter_map(|[group, turns]| self.flat_plan(&flat, group, turns)).collect()
    }

    /// Those of the window along which all neighbours come through local memory.
    pub(super) fn distant_axes(&self) -> u64 {
        self.window.iter().filter(|&&axis| axis > 0).count() as u64
    }

    fn passes(&self) -> Vec<Pass> {
        let mut margins = [0, 0];
        let pass = |&axis: &usize| {
            let Axis { length, strides } = self.space.axes[axis].clone();
            for (margin, reach) in margins.iter_mut().zip(self.stencil.reach) {
                *margin += (reach * strides[0]).div_ceil(self.width());
                if self.window.last() == Some(&axis) {
                    *margin = margin.next_multiple_of(ALIGNMENT);
                }
            }
            Pass { axis: Axis { length: length * strides[0], strides }, margins }
        };
        self.window.iter().map(pass).collect()
    }

    fn flat_plan(&self, flat: &Space, group: u64, turns: u64) -> Option<Plan> {
        let (passes, width, vectors, elements) = (self.passes(), self.width(), group * turns, flat.elements());
        let (inner, outer) = (passes.first()?, passes.last()?);
        let owned = vectors.checked_sub(outer.margins.iter().sum())?;
        let is_lean = self.stencil.inputs + self.stencil.outputs == 2 && self.distant_axes() * self.margin() <= 4;
        if 2 * owned < vectors || turns * width > MOST_HELD && !is_lean || 4 * width * vectors > self.device.local_bytes
        {
            return None;
        }
        let shortest = if self.window[0] == 0 { inner.axis.length } else { inner.axis.strides[0] };
        let grain = (shortest | width).isolate_lowest_one();
        let most_registers = registers_when_full(self.device).filter(|_| is_lean);
        let program = self
            .program("FLAT", flat, width, |_| Lanes::Adjacent)
            .within_registers(most_registers)
            .flag("RAGGED", !elements.is_multiple_of(width))
            .flag("STARTS_INNERMOST", self.window[0] == 0)
            .define("GRAIN", grain)
            .define("AXES", passes.len())
            .define("RUN", turns)
            .define("GROUP", group);
        let launch = Launch::new(program, "stencil", elements.div_ceil(owned * width), group);
        let launch = self.operation.bind(launch, flat);
        let launch = launch.values(&self.argument(inner, vectors)).values(&self.argument(outer, vectors));
        let seconds = self.flat_seconds(vectors as f64 / owned as f64, group, grain);
        Some(Plan::single(format!("flat{width}-group{group}-turns{turns}"), self.paced(launch, true), seconds))
    }

    /// The kernel's `Pass`.
    fn argument(&self, Pass { axis, margins: [before, after] }: &Pass, vectors: u64) -> Vec<i32> {
        let range = [*before as i32, (vectors - 1 - after) as i32];
        let [before, after] = self.stencil.reach.map(|cells| cells as i32);
        let [stride, width, vectors] = [axis.strides[0], self.width(), vectors].map(|count| count as i32);
        let neighbours = (-before..=after).flat_map(|step| (0..width).map(move |lane| lane + step * stride));
        let distances = neighbours.map(|other| 4 * (other.rem_euclid(width) * vectors + other.div_euclid(width)));
        bytemuck::cast_slice(&axis.words()).iter().copied().chain(range).chain(distances).collect()
    }
}
