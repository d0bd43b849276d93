//! Plans for `kernels/elementwise/pad.cl`.

use super::operation::Lanes;
use super::space::Space;
use super::{Operation, VECTOR_BYTES};
use crate::runtime::{Capabilities, Launch, Location, Plan, Program};
use crate::tensor::Tensor;

const CHANNEL: usize = 1;

/// Channels up to this many elements apart share cache lines with their neighbours' reads.
const NEAR: u64 = 64;

/// Copies operand 0 into operand 1, which is packed, channels-last and has more channels. The extra ones become zero.
/// There is no plan where a transposition would read better.
pub fn pad_plan(from: &Tensor, to: &Tensor, device: &Capabilities) -> Option<Plan> {
    let (data_type, channels) = (to.data_type(), to.lengths()[CHANNEL]);
    let width = (channels | (VECTOR_BYTES / data_type.size())).isolate_lowest_one();
    if from.strides()[CHANNEL] > NEAR && channels > width {
        return None;
    }
    let overrun = Tensor::new(data_type, to.lengths(), from.strides()).ok()?;
    let operation = Operation::new(Program::new("elementwise/pad.cl")).tensor("to", Location::operand(1), to).tensor(
        "from",
        Location::operand(0),
        &overrun,
    );
    let axes = [true, false].map(|is_channel| operation.space(|axis| (axis == CHANNEL) == is_channel).axes);
    let (mut space, group) = (Space { axes: axes.concat() }, device.group_size(256));
    let program =
        operation.program(&space, width, |_| Lanes::Adjacent).define("TYPE", data_type).define("GROUP", group);
    space.axes[0].length /= width;
    let launch = operation.bind(Launch::new(program, "pad", space.elements().div_ceil(group), group), &space);
    let launch = launch.value(space.elements()).value(from.lengths()[CHANNEL] as u32).reversible(device);
    Some(Plan::single("pad", launch, device.roofline(0.0, operation.bytes())))
}
