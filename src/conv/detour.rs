//! Runs a plan on copies of some of its operands, which lie in the workspace.

use crate::elementwise::{copy_plan, pad_plan, scale_plan};
use crate::runtime::{Capabilities, Location, Plan, Scalar};
use crate::tensor::Tensor;

const UNSCALED: [Scalar; 2] = [Scalar::ONE, Scalar::ZERO];

pub struct Move {
    pub operand: usize,
    pub given: Tensor,
    /// It is packed. An input's holds zeros wherever `part` does not reach.
    pub copy: Tensor,
    /// Where the elements of `given` lie in the copy.
    pub part: Tensor,
}

impl Move {
    /// To a `copy` of the same lengths, or a channels-last one with more channels or filters.
    pub fn new(operand: usize, given: Tensor, copy: Tensor) -> Self {
        let part = Tensor::new(copy.data_type(), given.lengths(), copy.strides()).expect("it is part of the copy");
        Self { operand, given, copy, part }
    }

    pub fn is_padded(&self) -> bool {
        self.part.elements() < self.copy.elements()
    }

    /// Makes the whole copy, from operand 0 into operand 1.
    fn filling(&self, device: &Capabilities) -> Plan {
        let Self { given, copy, part, .. } = self;
        let has_only_more_channels = self.is_padded() && given.lengths()[0] == copy.lengths()[0];
        has_only_more_channels.then(|| pad_plan(given, copy, device)).flatten().unwrap_or_else(|| {
            let mut plan = Plan::default();
            if self.is_padded() {
                plan.append(scale_plan(copy, device), &[Location::operand(1)], &UNSCALED);
            }
            plan.append(copy_plan(given, part, device), &[0, 1].map(Location::operand), &UNSCALED);
            plan
        })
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
        moves.iter().for_each(|it| locations[it.operand] = before.reserve(it.copy.bytes()));
        for it in inputs {
            before.append(it.filling(device), &[Location::operand(it.operand), locations[it.operand]], &UNSCALED);
        }
        if let Some(it) = result.first() {
            // Blending on the way back instead would round the result twice.
            let (first, old) = (before.launches.len(), copy_plan(&it.given, &it.part, device));
            before.append(Plan { seconds: 0.0, ..old }, &[Location::operand(output), locations[output]], &UNSCALED);
            before.launches[first..].iter_mut().for_each(|launch| launch.condition = Scalar::BETA);
        }
        let after = result.first().map(|it| copy_plan(&it.part, &it.given, device));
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
