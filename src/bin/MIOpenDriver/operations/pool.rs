use MIOpen::error::Result;
use MIOpen::pooling::{Direction, IndexMode, Indices, Mode, Pooling, Window};
use MIOpen::require;
use MIOpen::tensor::{DataType, Tensor};
use clap::{Args, Command, ValueEnum, value_parser};

use super::{Operation, described};
use crate::job::Job;

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum ModeFlag {
    Max,
    Avg,
    AvgIn,
}

#[derive(Clone, Copy, ValueEnum)]
enum PadMode {
    /// As the pad flags say
    Default,
    /// Enough for one output to each stride of input
    Same,
    /// None
    Valid,
}

const INDEX_TYPES: [&str; 4] = ["miopenIndexUint8", "miopenIndexUint16", "miopenIndexUint32", "miopenIndexUint64"];

/// Max and average pooling
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Pool {
    /// x, as NxCx[Dx]HxW, then optionally a comma and a layout (NHWC) or strides (48x1x12x3)
    #[arg(short = 'W', long, default_value = "100x3x32x32")]
    input: String,
    /// dx [default: as x]
    #[arg(short = 'D', long)]
    dinput: Option<String>,
    /// y; longer than usual, it gives ceil mode [default: NHWC if x is, else NCHW]
    #[arg(short = 'O', long)]
    output: Option<String>,
    /// dy [default: as y]
    #[arg(short = 'H', long)]
    doutput: Option<String>,
    /// 1 forward, 2 backward, 0 both
    #[arg(short = 'F', long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=2))]
    forw: u8,
    /// 1 makes -F 1 save the indices of the maxima, as -F 0 does
    #[arg(long, default_value_t = 0)]
    save_indices: u8,
    #[arg(short = 'Z', long, default_value_t = 3)]
    win_d: u64,
    #[arg(short = 'y', long, default_value_t = 3)]
    win_h: u64,
    #[arg(short = 'x', long, default_value_t = 3)]
    win_w: u64,
    #[arg(short = 's', long, default_value_t = 1)]
    pool_stride_d: u64,
    #[arg(short = 'v', long, default_value_t = 1)]
    pool_stride_h: u64,
    #[arg(short = 'u', long, default_value_t = 1)]
    pool_stride_w: u64,
    #[arg(short = 'o', long, default_value_t = 0)]
    pad_d: u64,
    #[arg(short = 'p', long, default_value_t = 0)]
    pad_h: u64,
    #[arg(short = 'q', long, default_value_t = 0)]
    pad_w: u64,
    #[arg(short = 'z', long, value_enum, default_value_t = PadMode::Default)]
    pad_mode: PadMode,
    /// avg_in counts the padding in the divisor
    #[arg(short, long, value_enum, default_value_t = ModeFlag::Max)]
    mode: ModeFlag,
    /// Indices count 0: the window's cells, 1: the image's
    #[arg(short = 'M', long, default_value_t = 0, value_parser = value_parser!(u8).range(0..=1))]
    index_position: u8,
    #[arg(short = 'I', long, default_value = INDEX_TYPES[0], value_parser = INDEX_TYPES)]
    index_type: String,
    /// Upstream's driver reads neither of these
    #[arg(short = 'r', long, hide = true)]
    pad_val: Option<i64>,
    #[arg(short = 'P', long, hide = true)]
    print: Option<u8>,
}

impl Pool {
    fn windows(&self, inputs: &[u64]) -> Result<Vec<Window>> {
        let given = [
            Window { size: self.win_d, pad: self.pad_d, stride: self.pool_stride_d },
            Window { size: self.win_h, pad: self.pad_h, stride: self.pool_stride_h },
            Window { size: self.win_w, pad: self.pad_w, stride: self.pool_stride_w },
        ];
        let padded = |(window, &input): (&Window, &u64)| {
            let window @ Window { size, stride, .. } = window.check()?;
            let pad = match self.pad_mode {
                PadMode::Default => window.pad,
                PadMode::Same => size.saturating_sub((input - 1) % stride + 1) / 2,
                PadMode::Valid => 0,
            };
            Ok(Window { pad, ..window })
        };
        given[3 - inputs.len()..].iter().zip(inputs).map(padded).collect()
    }

    fn usual_y(&self, x: &Tensor, windows: &[Window]) -> Result<Tensor> {
        let outputs = windows.iter().zip(&x.lengths()[2..]).map(|(window, &input)| match self.pad_mode {
            PadMode::Same => input.div_ceil(window.stride),
            _ => window.output_length(input),
        });
        let lengths = Vec::from_iter(x.lengths()[..2].iter().copied().chain(outputs));
        Pooling::usual_y(x, &lengths)
    }
}

impl Operation for Pool {
    const NAME: &str = "pool";

    fn adjust(command: Command) -> Command {
        command.mut_arg("solution", |solution| solution.short('S'))
    }

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        let or = |flag: &Option<String>, usual: &Tensor| {
            flag.as_ref().map_or(Ok(usual.clone()), |it| described(data_type, it))
        };
        let x = described(data_type, &self.input)?;
        require!(matches!(x.rank(), 4 | 5), "the input has rank {}, not 4 or 5", x.rank())?;
        let windows = self.windows(&x.lengths()[2..])?;
        let y = or(&self.output, &self.usual_y(&x, &windows)?)?;
        let mode = [Mode::Max, Mode::Average, Mode::AverageInclusive][self.mode as usize];
        let index_mode = [IndexMode::Mask, IndexMode::Image][usize::from(self.index_position)];
        let index_type =
            INDEX_TYPES.iter().position(|&name| name == self.index_type).expect("clap knows no other names");
        let indices = Indices::new(index_mode, Indices::TYPES[index_type], &y)?;
        let mut jobs = Vec::new();
        if self.forw != 2 {
            let saved = (self.forw == 0 || self.save_indices != 0).then(|| indices.clone());
            let problem = Pooling::new(Direction::Forward, mode, [&x, &y], &windows, saved)?;
            jobs.push(Job::new(problem, "Forward Pooling", "Forward Pooling"));
        }
        if self.forw != 1 {
            let gradients = [&or(&self.dinput, &x)?, &or(&self.doutput, &y)?];
            let problem = Pooling::new(Direction::Backward, mode, gradients, &windows, Some(indices))?;
            jobs.push(Job::new(problem, "Backward Pooling", "Backward Pooling"));
        }
        Ok(jobs)
    }
}

#[test]
fn parses_what_a_pooling_prints() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let (rank, data_type) = (random.usize(4..6), DataType::FLOATS[random.usize(..3)]);
        let windows = Vec::from_iter((2..rank).map(|_| Window {
            size: random.u64(1..4),
            pad: random.u64(..2),
            stride: random.u64(1..3),
        }));
        let x = Vec::from_iter((0..rank).map(|_| random.u64(1..6)));
        let outputs =
            windows.iter().zip(&x[2..]).map(|(window, &input)| window.output_length(input) + random.u64(..6) / 5);
        let y = Vec::from_iter(x[..2].iter().copied().chain(outputs));
        let [x, y, dy] = [&x, &y, &y].map(|lengths| {
            let mut order = Vec::from_iter(0..rank);
            random.shuffle(&mut order);
            let layouts = [
                Tensor::packed(data_type, lengths),
                Tensor::channels_last(data_type, lengths),
                Tensor::packed_in_order(data_type, lengths, &order),
            ];
            random.choice(layouts).unwrap().unwrap()
        });
        let mode = random.choice([Mode::Max, Mode::Max, Mode::Average, Mode::AverageInclusive]).unwrap();
        let index_mode = random.choice([IndexMode::Mask, IndexMode::Image]).unwrap();
        let indices = Indices::new(index_mode, Indices::TYPES[random.usize(..4)], &y).unwrap();
        let saved = random.bool().then(|| indices.clone());
        super::assert_round_trip(&Pooling::new(Direction::Forward, mode, [&x, &y], &windows, saved).unwrap());
        super::assert_round_trip(&Pooling::new(Direction::Backward, mode, [&x, &dy], &windows, Some(indices)).unwrap());
    }
}
