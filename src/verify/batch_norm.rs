use super::activation::Curve;
use super::layers::{per_set, set_of};
use super::{Expected, HostTensor, Oracle, Reference};
use crate::activation::Function;
use crate::batch_norm::{BatchNorm, Pass};

/// What is known about the elements that share a scale.
#[derive(Clone, Copy)]
struct Statistics {
    count: f64,
    mean: Expected,
    variance: Expected,
    inverse_deviation: Expected,
}

pub fn inverse_deviation(variance: Expected, epsilon: f64) -> Expected {
    let sum = variance + epsilon;
    sum.through(sum.value.powf(-0.5), 0.5 * sum.value.powf(-1.5))
}

fn measure(values: &[f64], epsilon: f64) -> Statistics {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / count;
    // The variance may lose digits to the spread of the data, but not to its distance from zero.
    let spread = values.iter().map(|x| (x - mean).abs()).fold(0.0, f64::max);
    let variance = Expected { value: variance, magnitude: variance + spread * variance.sqrt() };
    let mean = Expected { value: mean, magnitude: mean.abs() + spread };
    Statistics { count, mean, variance, inverse_deviation: inverse_deviation(variance, epsilon) }
}

impl Reference for BatchNorm {
    fn condition(&self, operands: &mut [HostTensor]) {
        if *self.pass() == Pass::Inference {
            operands[Self::VARIANCE].make_positive();
        }
    }

    fn oracle<'a>(&'a self, operands: &'a [HostTensor], scalars: &'a [f64]) -> Oracle<'a> {
        let [epsilon, factor, parameter_alpha, parameter_beta] = [2, 3, 4, 5].map(|index| scalars[index]);
        let (x, sets) = (&operands[Self::X].tensor, operands[Self::SCALE].tensor.lengths());
        let read = move |index: usize, at: &[u64]| Expected::exactly(operands[index].broadcast_at(at));
        let curve = Curve::new(self.activation().unwrap_or(Function::PassThrough), &scalars[6..], x.data_type());

        let statistics = per_set(sets.into(), move |at| {
            let own = measure(&Vec::from_iter(set_of(x, sets, at).map(|at| operands[Self::X].at(&at))), epsilon);
            let (mean, inverse_deviation) = match self.pass() {
                Pass::Inference => (read(Self::MEAN, at), inverse_deviation(read(Self::VARIANCE, at), epsilon)),
                Pass::Backward { saved: true, .. } => (read(Self::SAVED_MEAN, at), read(Self::SAVED_INVERSE, at)),
                _ => return own,
            };
            Statistics { mean, inverse_deviation, ..own }
        });
        let standard = move |at: &[u64], set: Statistics| (read(Self::X, at) - set.mean) * set.inverse_deviation;
        let normal = move |at: &[u64], set| standard(at, set) * read(Self::SCALE, at) + read(Self::BIAS, at);
        let dy = move |at: &[u64], set| match self.activation() {
            Some(_) => read(Self::DY, at) * curve.slope(normal(at, set), curve.at(normal(at, set))),
            None => read(Self::DY, at),
        };
        let is_backward = matches!(self.pass(), Pass::Backward { .. });
        let summary = per_set(sets.into(), move |at| {
            let (set, members) = (statistics(at), set_of(x, sets, at).filter(|_| is_backward));
            let dscale = Expected::total(members.clone().map(|at| dy(&at, set) * standard(&at, set)));
            (set, dscale, Expected::total(members.map(|at| dy(&at, set))))
        });

        Box::new(move |output, at| {
            let (set, dscale, dbias) = summary(at);
            let mixed = |new: Expected, alpha: f64, beta: f64| match beta {
                0.0 => new * alpha,
                _ => new * alpha + read(output, at) * beta,
            };
            match output {
                Self::MEAN => mixed(set.mean, factor, 1.0 - factor),
                Self::VARIANCE => mixed(set.variance * (set.count / (set.count - 1.0).max(1.0)), factor, 1.0 - factor),
                Self::SAVED_MEAN => set.mean,
                Self::SAVED_INVERSE => set.inverse_deviation,
                Self::DSCALE => mixed(dscale, parameter_alpha, parameter_beta),
                Self::DBIAS => mixed(dbias, parameter_alpha, parameter_beta),
                _ if is_backward => {
                    let trend = (dbias + standard(at, set) * dscale) * set.count.recip();
                    (dy(at, set) - trend) * set.inverse_deviation * read(Self::SCALE, at)
                }
                _ => curve.at(normal(at, set)),
            }
        })
    }
}
