//! Plans for `kernels/elementwise/stencil.cl`.

use super::operation::Lanes;
use super::space::{Axis, Space};
use super::{Operation, VECTOR_BYTES, group_size};
use crate::runtime::{Capabilities, Launch, Plan, SECTOR_BYTES, slowest_of};

/// The cells that a work-item may take. Longer lines share more terms and index arithmetic, but need more registers.
const LINES: [u64; 3] = [8, 16, 4];

impl Operation {
    /// Calls the kernel file's `apply` with the sum of its `term` over a window, which reaches `before` and `after`
    /// cells along each of one or two `axes`. It writes `outputs` tensors.
    pub fn stencil(&self, axes: &[usize], reach: [u64; 2], outputs: u64, device: &Capabilities) -> Vec<Plan> {
        // Where the cells of a line share sectors with other work-groups, several outputs run faster in short lines.
        let leader = &self.bindings[0].tensor;
        let step = leader.strides()[axes[0]];
        let tears = axes.len() == 1 && step > 1 && !(step * leader.data_type().size()).is_multiple_of(SECTOR_BYTES);
        let handicap = if tears && !device.is_cpu { 0.01 * (outputs - 1) as f64 } else { 0.0 };
        let plan = |width: u64| {
            let plan = self.stencil_by_lines(width, axes, reach, device);
            Plan { seconds: plan.seconds * (1.0 + handicap * width as f64), ..plan }
        };
        LINES.map(plan).into()
    }

    fn stencil_by_lines(&self, width: u64, axes: &[usize], [before, after]: [u64; 2], device: &Capabilities) -> Plan {
        let leader = &self.bindings[0].tensor;
        // The window's axes stay whole, and the others merge where they can.
        let of_window = axes.iter().map(|&axis| (true, self.space(|other| other == axis).axes.remove(0)));
        let others = self.space(|axis| !axes.contains(&axis)).axes.into_iter().map(|axis| (false, axis));
        let mut all = Vec::from_iter(of_window.chain(others));
        all.sort_by_key(|(_, axis)| axis.strides[0]);
        let reach = axes.iter().map(|&axis| leader.lengths()[axis].next_power_of_two()).fold(8, u64::max);
        let (before, after) = (before.min(reach), after.min(reach));

        // At least two thirds of a work-group must own their lines.
        let group = group_size(256, device);
        let can_share = axes.len() == 2 && !device.is_cpu && 4 * width * group <= device.local_bytes;
        let side_step = can_share.then(|| make_neighbours(&mut all, group / 3 / (before + after).max(1))).flatten();
        let mut places = Vec::from_iter((0..all.len()).filter(|&place| all[place].0));
        let mut space = Space { axes: all.into_iter().map(|(_, axis)| axis).collect() };

        // Of two axes, lines follow the outer one, so that neighbouring work-items stay neighbours in memory.
        let along = places.pop().expect("a window has an axis");
        let has_vectors = |operand| !device.is_cpu && space.has_vectors_along(along, operand, width);
        let lanes = |operand| if has_vectors(operand) { Lanes::Adjacent } else { Lanes::AlongRow };
        let seconds = self.stencil_seconds(width, has_vectors(0), along == 0, device);

        let length = space.axes[along].length;
        let group = match () {
            _ if device.is_cpu => group_size(16, device),
            // More tensors take more registers, which smaller groups share out better.
            _ if self.bindings.len() > 3 && side_step.is_none() => group.min(128),
            _ => group,
        };
        let owners = group - (before + after) * side_step.unwrap_or(0);
        let program = places
            .iter()
            .fold(self.program(&space, width, lanes), |program, side| program.define("SIDE_AXIS", side))
            .define("LANE_AXIS", along)
            .define("BEFORE", before)
            .define("AFTER", after)
            .flag("SHARES_SUMS", side_step.is_some())
            .flag("RAGGED", device.is_cpu || !length.is_multiple_of(width))
            .define("GROUP", group);
        space.axes[along].length = length.div_ceil(width);
        let lines = space.elements();
        let launch = self.bind(Launch::new(program, "stencil", lines.div_ceil(owners), group), &space);
        Plan::single(format!("line{width}"), launch.value(lines).value(length), seconds)
    }

    /// With constants fitted on Hopper.
    fn stencil_seconds(&self, width: u64, has_vectors: bool, is_innermost: bool, device: &Capabilities) -> f64 {
        if device.is_cpu {
            return device.roofline(0.0, self.bytes());
        }
        let leader = &self.bindings[0].tensor;
        let widest = self.bindings.iter().map(|binding| binding.tensor.data_type().size()).fold(1, u64::max);
        // Beyond these sizes, a vector takes accesses that interleave, and lone elements take too many registers.
        let (waste, best_bytes) = match () {
            _ if has_vectors => (1.0, VECTOR_BYTES),
            // Each access of neighbouring work-items spreads over as many cache lines as a line has cells.
            _ if is_innermost => (0.4 * width as f64, VECTOR_BYTES),
            _ => (1.2, 2 * VECTOR_BYTES),
        };
        let excess = (width * widest).div_ceil(best_bytes).pow(2) - 1;
        let memory = waste * (1.0 + 0.03 * excess as f64) * self.bytes() / device.bandwidth();
        let instructions = leader.elements() as f64 * (22.0 + 110.0 / width as f64);
        device.launch_seconds() + slowest_of([memory, 2.0 * instructions / device.flops()])
    }
}

/// Brings neighbours along the window's inner axis to at most `farthest` work-items apart, and says how far, if it can.
/// Each axis is marked if it is one of the window's.
fn make_neighbours(axes: &mut Vec<(bool, Axis)>, farthest: u64) -> Option<u64> {
    match &axes[..] {
        [(true, _), ..] => (farthest > 0).then_some(1),
        [(false, inner), (true, _), ..] => {
            // Fewer would waste most of each access.
            let length = (inner.length.min(8)..=farthest).rfind(|&length| inner.length.is_multiple_of(length))?;
            let [piece, rest] = inner.split(length);
            axes[0].1 = piece;
            axes.insert(2, (false, rest));
            Some(length)
        }
        _ => None,
    }
}
