use std::fmt;

use crate::elementwise::{Operation, Planner, Reduction, broadcast, check_float, check_output, write_command};
use crate::error::Result;
use crate::require;
use crate::runtime::{Capabilities, Location, Plan, Program};
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::Tensor;

/// Sums dy over every axis along which db has length 1. The operands are dy and db; the scalars are alpha and beta.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    dy: Tensor,
    db: Tensor,
}

impl Sum {
    pub fn new(dy: &Tensor, db: &Tensor) -> Result<Self> {
        check_float("dy", dy)?;
        check_output("db", db)?;
        Ok(Self { dy: dy.clone(), db: broadcast("db", db, dy)? })
    }

    /// The sum for each channel. Of the lengths of db, only the channels must agree with dy.
    pub fn bias_gradient(dy: &Tensor, db: &Tensor) -> Result<Self> {
        let channels = dy.lengths().get(1);
        let agree = channels.is_some_and(|count| db.lengths().get(1) == Some(count));
        require!(agree, "dy has lengths {:?} and db {:?}: their channels must agree", dy.lengths(), db.lengths())?;
        let (mut lengths, mut strides) = (vec![1; dy.rank()], vec![1; dy.rank()]);
        (lengths[1], strides[1]) = (db.lengths()[1], db.strides()[1]);
        Self::new(dy, &Tensor::new(db.data_type(), &lengths, &strides)?)
    }

    fn plans(&self, device: &Capabilities) -> Vec<Plan> {
        sum_plans(&self.dy, &self.db, device)
    }
}

/// Plans for a [`Sum`] of tensors that have the same rank, likeliest winner first.
pub fn sum_plans(dy: &Tensor, db: &Tensor, device: &Capabilities) -> Vec<Plan> {
    let reduction = Reduction { state: 1, constants: 1, inputs: 1, applies: false, has_lone_output: false };
    Operation::new(Program::new("tensor_ops/sum.cl"))
        .tensor("x", Location::operand(0), dy)
        .tensor("sum", Location::operand(1), db)
        .blending()
        .reduce(|axis| db.lengths()[axis] == 1, reduction, device)
}

impl Problem for Sum {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = &[&Planner { id: 703, name: "Sum", plans: Self::plans }];

    fn runs_in_place(&self, _operands: [usize; 2]) -> bool {
        true
    }

    fn operands(&self) -> Vec<Operand> {
        vec![Operand::new("dy", self.dy.clone(), Access::Read), Operand::new("db", self.db.clone(), Access::Blend)]
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_command(f, "tensorop", &self.dy, &[("output", &self.db)])?;
        write!(f, " -o sum")
    }
}
