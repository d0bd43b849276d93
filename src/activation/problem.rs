use std::fmt;

use super::Function;
use crate::elementwise::{Operation, Planner, check_float, check_output, conform, write_command};
use crate::error::Result;
use crate::runtime::{Capabilities, Plan, Program};
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::Tensor;

/// The operands are x, y, dy and dx. The scalars are alpha, beta and the function's three parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Activation {
    function: Function,
    x: Tensor,
    y: Tensor,
    /// dy and dx, going backward.
    gradients: Option<[Tensor; 2]>,
}

impl Activation {
    pub fn forward(function: Function, x: &Tensor, y: &Tensor) -> Result<Self> {
        check_float("y", y)?;
        check_output("y", y)?;
        Ok(Self { function, x: conform("x", x, y)?, y: y.clone(), gradients: None })
    }

    pub fn backward(function: Function, [x, y, dy, dx]: [&Tensor; 4]) -> Result<Self> {
        check_float("dx", dx)?;
        check_output("dx", dx)?;
        let gradients = Some([conform("dy", dy, dx)?, dx.clone()]);
        Ok(Self { function, x: conform("x", x, dx)?, y: conform("y", y, dx)?, gradients })
    }

    pub fn function(&self) -> Function {
        self.function
    }

    pub fn plans(&self, device: &Capabilities) -> Vec<Plan> {
        let program = self.function.define(Program::new("activation/activation.cl"), self.x.data_type());
        let operation = Operation::new(program)
            .operands(&["x", "y", "dy", "dx"], &self.operands(), if self.gradients.is_some() { 3 } else { 1 })
            .blending()
            .scalars(&Function::PARAMETERS, 2);
        vec![operation.map(device)]
    }
}

impl Problem for Activation {
    const SOLVERS: &'static [&'static dyn Solver<Self>] =
        &[&Planner { id: 705, name: "Activation", plans: Self::plans }];

    fn runs_in_place(&self, _operands: [usize; 2]) -> bool {
        true
    }

    fn operands(&self) -> Vec<Operand> {
        let is_forward = self.gradients.is_none();
        let [dy, dx] = self.gradients.clone().map_or([None, None], |tensors| tensors.map(Some));
        let x = (is_forward || self.function.gradient_reads_x()).then(|| self.x.clone());
        let y = (is_forward || self.function.gradient_reads_y()).then(|| self.y.clone());
        vec![
            Operand::new("x", x, Access::Read),
            Operand::new("y", y, if is_forward { Access::Blend } else { Access::Read }),
            Operand::new("dy", dy, Access::Read),
            Operand::new("dx", dx, Access::Blend),
        ]
    }
}

impl fmt::Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let gradients = ["doutput", "dinput"].into_iter().zip(self.gradients.iter().flatten());
        write_command(f, "activ", &self.x, &Vec::from_iter([("output", &self.y)].into_iter().chain(gradients)))?;
        write!(f, " -m {} -F {}", self.function as u8, if self.gradients.is_some() { 2 } else { 1 })
    }
}
