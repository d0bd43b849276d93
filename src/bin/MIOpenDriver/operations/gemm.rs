use MIOpen::error::Result;
use MIOpen::gemm::{self, Geometry};
use MIOpen::tensor::DataType;
use clap::{Args, Command, value_parser};

use super::Operation;
use crate::job::Job;

/// Matrix product: C = alpha * op(A) * op(B) + beta * C
#[derive(Args)]
#[command(rename_all = "snake_case")]
pub struct Gemm {
    /// Rows of op(A) and of C
    #[arg(short, long = "a_h", default_value_t = 256)]
    m: u64,
    /// Columns of op(B) and of C
    #[arg(short, long = "b_w", default_value_t = 256)]
    n: u64,
    /// Columns of op(A), and rows of op(B)
    #[arg(short, long = "a_w", default_value_t = 256)]
    k: u64,
    #[arg(short = 'A', long, default_value_t = 1.0)]
    alpha: f64,
    #[arg(short = 'B', long, default_value_t = 0.0)]
    beta: f64,
    /// 1 transposes A
    #[arg(short = 'u', long = "transA", default_value_t = 0)]
    transpose_a: u8,
    /// 1 transposes B
    #[arg(short = 'v', long = "transB", default_value_t = 0)]
    transpose_b: u8,
    /// 1 for column-major matrices
    #[arg(short = 'C', long = "isColMajor", default_value_t = 0)]
    column_major: u8,
    /// How many products
    #[arg(short, long, default_value_t = 1)]
    batch_count: u64,
    /// Leading dimension of A [default: packed]
    #[arg(long)]
    lda: Option<u64>,
    #[arg(long)]
    ldb: Option<u64>,
    #[arg(long)]
    ldc: Option<u64>,
    /// Elements before A in its buffer
    #[arg(long, default_value_t = 0)]
    a_offset: u64,
    #[arg(long, default_value_t = 0)]
    b_offset: u64,
    #[arg(long, default_value_t = 0)]
    c_offset: u64,
    /// Elements from one A to the next [default: packed]
    #[arg(long)]
    a_batch_stride: Option<u64>,
    #[arg(long)]
    b_batch_stride: Option<u64>,
    #[arg(long)]
    c_batch_stride: Option<u64>,
    /// A product has only one direction
    #[arg(short = 'F', long, hide = true, value_parser = value_parser!(u8).range(0..=1))]
    forw: Option<u8>,
}

impl Operation for Gemm {
    const NAME: &str = "gemm";
    const TYPES: &[DataType] = &[DataType::F32, DataType::F16, DataType::Bf16, DataType::F64];

    fn adjust(command: Command) -> Command {
        command
            .mut_arg("verify", |verify| verify.default_value("0"))
            .mut_arg("solution", |solution| solution.short('S'))
    }

    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>> {
        let transposed = [self.transpose_a != 0, self.transpose_b != 0];
        let mut geometry = Geometry::packed(data_type, self.column_major != 0, transposed, [self.m, self.n, self.k]);
        for (matrix, leading, batch_stride, offset) in [
            (&mut geometry.a, self.lda, self.a_batch_stride, self.a_offset),
            (&mut geometry.b, self.ldb, self.b_batch_stride, self.b_offset),
            (&mut geometry.c, self.ldc, self.c_batch_stride, self.c_offset),
        ] {
            let lines = matrix.batch_stride / matrix.leading;
            matrix.leading = leading.unwrap_or(matrix.leading);
            matrix.batch_stride = batch_stride.unwrap_or(lines.saturating_mul(matrix.leading));
            matrix.offset = offset;
        }
        let k = if self.alpha == 0.0 { 0 } else { self.k };
        let problem = gemm::Gemm::new(Geometry { batch: self.batch_count, k, ..geometry })?;
        let Geometry { a, b, c, .. } = problem.geometry();
        // The C API takes the scalars of all narrower types as floats.
        let rounded = |scalar: f64| if data_type == DataType::F64 { scalar } else { f64::from(scalar as f32) };
        Ok(vec![Job {
            scalars: vec![rounded(self.alpha), rounded(self.beta)],
            offsets: [a, b, c].map(|matrix| matrix.offset * data_type.size()).into(),
            flops: [2, self.m, self.n, k, self.batch_count].iter().map(|&factor| factor as f64).product(),
            ..Job::new(problem, "Gemm", "Forward GEMM")
        }])
    }
}

#[test]
fn parses_what_a_gemm_prints() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let (data_type, transposed) = (Gemm::TYPES[random.usize(..4)], [random.bool(), random.bool()]);
        let mut geometry = Geometry::packed(data_type, random.bool(), transposed, [(); 3].map(|()| random.u64(..9)));
        geometry.batch = random.u64(..3);
        for matrix in [&mut geometry.a, &mut geometry.b, &mut geometry.c] {
            matrix.leading += random.u64(..3);
            matrix.batch_stride = random.u64(100..200);
            matrix.offset = random.u64(..9);
        }
        super::assert_round_trip(&gemm::Gemm::new(geometry).unwrap());
    }
}
