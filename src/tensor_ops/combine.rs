use std::fmt;

use crate::elementwise::{Operation, Planner, Reduction, broadcast, check_float, check_output, conform, write_command};
use crate::error::Result;
use crate::runtime::{Capabilities, Plan, Program};
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::Tensor;

/// In the order of `miopenTensorOp_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Mul,
    Min,
    Max,
}

impl Operator {
    pub const ALL: [Self; 4] = [Self::Add, Self::Mul, Self::Min, Self::Max];
}

/// `c = alpha * operator(alpha_a * a, alpha_b * b) + beta * c`, where b broadcasts.
/// The operands are a, b and c; the scalars are alpha, beta, alpha_a and alpha_b.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Combine {
    operator: Operator,
    a: Tensor,
    b: Tensor,
    c: Tensor,
}

impl Combine {
    pub fn new(operator: Operator, [a, b, c]: [&Tensor; 3]) -> Result<Self> {
        check_output("C", c)?;
        let problem = Self { operator, a: conform("A", a, c)?, b: b.clone(), c: c.clone() };
        if problem.sums_rows() { check_float("C", c).and(broadcast("C", c, b)) } else { broadcast("B", b, c) }?;
        Ok(problem)
    }

    pub fn operator(&self) -> Operator {
        self.operator
    }

    /// Upstream's one exception to broadcasting: with c of 1x1xW and b of 1xMxW, the M results are summed.
    pub fn sums_rows(&self) -> bool {
        matches!((self.c.lengths(), self.b.lengths()), ([1, 1, own], [1, (2..), other]) if own == other)
    }

    pub fn plans(&self, device: &Capabilities) -> Vec<Plan> {
        let program = Program::new("tensor_ops/combine.cl").define("OPERATOR", self.operator as u8);
        let operation = Operation::new(program.flag("SUMS", self.sums_rows()))
            .wide_enough_for(self.c.data_type(), device)
            .operands(&["a", "b", "c"], &self.operands(), if self.sums_rows() { 1 } else { 2 })
            .scalars(&["alpha", "beta", "alpha_a", "alpha_b"], 0);
        if self.sums_rows() {
            operation.reduce(
                |axis| axis == 1,
                Reduction { state: 1, constants: 1, inputs: 2, applies: false, has_lone_output: false },
                device,
            )
        } else {
            vec![operation.map(device)]
        }
    }
}

impl Problem for Combine {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = &[&Planner { id: 704, name: "Combine", plans: Self::plans }];

    fn runs_in_place(&self, _operands: [usize; 2]) -> bool {
        true
    }

    fn operands(&self) -> Vec<Operand> {
        vec![
            Operand::new("A", self.a.clone(), Access::Read),
            Operand::new("B", self.b.clone(), Access::Read),
            Operand::new("C", self.c.clone(), Access::Blend),
        ]
    }
}

impl fmt::Display for Combine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_command(f, "tensorop", &self.a, &[("other", &self.b), ("output", &self.c)])?;
        write!(f, " -o {}", format!("{:?}", self.operator).to_lowercase())
    }
}
