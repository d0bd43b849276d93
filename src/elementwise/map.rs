//! Plans for `kernels/elementwise/map.cl`.

use super::operation::{Binding, Lanes};
use super::space::Space;
use super::{CPU_WIDTH, ITEMS_PER_UNIT, Operation, VECTOR_BYTES, widths};
use crate::runtime::{Capabilities, Launch, Plan};

/// Vectors for each work-group on a CPU.
const CPU_RUN: u64 = 1024;

/// Elements for each work-item where vectors are impossible. Enough loads must be in flight to hide their latency.
const INTERLEAVED_WIDTH: u64 = 8;

/// The vectors that a work-item takes, once it would need this many loads of broadcast operands for each.
const REPEATS: u64 = 4;
const MANY_LOADS: u64 = 8;

impl Operation {
    /// Calls the kernel file's `compute` and `store` for every element.
    pub fn map(&self, device: &Capabilities) -> Plan {
        let space = self.space(|_| true);
        let launch = if device.is_cpu { self.map_by_rows(space) } else { self.map_flattened(&space, device) };
        Plan::single("map", launch, device.roofline(0.0, self.bytes()))
    }

    fn map_by_rows(&self, space: Space) -> Launch {
        let mut space = space.padded(4);
        let row_length = space.axes[0].length;
        let lanes = |operand: usize| match space.axes[0].strides[operand] {
            0 if row_length > 1 => Lanes::Same,
            0 | 1 => Lanes::Unaligned,
            _ => Lanes::AlongRow,
        };
        let program = self.program(&space, CPU_WIDTH, lanes).flag("BY_ROWS", true).define("RUN", CPU_RUN);
        space.axes[0].length = row_length.div_ceil(CPU_WIDTH);
        let vectors = space.elements();
        self.bind(Launch::new(program, "map", vectors.div_ceil(CPU_RUN), 1), &space).value(vectors).value(row_length)
    }

    fn map_flattened(&self, space: &Space, device: &Capabilities) -> Launch {
        let (elements, group) = (space.elements(), device.group_size(256));
        let size = self.element_bytes();
        let is_worthwhile = |&width: &u64| 2 * width * size >= VECTOR_BYTES && space.has_vectors(0, width);
        let (width, program) = match widths(VECTOR_BYTES / size).find(is_worthwhile) {
            Some(width) => {
                let program = self.program(space, width, |operand| lanes(space, operand, width));
                let straddles = (0..self.bindings.len()).any(|operand| lanes(space, operand, width) == Lanes::TwoRows);
                let grain = if straddles { space.axes[0].length.isolate_lowest_one() } else { 1 };
                (width, program.flag("RAGGED", !elements.is_multiple_of(width)).define("GRAIN", grain))
            }
            None => {
                let program = self.program(space, INTERLEAVED_WIDTH, |_| Lanes::Scattered);
                (INTERLEAVED_WIDTH, program.flag("RAGGED", true).define("LANE_STEP", group))
            }
        };
        let (full, period) = self.repetition(space, width, device).unwrap_or((0, elements));
        let program = program.define("FULL_OPERANDS", full).define("REPEATS", if full > 0 { REPEATS } else { 1 });
        let program = program.flag("BY_ROWS", false).define("GROUP", group);
        let launch = Launch::new(program, "map", period.div_ceil(group * width), group);
        self.bind(launch, space).value(elements).value(period).reversible(device)
    }

    /// The operands that are not broadcast, as bits, and the distance between a work-item's vectors, if it takes several.
    fn repetition(&self, space: &Space, width: u64, device: &Capabilities) -> Option<(u64, u64)> {
        let (leader, outermost, elements) = (&self.bindings[0].tensor, space.axes.last()?, space.elements());
        let (mut full, mut loads) = (0, 0);
        for (operand, Binding { tensor, .. }) in self.bindings.iter().enumerate() {
            match lanes(space, operand, width) {
                _ if outermost.strides[operand] > 0 => {
                    (tensor.has_layout_of(leader) && tensor.is_packed()).then(|| full |= 1 << operand)?;
                }
                Lanes::Adjacent => loads += (width * tensor.data_type().size()).div_ceil(VECTOR_BYTES),
                Lanes::Same => loads += 1,
                Lanes::TwoRows => loads += 2,
                _ => loads += width,
            }
        }
        let slice = elements / outermost.length;
        let unit = slice * (width >> slice.trailing_zeros().min(width.ilog2()));
        let period = elements.div_ceil(REPEATS).next_multiple_of(unit);
        let fills_device = period / width >= device.compute_units * ITEMS_PER_UNIT && 2 * period <= elements;
        (loads >= MANY_LOADS && fills_device).then_some((full, period))
    }
}

fn lanes(space: &Space, operand: usize, width: u64) -> Lanes {
    let row = &space.axes[0];
    match row.strides[operand] {
        _ if space.has_vectors(operand, width) => Lanes::Adjacent,
        0 if row.length.is_multiple_of(width) || space.axes.len() == 1 => Lanes::Same,
        0 if row.length >= width => Lanes::TwoRows,
        _ => Lanes::Scattered,
    }
}
