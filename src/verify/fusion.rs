use super::activation::Curve;
use super::batch_norm::inverse_deviation;
use super::{Expected, HostTensor, Oracle, Reference};
use crate::activation::Function;
use crate::fusion::Fusion;
use crate::tensor::{DataType, Dims};

impl Reference for Fusion {
    fn condition(&self, operands: &mut [HostTensor]) {
        if self.stage().norm.is_some() {
            operands[Self::VARIANCE].make_positive();
        }
    }

    fn oracle<'a>(&'a self, operands: &'a [HostTensor], scalars: &'a [f64]) -> Oracle<'a> {
        let (stage, data_type) = (self.stage(), operands[Self::Y].tensor.data_type());
        let curve = Curve::new(stage.activation.unwrap_or(Function::PassThrough), &scalars[5..], data_type);
        let deep = |index: usize| HostTensor { tensor: operands[index].tensor.with_depth(), ..operands[index].clone() };
        let factors = self.convolution().map(|it| (it, self.arranged([Self::X, Self::W, Self::Y].map(deep))));
        // Separate steps round the convolution to y's type. The judge allows 2^-20 of the magnitude.
        let rounding = match data_type {
            DataType::F16 => 512.0,
            DataType::Bf16 => 4096.0,
            _ => 0.0,
        };
        Box::new(move |_, at| {
            let read = |index: usize| Expected::exactly(operands[index].broadcast_at(at));
            let mut value = factors.as_ref().map_or_else(
                || read(Self::X),
                |(convolution, factors)| {
                    let mut deep = Dims::from(at);
                    if at.len() == 4 {
                        deep.insert(2, 0);
                    }
                    let sum = convolution.oracle(factors, scalars)(convolution.direction().output(), &deep);
                    Expected { magnitude: sum.magnitude + rounding * sum.value.abs().max(1e-4), ..sum }
                },
            ) * scalars[2];
            if stage.z.is_some() {
                value = value + read(Self::Z) * scalars[3];
            }
            if stage.bias.is_some() {
                value = value + read(Self::BIAS);
            }
            if stage.norm.is_some() {
                let gain = inverse_deviation(read(Self::VARIANCE), scalars[4]) * read(Self::SCALE);
                value = (value - read(Self::MEAN)) * gain + read(Self::SHIFT);
            }
            curve.at(value)
        })
    }
}
