use super::{Expected, HostTensor, Oracle, Reference};
use crate::activation::{Activation, Function};
use crate::tensor::DataType;

/// A function with its parameters.
#[derive(Clone, Copy)]
pub struct Curve {
    function: Function,
    parameters: [f64; 3],
    negligible: f64,
}

fn logistic(x: Expected) -> Expected {
    let y = 1.0 / (1.0 + (-x.value).exp());
    x.through(y, y * (1.0 - y))
}

impl Curve {
    /// `scalars` starts with the parameters.
    pub fn new(function: Function, scalars: &[f64], data_type: DataType) -> Self {
        let parameters = [0, 1, 2].map(|index| scalars[index]);
        Self { function, parameters, negligible: Function::negligible(data_type).into() }
    }

    pub fn at(self, x: Expected) -> Expected {
        let ([a, b, g], v) = (self.parameters, x.value);
        match self.function {
            Function::PassThrough => x,
            Function::Logistic => logistic(x),
            Function::Tanh => x.through(b * (a * v).tanh(), a * b),
            Function::Relu => Expected { value: if v <= 0.0 { 0.0 } else { v }, ..x },
            Function::SoftRelu => x.through(v.max(0.0) + (-v.abs()).exp().ln_1p(), 1.0),
            Function::Abs => Expected { value: v.abs(), ..x },
            Function::Power => match x * b + a {
                base if base.value <= self.negligible => 0.0.into(),
                base => base.through(base.value.powf(g), g * base.value.powf(g - 1.0)),
            },
            Function::ClippedRelu => Expected { value: v.max(0.0).min(a), ..x },
            Function::LeakyRelu => x.through(if v > 0.0 { v } else { a * v }, a.abs().max(1.0)),
            Function::Elu => x.through(if v > 0.0 { v } else { a * v.exp_m1() }, a.abs().max(1.0)),
        }
    }

    pub fn slope(self, x: Expected, y: Expected) -> Expected {
        let [a, b, g] = self.parameters;
        let either = |above: f64, below: Expected| if x.value > 0.0 { above.into() } else { below };
        match self.function {
            Function::PassThrough => 1.0.into(),
            Function::Logistic => y * (Expected::from(1.0) - y),
            Function::Tanh if b.abs() <= self.negligible => 0.0.into(),
            Function::Tanh => (y * y * (-1.0 / b) + b) * a,
            Function::Relu => either(1.0, 0.0.into()),
            Function::SoftRelu => logistic(x),
            Function::Abs => either(1.0, (-1.0).into()),
            Function::Power => match x * b + a {
                base if base.value <= self.negligible => 0.0.into(),
                base => y * (b * g) * base.through(base.value.recip(), base.value.powi(-2)),
            },
            Function::ClippedRelu => either(f64::from(x.value <= a), 0.0.into()),
            Function::LeakyRelu => either(1.0, a.into()),
            Function::Elu => either(1.0, y + a),
        }
    }
}

impl Reference for Activation {
    fn oracle<'a>(&'a self, operands: &'a [HostTensor], scalars: &'a [f64]) -> Oracle<'a> {
        let function = self.function();
        Box::new(move |output, at| {
            let curve = Curve::new(function, &scalars[2..], operands[output].tensor.data_type());
            let read = |index: usize, is_there| Expected::exactly(if is_there { operands[index].at(at) } else { 0.0 });
            match output {
                1 => curve.at(read(0, true)),
                _ => {
                    curve.slope(read(0, function.gradient_reads_x()), read(1, function.gradient_reads_y()))
                        * read(2, true)
                }
            }
        })
    }
}
