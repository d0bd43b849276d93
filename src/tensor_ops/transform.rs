use std::fmt;

use crate::elementwise::{Planner, alike, check_output, copy_plan, write_command};
use crate::error::Result;
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::Tensor;

/// `y = alpha * x + beta * y` between any two layouts. The operands are x and y.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transform {
    x: Tensor,
    y: Tensor,
}

impl Transform {
    pub fn new(x: &Tensor, y: &Tensor) -> Result<Self> {
        check_output("y", y)?;
        Ok(Self { x: alike("x", x, y)?, y: y.clone() })
    }
}

impl Problem for Transform {
    const SOLVERS: &'static [&'static dyn Solver<Self>] =
        &[&Planner { id: 701, name: "Transform", plans: |own: &Self, device| vec![copy_plan(&own.x, &own.y, device)] }];

    fn operands(&self) -> Vec<Operand> {
        vec![Operand::new("x", self.x.clone(), Access::Read), Operand::new("y", self.y.clone(), Access::Blend)]
    }
}

impl fmt::Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_command(f, "tensorop", &self.x, &[("output", &self.y)])?;
        write!(f, " --op transform")
    }
}
