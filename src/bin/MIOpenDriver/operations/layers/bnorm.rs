use MIOpen::activation::Function;
use MIOpen::batch_norm::{BatchNorm, Mode, Pass, Scalars};
use MIOpen::error::Result;
use MIOpen::require;
use MIOpen::tensor::DataType;
use clap::{Args, Command, value_parser};

use super::{Tensors, float_type, job, or_else};
use crate::job::Job;
use crate::operations::Operation;

/// Batch normalisation
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Bnorm {
    #[command(flatten)]
    tensors: Tensors,
    /// 1 for training, 2 for inference, 0 for neither. Without -F and -b, training runs
    #[arg(short = 'F', long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=2))]
    forw: u8,
    /// 1 for the backward pass
    #[arg(short, long, default_value_t = 0)]
    back: u8,
    /// 0 for per activation, 1 for spatial
    #[arg(short, long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=1))]
    mode: u8,
    /// 1 saves the statistics in training, and uses saved ones backward
    #[arg(short, long, default_value_t = 0)]
    save: u8,
    /// 1 keeps running statistics in training, and uses them in inference
    #[arg(short, long, default_value_t = 0)]
    run: u8,
    /// The weight of the result
    #[arg(short = 'A', long, default_value_t = 1.0)]
    alpha: f64,
    /// The weight of the old output
    #[arg(short = 'B', long, default_value_t = 0.0)]
    beta: f64,
    /// A miopenActivationMode_t to fuse with training or the backward pass
    #[arg(long, value_parser = value_parser!(u8).range(0..=9))]
    activation: Option<u8>,
    /// Scale, bias and statistics, written like --input [default: packed]
    #[arg(long)]
    parameters: Option<String>,
    #[arg(long, default_value = "f32", value_parser = float_type)]
    parameter_type: DataType,
}

impl Operation for Bnorm {
    const NAME: &str = "bnorm";

    fn adjust(command: Command) -> Command {
        command.mut_arg("batchsize", |batch| batch.default_value("32"))
    }

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        let [x, y, dy, dx] = self.tensors.all(data_type)?;
        let mode = [Mode::PerActivation, Mode::Spatial][usize::from(self.mode)];
        let parameters = or_else(&self.parameters, &mode.parameters(&x)?.with_type(self.parameter_type))?;
        let activation = self.activation.map(|mode| Function::ALL[usize::from(mode)]);
        require!(activation.is_none() || self.forw != 2, "CBAInfer fuses inference with an activation")?;

        let (running, saved) = (self.run != 0, self.save != 0);
        let forward = match self.forw {
            0 if self.back != 0 => None,
            2 if running => Some(Pass::Inference),
            2 => Some(Pass::Training { running, saved: false }),
            _ => Some(Pass::Training { running, saved }),
        };
        let backward = (self.back != 0).then_some(Pass::Backward { dy, saved });
        let blend = [self.alpha, self.beta];
        let scalars = Scalars { blend, epsilon: 1e-3, factor: 0.25, parameter_blend: blend, activation: [1.0; 3] };
        let passes =
            forward.map(|pass| (pass, y, "Forward")).into_iter().chain(backward.map(|pass| (pass, dx, "Backward")));
        passes
            .map(|(pass, output, direction)| {
                let problem = BatchNorm::new(pass, mode, &x, &output, &parameters)?.with_activation(activation);
                Ok(job(problem, &format!("{direction} Batch Normalization"), &scalars.list()))
            })
            .collect()
    }
}
