use std::fmt;

use crate::activation::Function;
use crate::batch_norm::Mode;
use crate::conv::{Convolution, Direction};
use crate::elementwise::{Planner, alike, broadcast, check_float, check_output, write_tensors};
use crate::error::Result;
use crate::require;
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::{DataType, Tensor};

/// What happens element by element, in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stage {
    /// A residual to add.
    pub z: Option<Tensor>,
    pub bias: Option<Tensor>,
    /// Batch-norm inference, with the descriptor of its four parameters.
    pub norm: Option<(Mode, Tensor)>,
    pub activation: Option<Function>,
}

/// A call's scalars by name.
#[derive(Clone, Copy, Debug)]
pub struct Scalars {
    pub blend: [f64; 2],
    /// The weight of x, or of its convolution.
    pub input_alpha: f64,
    pub z_alpha: f64,
    pub epsilon: f64,
    pub activation: [f64; 3],
}

impl Scalars {
    pub const NEUTRAL: Self =
        Self { blend: [1.0, 0.0], input_alpha: 1.0, z_alpha: 1.0, epsilon: 0.0, activation: [0.0; 3] };

    pub(super) const NAMES: [&str; 8] = ["alpha", "beta", "input_alpha", "z_alpha", "epsilon", "a", "b", "g"];

    pub fn list(self) -> [f64; 8] {
        let Self { blend: [alpha, beta], activation: [a, b, g], .. } = self;
        [alpha, beta, self.input_alpha, self.z_alpha, self.epsilon, a, b, g]
    }
}

/// An optional convolution, then a stage. The constants give the order of the operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fusion {
    /// A transposed one runs backward, with x and y exchanged.
    pub(super) convolution: Option<Convolution>,
    pub(super) x: Tensor,
    pub(super) y: Tensor,
    pub(super) stage: Stage,
    /// Nothing needs the old contents of y, so it may hold an intermediate result.
    pub(super) owns_y: bool,
}

impl Fusion {
    pub const X: usize = 0;
    pub const W: usize = 1;
    pub const Y: usize = 2;
    pub const Z: usize = 3;
    pub const BIAS: usize = 4;
    pub const SCALE: usize = 5;
    pub const SHIFT: usize = 6;
    pub const MEAN: usize = 7;
    pub const VARIANCE: usize = 8;

    /// The kernels' names for the operands.
    pub(super) const NAMES: [&str; 9] = ["x", "w", "y", "z", "bias", "scale", "shift", "mean", "variance"];

    /// `convolution` leads from `x` to `y`.
    pub fn new(convolution: Option<Convolution>, [x, y]: [&Tensor; 2], mut stage: Stage) -> Result<Self> {
        check_float("x", x)?;
        check_output("y", y)?;
        match &convolution {
            Some(it) => require!(it.direction() != Direction::BackwardWeights, "a weight gradient cannot be fused")?,
            None => drop(alike("x", x, y)?),
        }
        stage.z.as_ref().map(|z| alike("z", z, y)).transpose()?;
        if let Some(bias) = &stage.bias {
            // An f32 bias may go with narrower data.
            let allowed = if bias.data_type() == DataType::F32 { DataType::F32 } else { y.data_type() };
            broadcast("the bias", bias, &y.with_type(allowed))?;
        }
        if let Some((mode, parameters)) = &mut stage.norm {
            *parameters = mode.conform(parameters, y)?;
        }
        Ok(Self { convolution, x: x.clone(), y: y.clone(), stage, owns_y: false })
    }

    /// Promise this only if beta is 0 and no input shares y's buffer. Separate steps then need no workspace.
    pub fn owning_y(self, owns_y: bool) -> Self {
        Self { owns_y, ..self }
    }

    pub fn convolution(&self) -> Option<&Convolution> {
        self.convolution.as_ref()
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// Puts what belongs to x, w and y in the order of the convolution's operands.
    pub fn arranged<T>(&self, [x, w, y]: [T; 3]) -> [T; 3] {
        let is_transposed = self.convolution().is_some_and(|it| it.direction() == Direction::BackwardData);
        if is_transposed { [y, w, x] } else { [x, w, y] }
    }
}

impl Problem for Fusion {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = &[
        &Planner { id: 710, name: "FusedEpilogue", plans: Self::epilogue_plans },
        &Planner { id: 711, name: "FusedSteps", plans: Self::step_plans },
        &Planner { id: 712, name: "FusedStepsPlain", plans: Self::plain_plans },
    ];

    fn runs_in_place(&self, operands: [usize; 2]) -> bool {
        self.convolution.is_none() || !operands.contains(&Self::X) && !operands.contains(&Self::W)
    }

    fn operands(&self) -> Vec<Operand> {
        let read = |name, tensor: Option<&Tensor>| Operand::new(name, tensor.cloned(), Access::Read);
        let norm = self.stage.norm.as_ref().map(|(_, parameters)| parameters);
        vec![
            read("x", Some(&self.x)),
            read("w", self.convolution().map(|it| &it.tensors()[Convolution::W])),
            Operand::new("y", self.y.clone(), Access::Blend),
            read("z", self.stage.z.as_ref()),
            read("bias", self.stage.bias.as_ref()),
            read("bnScale", norm),
            read("bnBias", norm),
            read("estimatedMean", norm),
            read("estimatedVariance", norm),
        ]
    }
}

impl fmt::Display for Fusion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "CBAInfer{}", self.x.data_type().driver_suffix())?;
        match &self.convolution {
            Some(convolution) => {
                let flags = convolution.to_string();
                let flags = flags.split_once(' ').and_then(|(_, flags)| flags.rsplit_once(" -F")).unwrap_or_default().0;
                write!(f, " {flags} --direction {}", 1 << convolution.direction() as u8)
            }
            None => write_tensors(f, &[("input", &self.x), ("output", &self.y)]),
        }?;
        let Stage { z, bias, norm, activation } = &self.stage;
        let tensors = [("z", z.as_ref()), ("added", bias.as_ref()), ("parameters", norm.as_ref().map(|it| &it.1))];
        write_tensors(f, &Vec::from_iter(tensors.into_iter().filter_map(|(flag, tensor)| Some((flag, tensor?)))))?;
        if let Some(bias) = bias.as_ref().filter(|bias| bias.data_type() != self.y.data_type()) {
            write!(f, " --added_type {}", bias.data_type())?;
        }
        if let Some((mode, parameters)) = norm {
            write!(f, " -M {} --parameter_type {}", *mode as u8, parameters.data_type())?;
        }
        write!(f, " -m {} -F custom", activation.unwrap_or(Function::PassThrough) as u8)?;
        if self.owns_y { Ok(()) } else { write!(f, " --keep_y 1") }
    }
}
