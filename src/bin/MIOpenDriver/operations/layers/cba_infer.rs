use MIOpen::activation::Function;
use MIOpen::batch_norm::Mode;
use MIOpen::error::Result;
use MIOpen::fusion::{Fusion, Scalars, Stage};
use MIOpen::tensor::{DataType, Tensor};
use clap::{Args, Command, ValueEnum, value_parser};

use super::{float_type, job, or_else};
use crate::job::Job;
use crate::operations::conv::Conv;
use crate::operations::{Operation, described};

/// Convolution, bias, batch-norm inference and activation, fused
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct CbaInfer {
    #[command(flatten)]
    convolution: Conv,
    /// The parts by their initials, with n for batch norm, or 0 to 6
    #[arg(short = 'F', long, value_enum, default_value_t = Parts::Cbna)]
    fusion_mode: Parts,
    /// A miopenActivationMode_t; 3 is ReLU
    #[arg(short = 'm', long = "activMode", default_value_t = 3, value_parser = value_parser!(u8).range(0..=9))]
    activation: u8,
    /// The activation's parameters
    #[arg(short = 'A', long, default_value_t = 1.0)]
    alpha: f64,
    #[arg(short = 'B', long, default_value_t = 0.0)]
    beta: f64,
    #[arg(short = 'G', long, default_value_t = 1.0)]
    gamma: f64,
    /// 0 for batch norm per activation, 1 for spatial
    #[arg(short = 'M', long = "bnMode", default_value_t = 0, value_parser = value_parser!(u8).range(0..=1))]
    norm_mode: u8,
    /// The input where there is no convolution, as in 2x3x8x8,NHWC
    #[arg(long)]
    input: Option<String>,
    /// The output where there is no convolution, written like --input
    #[arg(long)]
    output: Option<String>,
    /// A residual, written like --input
    #[arg(long)]
    z: Option<String>,
    /// The bias, written like --input [default: one for each channel]
    #[arg(long)]
    added: Option<String>,
    #[arg(long, value_parser = float_type)]
    added_type: Option<DataType>,
    /// Batch norm's parameters, written like --input
    #[arg(long)]
    parameters: Option<String>,
    #[arg(long, default_value = "f32", value_parser = float_type)]
    parameter_type: DataType,
    /// 1 keeps intermediate results out of the output
    #[arg(long, default_value_t = 0)]
    keep_y: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Parts {
    #[value(alias = "0")]
    Cbna,
    #[value(alias = "1")]
    Cna,
    #[value(alias = "2")]
    Na,
    #[value(alias = "3")]
    Cn,
    #[value(alias = "4")]
    Cba,
    #[value(alias = "5")]
    Ca,
    #[value(alias = "6")]
    Cb,
    /// A convolution unless --input is given, the tensors that are given, and the activation
    Custom,
}

impl Operation for CbaInfer {
    const NAME: &str = "CBAInfer";

    fn adjust(command: Command) -> Command {
        command
            .mut_arg("forw", |it| it.short(None).long("direction").help("1 for forward, 2 for backward data"))
            .mut_arg("mode", |mode| mode.short(None))
            .mut_arg("batchsize", |batch| batch.default_value("32"))
    }

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        let initials = match self.fusion_mode {
            Parts::Custom => "ca".into(),
            parts => format!("{parts:?}").to_lowercase(),
        };
        let (convolution, [x, y]) = if initials.contains('c') && self.input.is_none() {
            self.convolution.leading(data_type).map(|(convolution, tensors)| (Some(convolution), tensors))?
        } else {
            let x = or_else(&self.input, &self.convolution.input(data_type)?)?;
            (None, [x.clone(), or_else(&self.output, &x)?])
        };
        let part = |initial, given: &Option<String>, usual: Tensor| {
            (initials.contains(initial) || given.is_some()).then(|| or_else(given, &usual)).transpose()
        };
        let mode = [Mode::PerActivation, Mode::Spatial][usize::from(self.norm_mode)];
        let norm = part('n', &self.parameters, mode.parameters(&y)?.with_type(self.parameter_type))?;
        let stage = Stage {
            z: self.z.as_ref().map(|text| described(data_type, text)).transpose()?,
            bias: part(
                'b',
                &self.added,
                Mode::Spatial.parameters(&y)?.with_type(self.added_type.unwrap_or(data_type)),
            )?,
            norm: norm.map(|parameters| (mode, parameters)),
            activation: initials.contains('a').then_some(Function::ALL[usize::from(self.activation)]),
        };
        let flops = convolution.as_ref().map_or(0.0, |convolution| convolution.flops());
        let problem = Fusion::new(convolution, [&x, &y], stage)?.owning_y(self.keep_y == 0);
        let scalars = Scalars { epsilon: 1e-5, activation: [self.alpha, self.beta, self.gamma], ..Scalars::NEUTRAL };
        Ok(vec![Job { flops, ..job(problem, "Fusion", &scalars.list()) }])
    }
}
