//! Softmax and its logarithm.

use std::fmt;

use crate::elementwise::{Operation, Planner, Reduction, alike, check_float, check_output, write_command};
use crate::error::Result;
use crate::require;
use crate::runtime::{Capabilities, Plan, Program};
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::Tensor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub logarithm: bool,
    /// Over the channels at each position, or else over the whole of each image.
    pub per_position: bool,
}

impl Form {
    pub fn sums_over(self, axis: usize) -> bool {
        axis == 1 || axis > 1 && !self.per_position
    }
}

/// The operands are x and y forward, and y, dy and dx backward. The scalars are alpha and beta.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Softmax {
    form: Form,
    /// x or y.
    input: Tensor,
    dy: Option<Tensor>,
    /// y or dx.
    output: Tensor,
}

impl Softmax {
    pub fn forward(form: Form, x: &Tensor, y: &Tensor) -> Result<Self> {
        Self::check("y", y)?;
        Ok(Self { form, input: alike("x", x, y)?, dy: None, output: y.clone() })
    }

    pub fn backward(form: Form, [y, dy, dx]: [&Tensor; 3]) -> Result<Self> {
        Self::check("dx", dx)?;
        Ok(Self { form, input: alike("y", y, dx)?, dy: Some(alike("dy", dy, dx)?), output: dx.clone() })
    }

    fn check(name: &str, output: &Tensor) -> Result<()> {
        require!(output.rank() >= 2, "{name} has lengths {:?}, which include no channels", output.lengths())?;
        check_float(name, output)?;
        check_output(name, output)
    }

    pub fn form(&self) -> Form {
        self.form
    }

    fn plans(&self, device: &Capabilities) -> Vec<Plan> {
        let (file, state, inputs) =
            if self.dy.is_some() { ("softmax/backward.cl", 1, 2) } else { ("softmax/forward.cl", 2, 1) };
        let operands = self.operands();
        let reduction = Reduction { state, constants: state, inputs, applies: true, has_lone_output: true };
        let program = Program::new(file).flag("LOGARITHM", self.form.logarithm);
        Operation::new(program.flag("ROUNDS_TO_16_BITS", self.output.data_type().size() == 2))
            .operands(&Vec::from_iter(operands.iter().map(|operand| operand.name)), &operands, 0)
            .blending()
            .reduce(|axis| self.form.sums_over(axis), reduction, device)
    }
}

impl Problem for Softmax {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = &[&Planner { id: 706, name: "Softmax", plans: Self::plans }];

    fn runs_in_place(&self, _operands: [usize; 2]) -> bool {
        true
    }

    fn operands(&self) -> Vec<Operand> {
        let read = |name, tensor: &Tensor| Operand::new(name, tensor.clone(), Access::Read);
        let output = |name| Operand::new(name, self.output.clone(), Access::Blend);
        match &self.dy {
            None => vec![read("x", &self.input), output("y")],
            Some(dy) => vec![read("y", &self.input), read("dy", dy), output("dx")],
        }
    }
}

impl fmt::Display for Softmax {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.dy {
            None => write_command(f, "softmax", &self.input, &[("output", &self.output)]),
            Some(dy) => write_command(f, "softmax", &self.input, &[("doutput", dy), ("dinput", &self.output)]),
        }?;
        let (algorithm, mode) = (1 + u8::from(self.form.logarithm), u8::from(self.form.per_position));
        write!(f, " -a {algorithm} -m {mode} -F {}", if self.dy.is_some() { 2 } else { 1 })
    }
}
