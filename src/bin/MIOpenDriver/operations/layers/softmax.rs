use MIOpen::error::Result;
use MIOpen::softmax::{self, Form};
use MIOpen::tensor::DataType;
use clap::{Args, value_parser};

use super::{Directions, Tensors};
use crate::job::Job;
use crate::operations::Operation;

/// Softmax and its logarithm
#[derive(Args)]
pub struct Softmax {
    #[command(flatten)]
    tensors: Tensors,
    #[command(flatten)]
    directions: Directions,
    /// 0 or 1 for softmax, 2 for its logarithm
    #[arg(short, long, default_value_t = 1, value_parser = value_parser!(u8).range(0..=2))]
    algorithm: u8,
    /// 0 over each image, 1 over the channels at each position
    #[arg(short, long, default_value_t = 1, value_parser = value_parser!(u8).range(0..=1))]
    mode: u8,
    /// The weight of the result
    #[arg(short = 'A', long, default_value_t = 1.0)]
    alpha: f64,
    /// The weight of the old output
    #[arg(short = 'B', long, default_value_t = 0.0)]
    beta: f64,
}

impl Operation for Softmax {
    const NAME: &str = "softmax";

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        let form = Form { logarithm: self.algorithm == 2, per_position: self.mode == 1 };
        let [x, y, dy, dx] = &self.tensors.all(data_type)?;
        let problems = [softmax::Softmax::forward(form, x, y), softmax::Softmax::backward(form, [y, dy, dx])];
        self.directions.jobs("Softmax", &[self.alpha, self.beta], problems)
    }
}
