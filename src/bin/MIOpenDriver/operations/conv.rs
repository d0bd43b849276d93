use MIOpen::conv::{Convolution, Direction, Window};
use MIOpen::error::Result;
use MIOpen::require;
use MIOpen::tensor::{DataType, Tensor, joined};
use MIOpen::tensor_ops::{Combine, Operator, Sum};
use clap::{Args, Command, ValueEnum, value_parser};

use super::{Operation, laid_out, numbers};
use crate::job::Job;

/// Convolution: forward, backward data and backward weights
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Conv {
    /// The sum of 1 for forward, 2 for backward data and 4 for backward weights; 0 runs all
    #[arg(short = 'F', long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=7))]
    forw: u8,
    /// Spatial axes: 2 or 3
    #[arg(short = '_', long, default_value_t = 2, value_parser = value_parser!(u8).range(2..=3))]
    spatial_dim: u8,
    /// Images in the batch
    #[arg(short = 'n', long, default_value_t = 100)]
    batchsize: u32,
    /// Channels of the input
    #[arg(short = 'c', long, default_value_t = 3)]
    in_channels: u32,
    /// Channels of the output
    #[arg(short = 'k', long, default_value_t = 32)]
    out_channels: u32,
    /// Groups of channels
    #[arg(short = 'g', long, default_value_t = 1)]
    group_count: u32,
    /// Input depth, if there are 3 spatial axes
    #[arg(short = '!', long, default_value_t = 32)]
    in_d: u32,
    /// Input height
    #[arg(short = 'H', long, default_value_t = 32)]
    in_h: u32,
    /// Input width
    #[arg(short = 'W', long, default_value_t = 32)]
    in_w: u32,
    /// Filter depth
    #[arg(short = '@', long, default_value_t = 3)]
    fil_d: u32,
    /// Filter height
    #[arg(short = 'y', long, default_value_t = 3)]
    fil_h: u32,
    /// Filter width
    #[arg(short = 'x', long, default_value_t = 3)]
    fil_w: u32,
    /// Zeros at both ends of the input
    #[arg(short = '$', long, default_value_t = 0)]
    pad_d: u32,
    #[arg(short = 'p', long, default_value_t = 0)]
    pad_h: u32,
    #[arg(short = 'q', long, default_value_t = 0)]
    pad_w: u32,
    /// The step from one window to the next
    #[arg(short = '#', long, default_value_t = 1)]
    conv_stride_d: u32,
    #[arg(short = 'u', long, default_value_t = 1)]
    conv_stride_h: u32,
    #[arg(short = 'v', long, default_value_t = 1)]
    conv_stride_w: u32,
    /// The step from one filter tap to the next
    #[arg(short = '^', long, default_value_t = 1)]
    dilation_d: u32,
    #[arg(short = 'l', long, default_value_t = 1)]
    dilation_h: u32,
    #[arg(short = 'j', long, default_value_t = 1)]
    dilation_w: u32,
    /// Extra length of a transposed convolution's output
    #[arg(short = '%', long, default_value_t = 0)]
    trans_output_pad_d: u32,
    #[arg(short = 'Y', long, default_value_t = 0)]
    trans_output_pad_h: u32,
    #[arg(short = 'X', long, default_value_t = 0)]
    trans_output_pad_w: u32,
    /// 1 also adds a bias after the forward pass, and sums its gradient after the weights' pass
    #[arg(short, long, default_value_t = 0)]
    bias: u8,
    #[arg(short, long, value_enum, default_value_t = Mode::Conv)]
    mode: Mode,
    /// Replaces the pads of an undilated plain convolution
    #[arg(short = 'z', long, value_enum, default_value_t = Padding::Default)]
    pad_mode: Padding,
    /// An order of axes such as NHWC, or strides such as 48x1x12x3 [default: NCHW]
    #[arg(short = 'I', long)]
    in_layout: Option<String>,
    #[arg(short = 'f', long)]
    fil_layout: Option<String>,
    #[arg(short = 'O', long)]
    out_layout: Option<String>,
    /// The output's spatial lengths, such as 7x7 [default: from the formula]
    #[arg(long)]
    out_size: Option<String>,
    /// The output type of convint8
    #[arg(long, default_value = "f32", value_parser = ["i8", "i32", "f32"])]
    out_type: String,
    /// Upstream's scripts pass these. They change nothing here
    #[arg(short = 'P', long, hide = true, short_aliases = ['C', 'r'], aliases = ["verification_cache", "pad_val"])]
    printconv: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    #[value(aliases = ["group", "dw"])]
    Conv,
    Trans,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Padding {
    Default,
    Same,
    Valid,
}

/// The flags of one spatial axis.
struct Axis {
    input: u64,
    taps: u64,
    window: Window,
    output_pad: u64,
}

impl Conv {
    fn axes(&self) -> Result<Vec<Axis>> {
        let all = [
            [self.in_d, self.fil_d, self.pad_d, self.conv_stride_d, self.dilation_d, self.trans_output_pad_d],
            [self.in_h, self.fil_h, self.pad_h, self.conv_stride_h, self.dilation_h, self.trans_output_pad_h],
            [self.in_w, self.fil_w, self.pad_w, self.conv_stride_w, self.dilation_w, self.trans_output_pad_w],
        ];
        let used = &all[3 - usize::from(self.spatial_dim)..];
        let is_simple = self.mode == Mode::Conv && used.iter().all(|&[.., dilation, _]| dilation == 1);
        let axis = |flags: &[u32; 6]| {
            let [input, taps, pad, stride, dilation, output_pad] = flags.map(u64::from);
            require!(
                [input, taps, stride, dilation].iter().all(|value| (1..1 << 31).contains(value)),
                "length {input}, filter {taps}, stride {stride} and dilation {dilation} must be from 1 to 2^31 - 1"
            )?;
            require!(output_pad < stride, "the output pad {output_pad} must be less than the stride {stride}")?;
            let pad = match self.pad_mode {
                Padding::Same if is_simple => taps.saturating_sub((input - 1) % stride + 1) / 2,
                Padding::Valid if is_simple => 0,
                _ => pad,
            };
            Ok(Axis { input, taps, window: Window { pad, stride, dilation }, output_pad })
        };
        used.iter().map(axis).collect()
    }

    fn output_length(&self, &Axis { input, taps, window, output_pad }: &Axis) -> u64 {
        match self.mode {
            Mode::Conv => window.output_length(input, taps),
            Mode::Trans => window.transposed_length(input, taps, output_pad),
        }
    }

    /// The input, the filter and the output.
    fn tensors(&self, data_type: DataType, axes: &[Axis]) -> Result<[Tensor; 3]> {
        let [n, c, k, groups] = [self.batchsize, self.in_channels, self.out_channels, self.group_count].map(u64::from);
        require!(groups > 0 && c % groups == 0 && k % groups == 0, "-c {c} and -k {k} do not make {groups} groups")?;
        let output_size = match &self.out_size {
            Some(given) => numbers(given)?,
            None => axes.iter().map(|axis| self.output_length(axis)).collect(),
        };
        let output_type = match (data_type, self.out_type.as_str()) {
            (DataType::I8, "i32") => DataType::I32,
            (DataType::I8, "f32") => DataType::F32,
            _ => data_type,
        };
        let tensor = |data_type, leading: [u64; 2], spatial: Vec<u64>, layout: &Option<String>| {
            laid_out(data_type, &[&leading[..], &spatial].concat(), layout.as_deref().unwrap_or_default())
        };
        let filters = if self.mode == Mode::Conv { [k, c / groups] } else { [c, k / groups] };
        Ok([
            tensor(data_type, [n, c], axes.iter().map(|axis| axis.input).collect(), &self.in_layout)?,
            tensor(data_type, filters, axes.iter().map(|axis| axis.taps).collect(), &self.fil_layout)?,
            tensor(output_type, [n, k], output_size, &self.out_layout)?,
        ])
    }
}

/// The bias's part in a pass, if it has one.
fn bias_job(direction: Direction, output: &Tensor) -> Result<Option<Job>> {
    let mut lengths = vec![1; output.rank()];
    lengths[1] = output.lengths()[1];
    let bias = Tensor::packed(output.data_type(), &lengths)?;
    Ok(match direction {
        Direction::Forward => {
            let problem = Combine::new(Operator::Add, [output, &bias, output])?;
            let job = Job::new(problem, "Forward Conv. Bias", "Forward Convolution Bias");
            Some(Job { scalars: vec![1.0, 0.0, 1.0, 1.0], ..job })
        }
        Direction::BackwardData => None,
        Direction::BackwardWeights => {
            Some(Job::new(Sum::new(output, &bias)?, "Backward Bias Conv.", "Backward Convolution Bias"))
        }
    })
}

/// Upstream's columns. Like it, this puts the filter's height under "x" in 2-D.
fn stats(name: &str, [input, filter, output]: &[Tensor; 3], stride: u64) -> Vec<(&'static str, String)> {
    let headings: &[_] = match input.rank() {
        4 => &["n", "c", "ho", "wo", "x", "y", "k"],
        _ => &["n", "c", "do", "ho", "wo", "z", "y", "x", "k"],
    };
    let taps = &filter.lengths()[2..];
    let values = [&input.lengths()[..2], &output.lengths()[2..], taps, &output.lengths()[1..2]].concat();
    let columns = headings.iter().copied().zip(values.iter().map(u64::to_string));
    [("name", format!("{name}-conv{}u{stride}", joined(taps)))].into_iter().chain(columns).collect()
}

impl Conv {
    /// The convolution that `CBAInfer` starts with, and the tensors that it reads and writes.
    pub(super) fn leading(&self, data_type: DataType) -> Result<(Convolution, [Tensor; 2])> {
        let axes = self.axes()?;
        let windows: Vec<_> = axes.iter().map(|axis| axis.window).collect();
        let [input, filter, output] = self.tensors(data_type, &axes)?;
        let direction =
            if self.forw == 2 || self.mode == Mode::Trans { Direction::BackwardData } else { Direction::Forward };
        let operands = if self.mode == Mode::Trans { [&output, &filter, &input] } else { [&input, &filter, &output] };
        let problem = Convolution::new(direction, operands, &windows, self.group_count.into())?;
        Ok((problem, if self.forw == 2 && self.mode == Mode::Conv { [output, input] } else { [input, output] }))
    }

    /// The input alone.
    pub(super) fn input(&self, data_type: DataType) -> Result<Tensor> {
        self.tensors(data_type, &self.axes()?).map(|[input, ..]| input)
    }
}

impl Operation for Conv {
    const NAME: &str = "conv";
    const TYPES: &[DataType] = &[DataType::F32, DataType::F16, DataType::Bf16, DataType::I8];

    fn adjust(command: Command) -> Command {
        command
            .mut_arg("solution", |solution| solution.short('S').default_value("-1"))
            .mut_arg("search", |search| search.short('s'))
    }

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        let axes = self.axes()?;
        let windows: Vec<_> = axes.iter().map(|axis| axis.window).collect();
        let tensors @ [input, filter, output] = &self.tensors(data_type, &axes)?;
        let wanted = match (self.forw, data_type) {
            (0, DataType::I8) => 1,
            (0, _) => 7,
            (mask, _) => mask,
        };
        let job = |asked: Direction| {
            let (direction, operands) = match self.mode {
                Mode::Conv => (asked, [input, filter, output]),
                Mode::Trans => (asked.transposed(), [output, filter, input]),
            };
            let (name, timed_as, verified_as) = match asked {
                Direction::Forward => ("fwd", "Forward Conv.", "Forward Convolution"),
                Direction::BackwardData => ("bwdd", "Backward Data Conv.", "Backward Convolution Data"),
                Direction::BackwardWeights => ("bwdw", "Backward Weights Conv.", "Backward Convolution Weights"),
            };
            let problem = Convolution::new(direction, operands, &windows, self.group_count.into())?;
            let (flops, stats) = (problem.flops(), stats(name, tensors, windows[0].stride));
            Ok(Job { flops, stats, ..Job::new(problem, timed_as, verified_as) })
        };
        let mut jobs = Vec::new();
        for direction in Direction::ALL.into_iter().filter(|&direction| wanted & (1 << direction as u8) != 0) {
            jobs.push(job(direction)?);
            if self.bias != 0 {
                jobs.extend(bias_job(direction, output)?.map(|job| Job { takes_solution: false, ..job }));
            }
        }
        Ok(jobs)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{assert_round_trip, parse};
    use super::*;

    #[test]
    fn parses_what_a_convolution_prints() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (axes, data_type) = (random.usize(2..=3), Conv::TYPES[random.usize(..4)]);
            let [n, c, k, groups] = [(); 4].map(|()| random.u64(1..4));
            let (mut lengths, mut windows) = ([vec![n, c * groups], vec![k * groups, c], vec![n, k * groups]], vec![]);
            for _ in 0..axes {
                let [input, taps, pad, stride, dilation] = [(); 5].map(|()| random.u64(1..4));
                let window = Window { pad: pad - 1, stride, dilation };
                let output = window.output_length(input, taps) + random.u64(..8) / 7;
                lengths.iter_mut().zip([input, taps, output]).for_each(|(lengths, length)| lengths.push(length));
                windows.push(window);
            }
            let [x, w, mut y] = lengths.map(|lengths| {
                let mut order = Vec::from_iter(0..lengths.len());
                random.shuffle(&mut order);
                match random.u8(..3) {
                    0 => Tensor::packed(data_type, &lengths).unwrap(),
                    1 => Tensor::channels_last(data_type, &lengths).unwrap(),
                    _ => Tensor::packed_in_order(data_type, &lengths, &order).unwrap(),
                }
            });
            let mut direction = Direction::ALL[random.usize(..3)];
            if data_type == DataType::I8 {
                direction = Direction::Forward;
                y = y.with_type([DataType::I8, DataType::I32, DataType::F32][random.usize(..3)]);
            }
            assert_round_trip(&Convolution::new(direction, [&x, &w, &y], &windows, groups).unwrap());
        }
    }

    fn problems(line: &str) -> Vec<String> {
        parse(line).unwrap().iter().map(|job| job.problem.to_string()).collect()
    }

    #[test]
    fn transposing_swaps_the_input_and_the_output() {
        let plain = "conv -c 6 -k 4 -H 12 -W 11 -u 2 -v 2 -g 2";
        assert_eq!(
            problems("conv -m trans -c 4 -k 6 -H 5 -W 5 -u 2 -v 2 -Y 1 -g 2"),
            [2, 1, 4].map(|direction| problems(&format!("{plain} -F {direction}")).remove(0))
        );
    }

    #[test]
    fn pad_modes_replace_the_pads() {
        assert_eq!(problems("conv -z same -y 5 -x 7 -W 33 -v 2"), problems("conv -y 5 -x 7 -W 33 -v 2 -p 2 -q 3"));
        assert_eq!(problems("conv -z valid -p 1 -q 1"), problems("conv"));
    }
}
