//! Local response normalisation.

use std::fmt;

use crate::elementwise::{Operation, Planner, Stencil, alike, check_float, check_output, write_command};
use crate::error::Result;
use crate::require;
use crate::runtime::{Capabilities, Plan, Program, Scalar};
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::{DataType, Tensor};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// Along the channels, or else a square in height and width.
    pub across_channels: bool,
    pub size: u32,
}

impl Window {
    pub fn axes(self) -> &'static [usize] {
        if self.across_channels { &[1] } else { &[2, 3] }
    }

    /// The cells before and after the centre.
    pub fn reach(self) -> [u64; 2] {
        [(self.size - 1) / 2, self.size / 2].map(u64::from)
    }

    pub fn area(self) -> f64 {
        f64::from(self.size).powi(self.axes().len() as i32)
    }
}

/// `y = x * s^-exponent` with `s = k + strength / area * sum(x^2)`. The operands are x, y, s, dy and dx.
/// The scalars are alpha, beta, strength, exponent and k.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lrn {
    window: Window,
    x: Tensor,
    y: Tensor,
    keeps_s: bool,
    /// dy and dx, going backward.
    gradients: Option<[Tensor; 2]>,
}

impl Lrn {
    pub fn forward(window: Window, x: &Tensor, y: &Tensor, keeps_s: bool) -> Result<Self> {
        require!(window.size > 0, "the window is empty")?;
        require!(y.rank() == 4, "y has rank {}, not 4", y.rank())?;
        check_float("y", y)?;
        check_output("y", y)?;
        Ok(Self { window, x: alike("x", x, y)?, y: y.clone(), keeps_s, gradients: None })
    }

    pub fn backward(window: Window, [x, y, dy, dx]: [&Tensor; 4]) -> Result<Self> {
        let forward = Self::forward(window, x, y, true)?;
        check_output("dx", dx)?;
        Ok(Self { gradients: Some([alike("dy", dy, y)?, alike("dx", dx, y)?]), ..forward })
    }

    /// How s lies in the workspace.
    pub fn s_tensor(y: &Tensor) -> Tensor {
        y.with_type(DataType::F32)
    }

    pub fn window(&self) -> Window {
        self.window
    }

    fn plans(&self, device: &Capabilities) -> Vec<Plan> {
        let [before, after] = self.window.reach();
        // Backward, a cell hears from every window that contains it, which is its own window mirrored.
        let (output, reach, inputs, outputs) = match self.gradients {
            Some(_) => (4, [after, before], 3, 1),
            None => (1, [before, after], 1, 1 + u64::from(self.keeps_s)),
        };
        let operation = Operation::new(Program::new("lrn/lrn.cl"))
            .operands(&["x", "y", "s", "dy", "dx"], &self.operands(), output)
            .scalars(&["alpha", "beta", "strength", "exponent", "k"], 0)
            .scalar("cell_weight", Scalar::Fixed(self.window.area().recip()));
        operation.stencil(Stencil { axes: self.window.axes(), reach, inputs, outputs }, device)
    }
}

impl Problem for Lrn {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = &[&Planner { id: 707, name: "Lrn", plans: Self::plans }];

    /// Only x and dx, since the backward pass reads the neighbours of all the others.
    fn runs_in_place(&self, operands: [usize; 2]) -> bool {
        operands == [0, 4]
    }

    fn operands(&self) -> Vec<Operand> {
        let forward = |access| if self.gradients.is_some() { Access::Read } else { access };
        let [dy, dx] = self.gradients.clone().map_or([None, None], |tensors| tensors.map(Some));
        vec![
            Operand::new("x", self.x.clone(), Access::Read),
            Operand::new("y", self.y.clone(), forward(Access::Blend)),
            Operand::new("workSpace", self.keeps_s.then(|| Self::s_tensor(&self.y)), forward(Access::Write)),
            Operand::new("dy", dy, Access::Read),
            Operand::new("dx", dx, Access::Blend),
        ]
    }
}

impl fmt::Display for Lrn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let gradients = ["doutput", "dinput"].into_iter().zip(self.gradients.iter().flatten());
        write_command(f, "lrn", &self.x, &Vec::from_iter([("output", &self.y)].into_iter().chain(gradients)))?;
        let mode = if self.window.across_channels { "cross" } else { "within" };
        let direction = if self.gradients.is_some() { 2 } else { 1 };
        write!(f, " -m {mode} -N {} -b {} -F {direction}", self.window.size, u8::from(self.keeps_s))
    }
}
