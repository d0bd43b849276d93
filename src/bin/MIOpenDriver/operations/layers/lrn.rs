use MIOpen::error::Result;
use MIOpen::lrn::{self, Window};
use MIOpen::tensor::DataType;
use clap::Args;

use super::{Directions, Tensors};
use crate::job::Job;
use crate::operations::Operation;

/// Local response normalisation
#[derive(Args)]
pub struct Lrn {
    #[command(flatten)]
    tensors: Tensors,
    #[command(flatten)]
    directions: Directions,
    /// A square within each channel, or a line across the channels
    #[arg(short, long, default_value = "within", value_parser = ["within", "cross"])]
    mode: String,
    /// The window's length
    #[arg(short = 'N', long = "lrnN", default_value_t = 5)]
    size: u32,
    /// The weight of the mean square
    #[arg(short = 'A', long, default_value_t = 0.001)]
    alpha: f64,
    /// The exponent
    #[arg(short = 'B', long, default_value_t = 0.75)]
    beta: f64,
    /// What is added to the mean square
    #[arg(short = 'K', long = "lrnK", default_value_t = 1.0)]
    k: f64,
    /// 1 makes the forward pass fill the workspace for the backward pass
    #[arg(short, long, default_value_t = 1)]
    back: u8,
}

impl Operation for Lrn {
    const NAME: &str = "lrn";

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        let window = Window { across_channels: self.mode == "cross", size: self.size };
        let tensors = self.tensors.all(data_type)?;
        let forward = lrn::Lrn::forward(window, &tensors[0], &tensors[1], self.back != 0);
        let problems = [forward, lrn::Lrn::backward(window, tensors.each_ref())];
        self.directions.jobs("LRN", &[1.0, 0.0, self.alpha, self.beta, self.k], problems)
    }
}
