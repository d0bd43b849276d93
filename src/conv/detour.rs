//! Runs a plan on copies of some of its operands, which lie in the workspace.

use crate::elementwise::{copy_plan, scale_plan};
use crate::runtime::{Capabilities, Location, Plan, Scalar};
use crate::tensor::Tensor;

const UNSCALED: [Scalar; 2] = [Scalar::ONE, Scalar::ZERO];

pub struct Move {
    pub operand: usize,
    pub given: Tensor,
    /// Where it is longer than `given`, it holds zeros.
    pub copy: Tensor,
}

impl Move {
    fn filled_part(&self) -> Tensor {
        Tensor::new(self.copy.data_type(), self.given.lengths(), self.copy.strides()).expect("it is part of the copy")
    }
}

pub struct Detour {
    before: Plan,
    locations: [Location; 3],
    output: usize,
    after: Option<Plan>,
}

impl Detour {
    pub fn new(moves: &[Move], output: usize, device: &Capabilities) -> Self {
        let (mut before, mut locations) = (Plan::default(), [0, 1, 2].map(Location::operand));
        let (result, inputs): (Vec<_>, Vec<_>) = moves.iter().partition(|it| it.operand == output);
        // The lengthened copies come first, so that one launch clears them all.
        let (lengthened, exact): (Vec<_>, Vec<_>) =
            inputs.iter().partition(|it| it.copy.lengths() != it.given.lengths());
        let mut place = |moves: &[&Move], plan: &mut Plan| {
            moves.iter().for_each(|it| locations[it.operand] = plan.reserve(it.copy.bytes()));
            locations
        };
        let placed = place(&lengthened, &mut before);
        if let Some(Move { operand, copy, .. }) = lengthened.first() {
            let all = Tensor::packed(copy.data_type(), &[before.workspace / copy.data_type().size()]);
            before.append(scale_plan(&all.expect("it spans valid tensors"), device), &[placed[*operand]], &UNSCALED);
        }
        let locations = place(&[exact, result.clone()].concat(), &mut before);
        for it in inputs {
            let copy = copy_plan(&it.given, &it.filled_part(), device);
            before.append(copy, &[Location::operand(it.operand), locations[it.operand]], &UNSCALED);
        }
        if let Some(it) = result.first() {
            // Blending on the way back instead would round the result twice.
            let (first, old) = (before.launches.len(), copy_plan(&it.given, &it.filled_part(), device));
            before.append(Plan { seconds: 0.0, ..old }, &[Location::operand(output), locations[output]], &UNSCALED);
            before.launches[first..].iter_mut().for_each(|launch| launch.condition = Scalar::BETA);
        }
        let after = result.first().map(|it| copy_plan(&it.filled_part(), &it.given, device));
        Self { before, locations, output, after }
    }

    pub fn around(&self, variant: String, inner: Plan) -> Plan {
        let mut plan = Plan { variant, ..self.before.clone() };
        plan.append(inner, &self.locations, &[Scalar::ALPHA, Scalar::BETA]);
        if let Some(after) = self.after.clone() {
            plan.append(after, &[self.locations[self.output], Location::operand(self.output)], &UNSCALED);
        }
        plan
    }
}
