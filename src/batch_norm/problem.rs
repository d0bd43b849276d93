use std::fmt;

use crate::activation::Function;
use crate::elementwise::{Planner, alike, check_float, check_output, write_command};
use crate::error::Result;
use crate::require;
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::{DataType, Dims, Tensor};

/// In the order of `miopenBatchNormMode_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    PerActivation,
    Spatial,
}

impl Mode {
    pub fn averages_over(self, axis: usize) -> bool {
        axis == 0 || axis > 1 && self == Self::Spatial
    }

    /// The usual scale, bias and statistics for `x`: f32 and row-major.
    pub fn parameters(self, x: &Tensor) -> Result<Tensor> {
        require!(x.rank() >= 2, "x has lengths {:?}, which include no channels", x.lengths())?;
        let length = |(axis, &length)| if self.averages_over(axis) { 1 } else { length };
        Tensor::packed(DataType::F32, &Dims::from_iter(x.lengths().iter().enumerate().map(length)))
    }

    /// Checks `given`, and gives it the rank of `x`.
    pub fn conform(self, given: &Tensor, x: &Tensor) -> Result<Tensor> {
        let usual = self.parameters(x)?.with_type(given.data_type());
        check_float("the scale", given)?;
        check_output("the scale", given)?;
        if given.lengths() == usual.lengths() {
            return Ok(given.clone());
        }
        let (own, needed) = (given.lengths(), usual.lengths());
        let is_reshaped = given.elements() == usual.elements() && given.is_packed();
        require!(is_reshaped, "the scale has lengths {own:?}, but {needed:?} are needed in mode {self:?}")?;
        Ok(usual)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    /// With given estimates.
    Inference,
    /// With the batch's own statistics, which may be mixed into running ones and saved.
    Training { running: bool, saved: bool },
    /// Without saved statistics, they are computed again.
    Backward { dy: Tensor, saved: bool },
}

/// A call's scalars by name. Each pass ignores those that it has no use for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalars {
    /// Alpha and beta for y or dx.
    pub blend: [f64; 2],
    pub epsilon: f64,
    /// The batch's weight in the running statistics.
    pub factor: f64,
    /// Alpha and beta for the gradients of scale and bias.
    pub parameter_blend: [f64; 2],
    pub activation: [f64; 3],
}

impl Scalars {
    pub(super) const NAMES: [&str; 9] =
        ["alpha", "beta", "epsilon", "factor", "parameter_alpha", "parameter_beta", "a", "b", "g"];

    pub fn list(self) -> [f64; 9] {
        let Self {
            blend: [alpha, beta],
            parameter_blend: [parameter_alpha, parameter_beta],
            activation: [a, b, g],
            ..
        } = self;
        [alpha, beta, self.epsilon, self.factor, parameter_alpha, parameter_beta, a, b, g]
    }
}

/// The constants give the order of the operands. A call may leave out those after the last that it uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BatchNorm {
    pub(super) pass: Pass,
    pub(super) mode: Mode,
    pub(super) x: Tensor,
    /// y or dx.
    pub(super) output: Tensor,
    pub(super) parameters: Tensor,
    /// Follows the normalisation in the forward direction.
    pub(super) activation: Option<Function>,
}

impl BatchNorm {
    pub const X: usize = 0;
    pub const OUTPUT: usize = 1;
    pub const SCALE: usize = 2;
    pub const BIAS: usize = 3;
    pub const MEAN: usize = 4;
    pub const VARIANCE: usize = 5;
    pub const SAVED_MEAN: usize = 6;
    pub const SAVED_INVERSE: usize = 7;
    pub const DY: usize = 8;
    pub const DSCALE: usize = 9;
    pub const DBIAS: usize = 10;

    pub fn new(pass: Pass, mode: Mode, x: &Tensor, output: &Tensor, parameters: &Tensor) -> Result<Self> {
        check_float("x", x)?;
        let mut name = "y";
        if let Pass::Backward { dy, .. } = &pass {
            alike("dy", dy, x)?;
            name = "dx";
        }
        check_output(name, output)?;
        let (output, parameters) = (alike(name, output, x)?, mode.conform(parameters, x)?);
        Ok(Self { pass, mode, x: x.clone(), output, parameters, activation: None })
    }

    /// For training and backward.
    pub fn with_activation(self, activation: Option<Function>) -> Self {
        assert!(activation.is_none() || self.pass != Pass::Inference);
        Self { activation, ..self }
    }

    pub fn pass(&self) -> &Pass {
        &self.pass
    }

    pub fn activation(&self) -> Option<Function> {
        self.activation
    }
}

impl Problem for BatchNorm {
    const SOLVERS: &'static [&'static dyn Solver<Self>] =
        &[&Planner { id: 708, name: "BatchNorm", plans: Self::plans }];

    fn runs_in_place(&self, _operands: [usize; 2]) -> bool {
        true
    }

    fn operands(&self) -> Vec<Operand> {
        use Access::{Blend, Read, Update, Write};
        let (dy, running, saved) = match &self.pass {
            Pass::Inference => (None, Some(Read), None),
            Pass::Training { running, saved } => (None, running.then_some(Update), saved.then_some(Write)),
            Pass::Backward { dy, saved } => (Some(dy.clone()), None, saved.then_some(Read)),
        };
        let is_backward = dy.is_some();
        let parameter = |name, access: Option<Access>| {
            Operand::new(name, access.map(|_| self.parameters.clone()), access.unwrap_or(Read))
        };
        vec![
            Operand::new("x", self.x.clone(), Read),
            Operand::new(if is_backward { "dx" } else { "y" }, self.output.clone(), Blend),
            parameter("bnScale", Some(Read)),
            parameter("bnBias", (!is_backward || self.activation.is_some()).then_some(Read)),
            parameter("the running mean", running),
            parameter("the running variance", running),
            parameter("the saved mean", saved),
            parameter("the saved inverse variance", saved),
            Operand::new("dy", dy, Read),
            parameter("resultBnScaleDiff", is_backward.then_some(Update)),
            parameter("resultBnBiasDiff", is_backward.then_some(Update)),
        ]
    }
}

impl fmt::Display for BatchNorm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut tensors = match &self.pass {
            Pass::Backward { dy, .. } => vec![("doutput", dy), ("dinput", &self.output)],
            _ => vec![("output", &self.output)],
        };
        if !self.mode.parameters(&self.x).is_ok_and(|usual| usual.has_layout_of(&self.parameters)) {
            tensors.push(("parameters", &self.parameters));
        }
        write_command(f, "bnorm", &self.x, &tensors)?;
        if self.parameters.data_type() != DataType::F32 {
            write!(f, " --parameter_type {}", self.parameters.data_type())?;
        }
        self.activation.map_or(Ok(()), |function| write!(f, " --activation {}", function as u8))?;
        write!(f, " -m {}", self.mode as u8)?;
        match self.pass {
            Pass::Inference => write!(f, " -F 2 -r 1"),
            Pass::Training { running, saved } => write!(f, " -F 1 -r {} -s {}", u8::from(running), u8::from(saved)),
            Pass::Backward { saved, .. } => write!(f, " -F 0 -b 1 -s {}", u8::from(saved)),
        }
    }
}
