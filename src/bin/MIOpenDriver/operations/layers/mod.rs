//! The memory-bound operations, and the flags that they share.

mod activ;
mod bnorm;
mod cba_infer;
mod lrn;
mod softmax;
mod tensorop;

use MIOpen::error::Result;
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::Reference;
pub use activ::Activ;
pub use bnorm::Bnorm;
pub use cba_infer::CbaInfer;
use clap::{Args, value_parser};
pub use lrn::Lrn;
pub use softmax::Softmax;
pub use tensorop::Tensorop;

use super::{described, laid_out};
use crate::job::Job;

// The tensors of a layer whose output has the lengths of its input.
#[derive(Args)]
#[command(rename_all = "snake_case")]
struct Tensors {
    /// Images in the batch
    #[arg(short = 'n', long, default_value_t = 100)]
    batchsize: u64,
    /// Channels
    #[arg(short = 'c', long, default_value_t = 3)]
    in_channels: u64,
    /// Depth; 0 for none
    #[arg(short = 'D', long, default_value_t = 0)]
    in_d: u64,
    /// Height
    #[arg(short = 'H', long, default_value_t = 32)]
    in_h: u64,
    /// Width
    #[arg(short = 'W', long, default_value_t = 32)]
    in_w: u64,
    /// Instead of those: lengths of any rank, then optionally a layout or strides, as in 2x3x8x8,NHWC
    #[arg(long)]
    input: Option<String>,
    /// The output, written like --input [default: as the input]
    #[arg(long)]
    output: Option<String>,
    /// The gradient of the output
    #[arg(long)]
    doutput: Option<String>,
    /// The gradient of the input
    #[arg(long)]
    dinput: Option<String>,
    /// Upstream's scripts pass it. It changes nothing here
    #[arg(short = 'P', long, hide = true)]
    printconv: Option<String>,
}

impl Tensors {
    /// x, y, dy and dx.
    fn all(&self, data_type: DataType) -> Result<[Tensor; 4]> {
        let mut lengths = vec![self.batchsize, self.in_channels, self.in_h, self.in_w];
        if self.in_d > 0 {
            lengths.insert(2, self.in_d);
        }
        let x = or_else(&self.input, &laid_out(data_type, &lengths, "")?)?;
        let [y, dy, dx] = [&self.output, &self.doutput, &self.dinput].map(|text| or_else(text, &x));
        Ok([x, y?, dy?, dx?])
    }
}

fn or_else(text: &Option<String>, default: &Tensor) -> Result<Tensor> {
    text.as_ref().map_or_else(|| Ok(default.clone()), |text| described(default.data_type(), text))
}

fn float_type(name: &str) -> Result<DataType, &'static str> {
    DataType::FLOATS.into_iter().find(|data_type| data_type.to_string() == name).ok_or("it must be f32, f16 or bf16")
}

// For the layers that run forward, backward or both.
#[derive(Args)]
struct Directions {
    /// 1 for forward, 2 for backward, 0 for both
    #[arg(short = 'F', long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=2))]
    forw: u8,
}

impl Directions {
    fn jobs<P: Reference>(&self, name: &str, scalars: &[f64], problems: [Result<P>; 2]) -> Result<Vec<Job>> {
        let directions = [(1, "Forward"), (2, "Backward")].into_iter().zip(problems);
        let wanted = directions.filter(|((flag, _), _)| [0, *flag].contains(&self.forw));
        wanted.map(|((_, direction), problem)| Ok(job(problem?, &format!("{direction} {name}"), scalars))).collect()
    }
}

/// Kernels take their scalars as floats.
fn job(problem: impl Reference, name: &str, scalars: &[f64]) -> Job {
    Job { scalars: scalars.iter().map(|&scalar| f64::from(scalar as f32)).collect(), ..Job::new(problem, name, name) }
}

#[test]
fn parses_what_the_layers_print() {
    for line in [
        "activfp16 --input 2x3x4x5,NHWC --output 2x3x4x5 -m 9 -F 1",
        "activ --input 6x7 --doutput 6x7,1x6 --dinput 6x7,9x1 -m 2 -F 2",
        "softmaxbfp16 --input 2x3x4x5x6,NDHWC -a 2 -m 0 -F 2",
        "lrn --input 2x3x4x5 -m cross -N 4 -b 0 -F 1",
        "bnormfp16 --input 2x3x4x5 --parameter_type f16 --activation 3 -m 1 -F 0 -b 1 -s 0",
        "bnorm --input 2x3x4x5 --parameters 1x3x4x5,NHWC -m 0 -F 1 -r 1 -s 1",
        "bnorm --input 2x3 -m 1 -F 2 -r 1",
        "tensorop --input 2x3x4 --other 1x3x1 -o max",
        "tensorop --input 2x3x4 --output 1x3x1 -o sum",
        "CBAInfer --input 2x3x4x5 --output 2x3x4x5,NHWC --parameters 1x3x1x1 -M 1 --parameter_type f32 -m 3 -F custom",
        "CBAInferfp16 -n 1 -c 2 -H 5 -W 5 -k 4 -y 3 -x 3 -p 0 -q 0 -u 1 -v 1 -l 1 -j 1 -g 1 --direction 2 --z 1x2x5x5 \
         --added 1x2x1x1 --added_type f32 -m 0 -F custom --keep_y 1",
        "tensoropint32 --input 5 -o set",
        "tensoropint8 --input 2x3x5x5 --output 2x1x4x5x5,100x100x1x20x4 -o transform --blocked 2",
    ] {
        assert_eq!(Vec::from_iter(super::parse(line).unwrap().iter().map(|job| job.problem.to_string())), [line]);
    }
}
