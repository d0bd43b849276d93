//! Plans for `kernels/elementwise/stencil.cl`.

use super::operation::Lanes;
use super::space::Space;
use super::{Operation, VECTOR_BYTES, group_size};
use crate::runtime::{Capabilities, Launch, Plan};

/// Cells in a line that is not one vector in memory.
const LINE: u64 = 8;

impl Operation {
    /// Calls the kernel file's `apply` with the sum of its `term` over a window, which reaches `before` and `after`
    /// cells along each of one or two `axes`.
    pub fn stencil(&self, axes: &[usize], [before, after]: [u64; 2], device: &Capabilities) -> Plan {
        let leader = &self.bindings[0].tensor;
        let order = Vec::from_iter(leader.memory_order().into_iter().rev());
        let place = |axis: &usize| order.iter().position(|other| other == axis).expect("the axis exists");
        let alone = |&axis: &usize| self.space(|other| other == axis).axes;
        let mut space = Space { axes: order.iter().flat_map(alone).collect() };

        // Of two axes, lines follow the outer one, so that neighbouring work-items stay neighbours in memory.
        let mut places = Vec::from_iter(axes.iter().map(place));
        places.sort();
        let along = places.pop().expect("a window has an axis");
        let vector = VECTOR_BYTES / leader.data_type().size();
        let has_vectors = |operand| !device.is_cpu && space.has_vectors_along(along, operand, vector);
        let width = if has_vectors(0) { vector } else { LINE };
        let lanes = |operand| if has_vectors(0) && has_vectors(operand) { Lanes::Adjacent } else { Lanes::AlongRow };

        let length = space.axes[along].length;
        let reach = axes.iter().map(|&axis| leader.lengths()[axis].next_power_of_two()).fold(8, u64::max);
        let group = group_size(if device.is_cpu { 16 } else { 128 }, device);
        let program = places
            .iter()
            .fold(self.program(&space, width, lanes), |program, side| program.define("SIDE_AXIS", side))
            .define("LANE_AXIS", along)
            .define("BEFORE", before.min(reach))
            .define("AFTER", after.min(reach))
            .flag("RAGGED", device.is_cpu || !length.is_multiple_of(width))
            .define("GROUP", group);
        space.axes[along].length = length.div_ceil(width);
        let lines = space.elements();
        let launch = self.bind(Launch::new(program, "stencil", lines.div_ceil(group), group), &space);
        Plan::single("stencil", launch.value(lines).value(length), device.roofline(0.0, self.bytes()))
    }
}
