use MIOpen::error::Result;
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::tensor_ops::{Channels, Combine, Fill, Operator, Sum, Transform};
use clap::{Args, Command, ValueEnum, value_parser};

use super::{Tensors, job, or_else};
use crate::job::Job;
use crate::operations::Operation;

/// Setting, scaling, combining, copying and summing tensors
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Tensorop {
    #[command(flatten)]
    tensors: Tensors,
    /// By name, or 0 to 5 for the first six
    #[arg(short = 'o', long, value_enum, default_value_t = Kind::Set)]
    tensor_op: Kind,
    /// The second input, written like --input; lengths of 1 broadcast [default: as the input]
    #[arg(long)]
    other: Option<String>,
    /// The value for set and scale
    #[arg(short = 'v', long, default_value_t = 1.0)]
    tensor_val: f64,
    /// The weight of the input
    #[arg(short = 'A', long, default_value_t = 1.0)]
    alpha1: f64,
    /// The weight of the second input
    #[arg(short = 'B', long, default_value_t = 1.0)]
    alpha2: f64,
    /// The weight of the old output
    #[arg(short = 'G', long, default_value_t = 0.0)]
    beta: f64,
    /// For transform, the sum of 1 if axis 2 of the input is a block of channels, and 2 if that of the output is
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=3))]
    blocked: u8,
    /// These operations have only one direction
    #[arg(short = 'F', long, hide = true)]
    forw: Option<u8>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    #[value(alias = "0")]
    Set,
    #[value(alias = "1")]
    Scale,
    #[value(alias = "2")]
    Add,
    #[value(alias = "3")]
    Mul,
    #[value(alias = "4")]
    Min,
    #[value(alias = "5")]
    Max,
    Transform,
    /// Over the axes where the output has length 1, as for a bias's gradient
    Sum,
}

impl Operation for Tensorop {
    const NAME: &str = "tensorop";
    const TYPES: &[DataType] =
        &[DataType::F32, DataType::F16, DataType::Bf16, DataType::F64, DataType::I8, DataType::I32];

    fn adjust(command: Command) -> Command {
        command.mut_arg("batchsize", |batch| batch.default_value("64"))
    }

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        const NAME: &str = "Tensor Op";
        let ([x, y, ..], blend) = (self.tensors.all(data_type)?, [self.alpha1, self.beta]);
        let channels = |tensor: Tensor, bit: u8| match self.blocked & bit {
            0 => Channels::Plain(tensor),
            _ => Channels::Blocked(tensor),
        };
        Ok(vec![match self.tensor_op {
            Kind::Set => job(Fill::new(&x)?, NAME, &[self.tensor_val, 0.0]),
            Kind::Scale => job(Fill::new(&x)?, NAME, &[0.0, self.tensor_val]),
            Kind::Transform => job(Transform::regrouping(channels(x, 1), channels(y, 2))?, NAME, &blend),
            Kind::Sum => job(Sum::new(&x, &y)?, NAME, &blend),
            kind => {
                let operator = Operator::ALL[kind as usize - Kind::Add as usize];
                let problem = Combine::new(operator, [&x, &or_else(&self.other, &x)?, &y])?;
                job(problem, NAME, &[1.0, self.beta, self.alpha1, self.alpha2])
            }
        }])
    }
}
