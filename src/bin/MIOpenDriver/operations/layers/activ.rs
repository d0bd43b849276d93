use MIOpen::activation::{Activation, Function};
use MIOpen::error::Result;
use MIOpen::tensor::DataType;
use clap::{Args, value_parser};

use super::{Directions, Tensors};
use crate::job::Job;
use crate::operations::Operation;

/// Activation functions
#[derive(Args)]
pub struct Activ {
    #[command(flatten)]
    tensors: Tensors,
    #[command(flatten)]
    directions: Directions,
    /// A miopenActivationMode_t; 3 is ReLU
    #[arg(short, long, default_value_t = 3, value_parser = value_parser!(u8).range(0..=9))]
    mode: u8,
    /// The function's parameters
    #[arg(short = 'A', long, default_value_t = 1.0)]
    alpha: f64,
    #[arg(short = 'B', long, default_value_t = 1.0)]
    beta: f64,
    #[arg(short = 'G', long, default_value_t = 1.0)]
    gamma: f64,
}

impl Operation for Activ {
    const NAME: &str = "activ";

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        let (function, tensors) = (Function::ALL[usize::from(self.mode)], self.tensors.all(data_type)?);
        let problems = [
            Activation::forward(function, &tensors[0], &tensors[1]),
            Activation::backward(function, tensors.each_ref()),
        ];
        self.directions.jobs("Activation", &[1.0, 0.0, self.alpha, self.beta, self.gamma], problems)
    }
}
