//! A fusion as its convolution's own kernels with the stage in their epilogue, or as separate steps.

use super::{Fusion, Scalars};
use crate::activation::Function;
use crate::conv::Convolution;
use crate::elementwise::Operation;
use crate::runtime::{Capabilities, Divisor, Launch, Location, Plan, Program, Scalar};
use crate::solver::{Problem, Solver};
use crate::tensor::Tensor;

/// Each convolution solver contributes only its likeliest plans.
const PLANS_PER_SOLVER: usize = 2;

/// The widest vector of results that any kernel stores.
const WIDEST: u64 = 16;

const INPUT_ALPHA: usize = 2;

impl Fusion {
    fn convolution_plans(&self, solvers: &[&dyn Solver<Convolution>], device: &Capabilities) -> Vec<Plan> {
        let likeliest = |solver: &&dyn Solver<Convolution>| {
            let mut plans = self.convolution().and_then(|it| solver.plans(it, device).ok()).unwrap_or_default();
            plans.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            let name = solver.name();
            let named = move |plan: Plan| Plan { variant: format!("{name}:{}", plan.variant), ..plan };
            plans.into_iter().take(PLANS_PER_SOLVER).map(named)
        };
        solvers.iter().flat_map(likeliest).collect()
    }

    fn program(&self, program: Program) -> Program {
        self.stage.activation.unwrap_or(Function::PassThrough).define(program, self.y.data_type())
    }

    pub(super) fn epilogue_plans(&self, device: &Capabilities) -> Vec<Plan> {
        let operands = self.operands().into_iter().enumerate().skip(Self::Z);
        let tensors = Vec::from_iter(operands.filter_map(|(index, operand)| Some((index, operand.tensor?))));
        let is_readable = |(index, tensor): &(usize, Tensor)| match *index {
            Self::Z => tensor.has_layout_of(&self.y),
            _ => tensor.elements() == self.y.lengths()[1] && tensor.lengths()[1] == tensor.span(),
        };
        if !self.y.is_packed() || self.y.span() >= Divisor::LIMIT || !tensors.iter().all(is_readable) {
            return Vec::new();
        }
        let z_seconds = self.stage.z.as_ref().map_or(0.0, |z| z.bytes() as f64 / device.bandwidth());
        let fuse = |inner: Plan| {
            let mut plan = Plan { seconds: z_seconds, ..Plan::new(&inner.variant) };
            let locations = self.arranged([Self::X, Self::W, Self::Y].map(Location::operand));
            plan.append(inner, &locations, &[Scalar::ALPHA, Scalar::BETA]);
            plan.with_stage(Location::operand(Self::Y), |launch| self.add_stage(launch, &tensors))
        };
        self.convolution_plans(Convolution::SOLVERS, device).into_iter().filter_map(fuse).collect()
    }

    /// Adds the definitions and arguments of `kernels/fusion/epilogue.cl`.
    fn add_stage(&self, mut launch: Launch, tensors: &[(usize, Tensor)]) -> Launch {
        let channels = self.y.lengths()[1];
        let stride = if channels == 1 { self.y.span() } else { self.y.strides()[1] };
        let alignment = |count: u64| (count | WIDEST).isolate_lowest_one();
        let listed = |(index, tensor): &(usize, Tensor)| {
            format!("X({}, {}, {}) ", Self::NAMES[*index], tensor.data_type(), u8::from(*index == Self::Z))
        };
        launch.program = tensors
            .iter()
            .fold(self.program(launch.program), |program, (index, _)| {
                program.flag(format!("HAS_{}", Self::NAMES[*index]), true)
            })
            .flag("HAS_STAGE", true)
            .define("STAGE_TENSORS(X)", String::from_iter(tensors.iter().map(listed)))
            .define("CHANNEL_RUN", alignment(stride))
            .define("CHANNELS_ALIGN", if stride == 1 { alignment(channels) } else { 1 });
        let launch = tensors.iter().fold(launch, |launch, &(index, _)| launch.buffer(Location::operand(index)));
        let launch = launch.value(Divisor::new(stride)).value(Divisor::new(channels));
        (INPUT_ALPHA..Scalars::NAMES.len()).map(Scalar::Given).fold(launch, Launch::float)
    }

    pub(super) fn step_plans(&self, device: &Capabilities) -> Vec<Plan> {
        let (_plain, others) = Convolution::SOLVERS.split_last().expect("a convolution has solvers");
        self.convolution_plans(others, device).into_iter().map(|plan| self.in_steps(plan, device)).collect()
    }

    /// A solver of its own, so that it is still there when a faster convolution kernel fails to build.
    pub(super) fn plain_plans(&self, device: &Capabilities) -> Vec<Plan> {
        if self.convolution.is_none() {
            return vec![self.pointwise(&self.x, device)];
        }
        let plain = &Convolution::SOLVERS[Convolution::SOLVERS.len() - 1..];
        self.convolution_plans(plain, device).into_iter().map(|plan| self.in_steps(plan, device)).collect()
    }

    fn in_steps(&self, convolution: Plan, device: &Capabilities) -> Plan {
        let mut plan = Plan::new(&convolution.variant);
        let mut operands = Vec::from_iter((0..Self::NAMES.len()).map(Location::operand));
        let between = if self.owns_y { operands[Self::Y] } else { plan.reserve(self.y.bytes()) };
        let locations = self.arranged([operands[Self::X], operands[Self::W], between]);
        plan.append(convolution, &locations, &[Scalar::ONE, Scalar::ZERO]);
        operands[Self::X] = between;
        let scalars = Vec::from_iter((0..Scalars::NAMES.len()).map(Scalar::Given));
        plan.append(self.pointwise(&self.y, device), &operands, &scalars);
        plan
    }

    fn pointwise(&self, input: &Tensor, device: &Capabilities) -> Plan {
        let mut operands = self.operands();
        (operands[Self::X].tensor, operands[Self::W].tensor) = (Some(input.clone()), None);
        Operation::new(self.program(Program::new("fusion/pointwise.cl")))
            .operands(&Self::NAMES, &operands, Self::Y)
            .scalars(&Scalars::NAMES, 0)
            .map(device)
    }
}
