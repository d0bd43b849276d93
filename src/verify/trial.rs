//! One problem with its data, ready to be run by any plan and judged.

use super::{Expected, HostTensor, Reference};
use crate::error::{Error, Result};
use crate::runtime::{Buffer, BufferRef, Call, Plan, Queue};
use crate::solver::{Access, Operand};
use crate::tensor::{DataType, Tensor};

/// Larger outputs are sampled.
const MOST_ELEMENTS_CHECKED: u64 = 1 << 12;

/// The arithmetic may be off by this many units of rounding, relative to the magnitude of the terms.
const TOLERANCE: f64 = 16.0;

#[derive(Clone, Copy, Debug)]
pub enum Data {
    /// In [-1, 1), or over the range of i8.
    Uniform,
    /// From -3 to 3, so that ties are common and sums are exact.
    SmallIntegers,
    Ones,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    /// The norm of the error over the norm of the reference, for the worst output.
    pub relative_error: f64,
}

pub struct Trial<P> {
    pub problem: P,
    pub scalars: Vec<f64>,
    /// The contents before a call. An operand that the problem does not touch is one poisoned element.
    pub operands: Vec<HostTensor>,
    /// How many elements of each output to check.
    pub samples: u64,
}

impl<P: Reference> Trial<P> {
    /// Fills what the problem reads and poisons the rest.
    pub fn new(problem: P, scalars: &[f64], data: Data, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut contents = |operand: Operand| {
            let Some(tensor) = operand.tensor else {
                return HostTensor::poisoned(Tensor::packed(DataType::U8, &[1]).expect("one element is valid"));
            };
            let range = if tensor.data_type().accumulator() == DataType::I32 { 128.0 } else { 1.0 };
            let mut host = HostTensor::poisoned(tensor);
            if operand.access != Access::Write && (operand.access != Access::Blend || scalars[1] != 0.0) {
                host.fill_with(|| match data {
                    Data::Uniform => range * (2.0 * random.f64() - 1.0),
                    Data::SmallIntegers => random.i32(-3..=3).into(),
                    Data::Ones => 1.0,
                });
            }
            host
        };
        let mut operands: Vec<_> = problem.operands().into_iter().map(&mut contents).collect();
        problem.condition(&mut operands);
        Self { problem, scalars: scalars.into(), operands, samples: MOST_ELEMENTS_CHECKED }
    }

    pub fn upload(&self, queue: &Queue) -> Result<Vec<Buffer>> {
        self.operands.iter().map(|host| Buffer::with_contents(queue, &host.bytes)).collect()
    }

    pub fn download(&self, queue: &Queue, buffers: &[Buffer]) -> Result<Vec<HostTensor>> {
        let read = |(host, buffer): (&HostTensor, &Buffer)| {
            Ok(HostTensor { tensor: host.tensor.clone(), bytes: buffer.read(queue)? })
        };
        self.operands.iter().zip(buffers).map(read).collect()
    }

    /// Runs `plan` with a poisoned workspace of exactly its size, and returns the operands afterwards.
    /// The call is isolated, so a first kernel that can run in reverse does, which is the harder way.
    pub fn run(&self, queue: &Queue, plan: &Plan) -> Result<Vec<HostTensor>> {
        let buffers = self.upload(queue)?;
        let mut workspace = HostTensor::poisoned(Tensor::packed(DataType::U8, &[plan.workspace.max(1)])?);
        let workspace_buffer = Buffer::with_contents(queue, &workspace.bytes)?;
        let references: Vec<BufferRef> = buffers.iter().map(Buffer::as_ref).collect();
        let call = Call::new(&references, &self.scalars).with_workspace(workspace_buffer.as_ref(), plan.workspace);
        queue.execute(&queue.load(plan)?, &Call { isolated: true, ..call })?;
        workspace.bytes = workspace_buffer.read(queue)?;
        if !workspace.surroundings_are_intact() {
            return Err(Error::Other("the plan wrote past its workspace".into()));
        }
        self.download(queue, &buffers)
    }

    /// Compares the operands after a call with the reference. The error names the first wrong element.
    pub fn judge(&self, after: &[HostTensor]) -> Result<Report> {
        let oracle = self.problem.oracle(&self.operands, &self.scalars);
        let mut report = Report::default();
        for (index, Operand { name, tensor, access }) in self.problem.operands().into_iter().enumerate() {
            let (before, after) = (&self.operands[index], &after[index]);
            let Some(tensor) = tensor.filter(|_| access != Access::Read) else {
                if before.bytes != after.bytes {
                    return Err(Error::Other(format!("{name} is no output, but was written")));
                }
                continue;
            };
            if !after.surroundings_are_intact() {
                return Err(Error::Other(format!("{name} was written outside its elements")));
            }
            let (mut error_squares, mut squares) = (0.0, f64::MIN_POSITIVE);
            for element in sample(tensor.elements(), self.samples) {
                let at = tensor.coordinates_of(element);
                let mut expected = oracle(index, &at);
                if access == Access::Blend {
                    expected = blended(expected, before.at(&at), self.scalars[0], self.scalars[1]);
                }
                let got = after.at(&at);
                if !is_close(got, expected, tensor.data_type()) {
                    return Err(Error::Other(format!("{name}{at:?} is {got:e}, not {:e}", expected.value)));
                }
                if (got - expected.value).is_finite() {
                    error_squares += (got - expected.value).powi(2);
                    squares += expected.value.powi(2);
                }
            }
            report.relative_error = report.relative_error.max((error_squares / squares).sqrt());
        }
        Ok(report)
    }
}

/// All indices below `count`, or if they are too many, both ends and a spread between.
fn sample(count: u64, most: u64) -> Vec<u64> {
    if count <= most {
        return (0..count).collect();
    }
    let mut random = fastrand::Rng::with_seed(count);
    [0, count - 1].into_iter().chain((2..most).map(|_| random.u64(..count))).collect()
}

fn blended(result: Expected, old: f64, alpha: f64, beta: f64) -> Expected {
    if (alpha, beta) == (1.0, 0.0) {
        return result;
    }
    let sum = Expected::sum([alpha * result.value, if beta == 0.0 { 0.0 } else { beta * old }]);
    Expected { value: sum.value, magnitude: sum.magnitude + alpha.abs() * result.magnitude }
}

/// Whether `got` is what storing some value within the tolerance would give.
fn is_close(got: f64, expected: Expected, data_type: DataType) -> bool {
    if !expected.value.is_finite() {
        return got == expected.value || got.is_nan() && expected.value.is_nan();
    }
    let rounding = if data_type == DataType::F64 { f64::EPSILON } else { f32::EPSILON.into() } / 2.0;
    let slack = TOLERANCE * rounding * expected.magnitude;
    let stored = |value: f64| match data_type {
        DataType::F16 => half::f16::from_f64(value).into(),
        DataType::Bf16 => half::bf16::from_f64(value).into(),
        DataType::F32 => f64::from(value as f32),
        DataType::F64 => value,
        DataType::I8 => value.round_ties_even().clamp(-128.0, 127.0),
        _ => value.round_ties_even(),
    };
    (stored(expected.value - slack)..=stored(expected.value + slack)).contains(&got)
}
