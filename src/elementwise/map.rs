//! Plans for `kernels/elementwise/map.cl`.

use super::operation::Lanes;
use super::space::Space;
use super::{Operation, VECTOR_BYTES, group_size, widths};
use crate::runtime::{Capabilities, Launch, Plan};

const CPU_WIDTH: u64 = 16;

/// Vectors for each work-group on a CPU.
const CPU_RUN: u64 = 1024;

/// Elements for each work-item where vectors are impossible. Enough loads must be in flight to hide their latency.
const INTERLEAVED_WIDTH: u64 = 8;

impl Operation {
    /// Calls the kernel file's `apply` for every element.
    pub fn map(&self, device: &Capabilities) -> Plan {
        let space = self.space(|_| true);
        let launch = if device.is_cpu { self.map_by_rows(space) } else { self.map_flattened(&space, device) };
        Plan::single("map", launch, device.roofline(0.0, self.bytes()))
    }

    fn map_by_rows(&self, space: Space) -> Launch {
        let mut space = space.padded(4);
        let program = self.program(&space, CPU_WIDTH, |_| Lanes::AlongRow).flag("BY_ROWS", true).define("RUN", CPU_RUN);
        let row_length = space.axes[0].length;
        space.axes[0].length = row_length.div_ceil(CPU_WIDTH);
        let vectors = space.elements();
        self.bind(Launch::new(program, "map", vectors.div_ceil(CPU_RUN), 1), &space).value(vectors).value(row_length)
    }

    fn map_flattened(&self, space: &Space, device: &Capabilities) -> Launch {
        let (elements, group) = (space.elements(), group_size(256, device));
        let size = self.bindings[0].tensor.data_type().size();
        let is_worthwhile = |&width: &u64| 2 * width * size >= VECTOR_BYTES && space.has_vectors(0, width);
        let (width, program) = match widths(VECTOR_BYTES / size).find(is_worthwhile) {
            Some(width) => {
                let program = self.program(space, width, |operand| lanes(space, operand, width));
                let straddles = (0..self.bindings.len()).any(|operand| lanes(space, operand, width) == Lanes::TwoRows);
                let grain = if straddles { 1 << space.axes[0].length.trailing_zeros() } else { 1 };
                (width, program.flag("RAGGED", !elements.is_multiple_of(width)).define("GRAIN", grain))
            }
            None => {
                let program = self.program(space, INTERLEAVED_WIDTH, |_| Lanes::Scattered);
                (INTERLEAVED_WIDTH, program.flag("RAGGED", true).define("LANE_STEP", group))
            }
        };
        let program = program.flag("BY_ROWS", false).define("GROUP", group);
        self.bind(Launch::new(program, "map", elements.div_ceil(group * width), group), space).value(elements)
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
