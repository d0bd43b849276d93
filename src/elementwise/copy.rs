//! Copying, scaling and filling tensors of any type and strides.

use super::Operation;
use crate::runtime::{Capabilities, Location, Plan, Program, Scalar};
use crate::tensor::Tensor;

/// `to = alpha * from + beta * to`, bit for bit at alpha 1 and beta 0. Both have the same lengths and type.
/// The operands are `from` and `to`; the scalars are alpha and beta.
pub fn copy_plan(from: &Tensor, to: &Tensor, device: &Capabilities) -> Plan {
    copy_plans(from, to, 1, device).swap_remove(0)
}

/// The same in up to `most` ways, likeliest winner first.
pub fn copy_plans(from: &Tensor, to: &Tensor, most: usize, device: &Capabilities) -> Vec<Plan> {
    assert_eq!((from.lengths(), from.data_type()), (to.lengths(), to.data_type()));
    let copy = |file| Operation::new(Program::new(file)).wide_enough_for(to.data_type(), device);
    let (source, target) = (Location::operand(0), Location::operand(1));
    let transposition = copy("elementwise/transpose.cl").tensor("from", source, from).tensor("to", target, to);
    let mut plans = transposition.blending().transpose(most, device);
    if plans.is_empty() {
        let plain = copy("elementwise/copy.cl").tensor("to", target, to).tensor("from", source, from);
        plans.push(plain.blending().map(device));
    }
    plans
}

/// Multiplies operand 0 by beta, the second scalar. Beta 0 writes zeros without reading.
pub fn scale_plan(tensor: &Tensor, device: &Capabilities) -> Plan {
    affine_plan(tensor, Scalar::ZERO, device)
}

/// Operand 0 becomes `alpha + beta * itself`.
pub fn fill_plan(tensor: &Tensor, device: &Capabilities) -> Plan {
    affine_plan(tensor, Scalar::ALPHA, device)
}

fn affine_plan(tensor: &Tensor, fill: Scalar, device: &Capabilities) -> Plan {
    Operation::new(Program::new("elementwise/scale.cl"))
        .wide_enough_for(tensor.data_type(), device)
        .tensor("y", Location::operand(0), tensor)
        .scalar("fill", fill)
        .scalar("beta", Scalar::BETA)
        .map(device)
}
