use std::fmt;

use crate::elementwise::{Planner, check_output, fill_plan, write_command};
use crate::error::Result;
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::Tensor;

/// `y = alpha + beta * y`, which sets y at beta 0 and scales it at alpha 0. The only operand is y.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fill {
    y: Tensor,
}

impl Fill {
    pub fn new(y: &Tensor) -> Result<Self> {
        check_output("y", y)?;
        Ok(Self { y: y.clone() })
    }
}

impl Problem for Fill {
    const SOLVERS: &'static [&'static dyn Solver<Self>] =
        &[&Planner { id: 702, name: "Fill", plans: |own: &Self, device| vec![fill_plan(&own.y, device)] }];

    fn operands(&self) -> Vec<Operand> {
        vec![Operand::new("y", self.y.clone(), Access::Blend)]
    }
}

impl fmt::Display for Fill {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_command(f, "tensorop", &self.y, &[])?;
        write!(f, " -o set")
    }
}
