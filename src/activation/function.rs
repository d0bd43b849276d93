//! The host's half of `kernels/activation/functions.cl`.

use crate::runtime::Program;
use crate::tensor::DataType;

/// In the order of `miopenActivationMode_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    PassThrough,
    Logistic,
    Tanh,
    Relu,
    SoftRelu,
    Abs,
    Power,
    ClippedRelu,
    LeakyRelu,
    Elu,
}

impl Function {
    pub const ALL: [Self; 10] = [
        Self::PassThrough,
        Self::Logistic,
        Self::Tanh,
        Self::Relu,
        Self::SoftRelu,
        Self::Abs,
        Self::Power,
        Self::ClippedRelu,
        Self::LeakyRelu,
        Self::Elu,
    ];

    /// The kernels' names for the descriptor's alpha, beta and gamma.
    pub const PARAMETERS: [&str; 3] = ["a", "b", "g"];

    /// What `Tanh` and `Power` take for zero rather than divide by it.
    pub fn negligible(data_type: DataType) -> f32 {
        if data_type == DataType::F16 { 1e-4 } else { 1e-6 }
    }

    pub fn gradient_reads_x(self) -> bool {
        !matches!(self, Self::PassThrough | Self::Logistic | Self::Tanh)
    }

    pub fn gradient_reads_y(self) -> bool {
        matches!(self, Self::Logistic | Self::Tanh | Self::Power | Self::Elu)
    }

    /// Whether the gradient comes out the same with y in place of x. `a` is the first parameter.
    pub fn keeps_sign(self, a: f64) -> bool {
        self == Self::Relu || matches!(self, Self::LeakyRelu | Self::Elu) && a >= 0.0
    }

    pub fn define(self, program: Program, data_type: DataType) -> Program {
        program
            .define("ACTIVATION", self as u8)
            .define("NEGLIGIBLE", format!("{:e}f", Self::negligible(data_type)))
            .flag("ROUNDS_TO_16_BITS", data_type.size() == 2)
    }
}
