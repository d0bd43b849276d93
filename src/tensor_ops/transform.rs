use std::fmt;

use crate::elementwise::{Planner, check_output, copy_plan, copy_plans, scale_plan, write_command};
use crate::error::Result;
use crate::require;
use crate::runtime::{Capabilities, Location, Plan, Scalar};
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::{DataType, Dims, Tensor};

/// For tuning to choose among.
const MOST_PLANS: usize = 8;

/// A tensor whose channels may come in blocks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Channels {
    Plain(Tensor),
    /// As N, C / lanes, lanes, and the other axes.
    Blocked(Tensor),
}

impl Channels {
    pub fn tensor(&self) -> &Tensor {
        let (Self::Plain(tensor) | Self::Blocked(tensor)) = self;
        tensor
    }

    pub fn lanes(&self) -> Option<u64> {
        matches!(self, Self::Blocked(_)).then(|| self.tensor().lengths()[2])
    }

    /// With all channels on axis 1.
    pub fn lengths(&self) -> Dims {
        let mut lengths = Dims::from(self.tensor().lengths());
        if self.lanes().is_some() {
            let lanes = lengths.remove(2);
            lengths[1] *= lanes;
        }
        lengths
    }

    /// The first channels of `plain`, with the lengths of this tensor.
    fn view_of(&self, plain: &Tensor) -> Tensor {
        let mut strides = Dims::from(plain.strides());
        if let Some(lanes) = self.lanes() {
            strides.insert(1, strides[1].saturating_mul(lanes));
        }
        Tensor::new(plain.data_type(), self.tensor().lengths(), &strides).expect("a part of a tensor is valid")
    }

    /// Gives a vector a channel axis.
    fn with_channel_axis(self) -> Result<Self> {
        let tensor = self.tensor();
        require!(tensor.rank() >= 3 || matches!(self, Self::Plain(_)), "blocks of channels need three axes")?;
        match (tensor.lengths(), tensor.strides()) {
            (&[length], &[stride]) => Tensor::new(tensor.data_type(), &[length, 1], &[stride, 1]).map(Self::Plain),
            _ => Ok(self),
        }
    }
}

/// `y = alpha * x + beta * y` between any two layouts. The operands are x and y.
/// int8 channels may also be padded with zeros to a multiple of 4, or trimmed back.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transform {
    x: Channels,
    y: Channels,
}

impl Transform {
    pub fn new(x: &Tensor, y: &Tensor) -> Result<Self> {
        Self::regrouping(Channels::Plain(x.clone()), Channels::Plain(y.clone()))
    }

    pub fn regrouping(x: Channels, y: Channels) -> Result<Self> {
        let (x, y) = (x.with_channel_axis()?, y.with_channel_axis()?);
        let [from_type, to_type] = [&x, &y].map(|side| side.tensor().data_type());
        require!(from_type == to_type, "x is {from_type}, but y is {to_type}")?;
        let (from, to) = (x.lengths(), y.lengths());
        let is_padded = to_type == DataType::I8 && from[1].min(to[1]).next_multiple_of(4) == from[1].max(to[1]);
        let agree = from[0] == to[0] && from[2..] == to[2..] && (from[1] == to[1] || is_padded);
        require!(agree, "x has lengths {from:?}, but y has {to:?}")?;
        check_output("y", y.tensor())?;
        Ok(Self { x, y })
    }

    pub fn channels(&self) -> [&Channels; 2] {
        [&self.x, &self.y]
    }

    fn plans(&self, device: &Capabilities) -> Vec<Plan> {
        let (from, to) = (self.x.lengths(), self.y.lengths());
        let copy = |x: &Tensor, y: &Tensor| copy_plans(x, y, MOST_PLANS, device);
        match (&self.x, &self.y) {
            (Channels::Plain(x), y) if from[1] >= to[1] => copy(&y.view_of(x), y.tensor()),
            (x, Channels::Plain(y)) if from[1] == to[1] => copy(x.tensor(), &x.view_of(y)),
            (Channels::Blocked(x), Channels::Blocked(y)) if x.lengths() == y.lengths() => copy(x, y),
            _ => vec![self.staged(&from.max(to), device)],
        }
    }

    /// Goes through a plain tensor that has the channels of both sides.
    fn staged(&self, lengths: &[u64], device: &Capabilities) -> Plan {
        let [x, y] = [&self.x, &self.y].map(Channels::tensor);
        let plain = Tensor::packed(x.data_type(), lengths).expect("one side has as many elements");
        let mut plan = Plan::new("staged");
        let stage = plan.reserve(plain.bytes());
        let overwrite = [Scalar::ONE, Scalar::ZERO];
        plan.append(scale_plan(&plain, device), &[stage], &overwrite);
        plan.append(copy_plan(x, &self.x.view_of(&plain), device), &[Location::operand(0), stage], &overwrite);
        let blend = [Scalar::ALPHA, Scalar::BETA];
        plan.append(copy_plan(&self.y.view_of(&plain), y, device), &[stage, Location::operand(1)], &blend);
        plan
    }
}

impl Problem for Transform {
    const SOLVERS: &'static [&'static dyn Solver<Self>] =
        &[&Planner { id: 701, name: "Transform", plans: Self::plans }];

    fn runs_in_place(&self, _operands: [usize; 2]) -> bool {
        true
    }

    fn operands(&self) -> Vec<Operand> {
        let [x, y] = self.channels().map(|side| side.tensor().clone());
        vec![Operand::new("x", x, Access::Read), Operand::new("y", y, Access::Blend)]
    }
}

impl fmt::Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_command(f, "tensorop", self.x.tensor(), &[("output", self.y.tensor())])?;
        write!(f, " -o transform")?;
        let blocked = u8::from(self.x.lanes().is_some()) + 2 * u8::from(self.y.lanes().is_some());
        if blocked == 0 { Ok(()) } else { write!(f, " --blocked {blocked}") }
    }
}
