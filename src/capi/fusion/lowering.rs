//! Groups a plan's operators into the steps that fuse, and lays out the call that runs them.

use std::ffi::c_void;
use std::ptr::null;

use super::arguments::Given;
use super::operators::{Operator, miopenFusionOpDescriptor};
use crate::activation::{Activation, Function};
use crate::batch_norm::{self, BatchNorm, Pass};
use crate::capi::argument::buffer;
use crate::capi::batch_norm::are_given;
use crate::capi::miopenHandle;
use crate::conv::Direction;
use crate::error::Result;
use crate::fusion::{self, Fusion, Sequence, Stage, Step};
use crate::require;
use crate::runtime::Call;
use crate::solver::Request;
use crate::tensor::Tensor;

type Memory = *const c_void;
type Listed<'a> = (&'a miopenFusionOpDescriptor, Given);

pub(super) struct Lowered {
    sequence: Sequence,
    memories: Vec<Memory>,
    scalars: Vec<f64>,
}

impl Lowered {
    pub fn compile(&self, handle: &miopenHandle) -> Result<()> {
        handle.stream().compile(&self.sequence, &Request::default(), 0)
    }

    /// # Safety
    /// The operators' buffers are null or live.
    pub unsafe fn run(&self, handle: &miopenHandle) -> Result<()> {
        let buffers = Vec::from_iter(self.memories.iter().map(|&memory| unsafe { buffer(memory) }));
        let call = Call::new(&buffers, &self.scalars);
        // Alone, a fusion can fall back from one of its solvers to the next.
        match &self.sequence.steps[..] {
            [Step::Fusion(fusion)] => handle.run(&**fusion, call),
            _ => handle.run(&self.sequence, call),
        }
    }
}

/// The operators that are left, and the tensor that flows into them.
struct Cursor<'a> {
    rest: &'a [Listed<'a>],
    flowing: &'a Tensor,
    result: &'a Tensor,
    /// Alpha and beta of the operator taken last.
    blend: [f64; 2],
}

impl<'a> Cursor<'a> {
    /// Takes the next operator into the current step, if `wanted` takes it. A scaled result ends a step.
    fn take<T>(&mut self, wanted: impl Fn(&'a Operator) -> Option<T>) -> Option<(T, Given)> {
        let ((next, given), rest) = self.rest.split_first().filter(|_| self.blend[0] == 1.0)?;
        let found = wanted(&next.operator)?;
        (self.rest, self.blend) = (rest, given.blend);
        self.flowing = if rest.is_empty() { self.result } else { &next.output };
        Some((found, *given))
    }

    /// Only the last step has an old output.
    fn blend(&self) -> [f64; 2] {
        [self.blend[0], if self.rest.is_empty() { self.blend[1] } else { 0.0 }]
    }
}

/// Takes the next operator if it matches the pattern.
macro_rules! take {
    ($cursor:expr, $pattern:pat => $found:expr) => {
        $cursor.take(|operator| if let $pattern = operator { Some($found) } else { None })
    };
}

/// A step with its buffers, those that flow in and out still null, and its scalars.
type Built = (Step, Vec<Memory>, Vec<f64>);

pub(super) fn lower(operators: &[Listed], [(x, input), (y, output)]: [(&Tensor, Memory); 2]) -> Result<Lowered> {
    require!(!operators.is_empty(), "the plan has no operators")?;
    let is_read = output == input || operators.iter().any(|(_, given)| given.memories.contains(&output));
    let owns_output = (output.is_null() || !is_read) && operators[operators.len() - 1].1.blend[1] == 0.0;
    let convolves = operators.iter().any(|(it, _)| matches!(it.operator, Operator::Convolution(..)));
    require!(!convolves || output.is_null() || output != input, "a convolution cannot run in place")?;

    let mut lowered =
        Lowered { sequence: Sequence { steps: Vec::new(), owns_output }, memories: Vec::new(), scalars: Vec::new() };
    let mut cursor = Cursor { rest: operators, flowing: x, result: y, blend: [1.0, 0.0] };
    while let Some((next, _)) = cursor.rest.first() {
        cursor.blend = [1.0, 0.0];
        let (step, mut memories, scalars) = match next.operator {
            Operator::Training { .. } => training(&mut cursor),
            Operator::NormGradient(_) | Operator::ActivationGradient(_) => gradients(&mut cursor),
            _ => inference(&mut cursor, owns_output),
        }?;
        let [from, to] = step.ends();
        (memories[from], memories[to]) = (input, output);
        lowered.sequence.steps.push(step);
        lowered.memories.extend(memories);
        lowered.scalars.extend(scalars);
    }
    Ok(lowered)
}

fn inference(cursor: &mut Cursor, owns_output: bool) -> Result<Built> {
    let (x, mut memories) = (cursor.flowing, vec![null(); Fusion::VARIANCE + 1]);
    let (mut stage, mut scalars) = (Stage::default(), fusion::Scalars::NEUTRAL);
    let convolution = take!(cursor, Operator::Convolution(descriptor, w) => (descriptor, w));
    if let Some((_, given)) = convolution {
        memories[Fusion::W] = given.memories[0];
        scalars.input_alpha = std::mem::replace(&mut cursor.blend[0], 1.0);
    }
    if let Some((bias, given)) = take!(cursor, Operator::Bias(bias) => bias.clone()) {
        (stage.bias, memories[Fusion::BIAS]) = (Some(bias), given.memories[0]);
    }
    if let Some((norm, given)) = take!(cursor, Operator::Inference(mode, parameters) => (*mode, parameters.clone())) {
        memories[Fusion::SCALE..].copy_from_slice(&given.memories[..4]);
        (stage.norm, scalars.epsilon) = (Some(norm), given.numbers[0]);
    }
    if let Some((function, given)) = take!(cursor, Operator::Activation(function) => *function) {
        (stage.activation, scalars.activation) = (Some(function), given.numbers);
    }
    let y = cursor.flowing;
    let convolution = convolution.map(|((descriptor, w), _)| descriptor.convolution(Direction::Forward, [x, w, y]));
    let fusion = Fusion::new(convolution.transpose()?, [x, y], stage)?.owning_y(owns_output || !cursor.rest.is_empty());
    Ok((Step::Fusion(fusion.into()), memories, fusion::Scalars { blend: cursor.blend(), ..scalars }.list().into()))
}

fn training(cursor: &mut Cursor) -> Result<Built> {
    let x = cursor.flowing;
    let (mode, given) = take!(cursor, Operator::Training { mode, .. } => *mode).expect("it is next");
    let activation = take!(cursor, Operator::Activation(function) => *function);
    let ([scale, bias, saved_mean, saved_inverse, mean, variance, _], [factor, epsilon, _]) =
        (given.memories, given.numbers);
    let pass = Pass::Training { running: are_given(mean, variance), saved: are_given(saved_mean, saved_inverse) };
    let problem = BatchNorm::new(pass, mode, x, cursor.flowing, &mode.parameters(x)?)?;
    let memories = vec![null(), null(), scale, bias, mean, variance, saved_mean, saved_inverse, null(), null(), null()];
    let scalars = batch_norm::Scalars { blend: cursor.blend(), epsilon, factor, ..Default::default() };
    Ok(with_activation(problem, memories, scalars, activation))
}

fn gradients(cursor: &mut Cursor) -> Result<Built> {
    let dy = cursor.flowing;
    // The pair is always one step, whose gradients are linear in both alphas.
    let mut alpha = 1.0;
    let mut settle = |cursor: &mut Cursor| alpha *= std::mem::replace(&mut cursor.blend[0], 1.0);
    let before = take!(cursor, Operator::ActivationGradient(function) => *function);
    settle(cursor);
    let norm = take!(cursor, Operator::NormGradient(mode) => *mode);
    settle(cursor);
    let activation = before.or_else(|| take!(cursor, Operator::ActivationGradient(function) => *function));
    settle(cursor);
    let (dx, blend) = (cursor.flowing, [alpha, cursor.blend()[1]]);

    let Some((mode, given)) = norm else {
        let (function, Given { memories: [y, x, ..], numbers, .. }) = activation.expect("one of the two is next");
        let keeps_sign = !function.gradient_reads_x() || function.keeps_sign(numbers[0]);
        require!(!x.is_null() || keeps_sign, "the gradient of {function:?} needs the forward input in reserved")?;
        let step = Step::Activation(Activation::backward(function, [dy, dy, dy, dx])?.into());
        return Ok((step, vec![if x.is_null() { y } else { x }, y, null(), null()], [&blend[..], &numbers].concat()));
    };
    let [x, scale, bias, dscale, dbias, saved_mean, saved_inverse] = given.memories;
    let problem = BatchNorm::new(Pass::Backward { dy: dy.clone(), saved: true }, mode, dy, dx, &mode.parameters(dy)?)?;
    let memories = vec![x, null(), scale, bias, null(), null(), saved_mean, saved_inverse, null(), dscale, dbias];
    let scalars = batch_norm::Scalars { blend, parameter_blend: [alpha, 0.0], ..Default::default() };
    Ok(with_activation(problem, memories, scalars, activation))
}

fn with_activation(
    problem: BatchNorm,
    memories: Vec<Memory>,
    scalars: batch_norm::Scalars,
    activation: Option<(Function, Given)>,
) -> Built {
    let (function, given) = activation.unzip();
    let scalars = batch_norm::Scalars { activation: given.map_or([0.0; 3], |given| given.numbers), ..scalars };
    (Step::BatchNorm(problem.with_activation(function).into()), memories, scalars.list().into())
}
