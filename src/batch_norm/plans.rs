use super::{BatchNorm, Pass, Scalars};
use crate::activation::Function;
use crate::elementwise::{Operation, Reduction};
use crate::runtime::{Capabilities, Location, Plan, Program, Scalar};
use crate::solver::Problem;
use crate::tensor::DataType;

const TRAINING: Reduction = Reduction { state: 2, constants: 3, inputs: 1, applies: true, has_lone_output: false };
const BACKWARD: Reduction = Reduction { state: 2, constants: 5, inputs: 2, applies: true, has_lone_output: false };

impl BatchNorm {
    pub fn plans(&self, device: &Capabilities) -> Vec<Plan> {
        match self.pass {
            Pass::Inference => vec![self.operation("batch_norm/infer.cl", "y", Self::OUTPUT).map(device)],
            Pass::Training { .. } => {
                self.reduce(&self.operation("batch_norm/train.cl", "y", Self::X), TRAINING, device)
            }
            Pass::Backward { saved: true, .. } => self.reduce(&self.backward(), BACKWARD, device),
            Pass::Backward { saved: false, .. } => vec![self.backward_from_scratch(device)],
        }
    }

    fn operation(&self, file: &'static str, output: &'static str, leader: usize) -> Operation {
        let names =
            ["x", output, "scale", "bias", "mean", "variance", "saved_mean", "saved_inverse", "dy", "dscale", "dbias"];
        let function = self.activation.unwrap_or(Function::PassThrough);
        Operation::new(function.define(Program::new(file), self.x.data_type()))
            .operands(&names, &self.operands(), leader)
            .scalars(&Scalars::NAMES, 0)
    }

    fn backward(&self) -> Operation {
        self.operation("batch_norm/backward.cl", "dx", Self::X)
    }

    fn reduce(&self, operation: &Operation, reduction: Reduction, device: &Capabilities) -> Vec<Plan> {
        operation.reduce(|axis| self.mode.averages_over(axis), reduction, device)
    }

    /// Saves the statistics in the workspace first.
    fn backward_from_scratch(&self, device: &Capabilities) -> Plan {
        let statistics = self.parameters.with_type(DataType::F32);
        let with_saved = |operation: Operation| {
            let operation = operation.tensor("saved_mean", Location::operand(Self::SAVED_MEAN), &statistics);
            operation.tensor("saved_inverse", Location::operand(Self::SAVED_INVERSE), &statistics)
        };
        let measure = Operation::new(Program::new("batch_norm/train.cl"))
            .tensor("x", Location::operand(Self::X), &self.x)
            .scalars(&Scalars::NAMES, 0);

        let mut plan = Plan::new("statistics-first");
        let mut operands = Vec::from_iter((0..=Self::DBIAS).map(Location::operand));
        operands[Self::SAVED_MEAN] = plan.reserve(statistics.bytes());
        operands[Self::SAVED_INVERSE] = plan.reserve(statistics.bytes());
        let scalars = Vec::from_iter((0..Scalars::NAMES.len()).map(Scalar::Given));
        for (operation, reduction) in [(measure, Reduction { applies: false, ..TRAINING }), (self.backward(), BACKWARD)]
        {
            plan.append(self.reduce(&with_saved(operation), reduction, device).swap_remove(0), &operands, &scalars);
        }
        plan
    }
}
