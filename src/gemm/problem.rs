//! A validated GEMM.

use std::fmt;

use crate::error::Result;
use crate::require;
use crate::solver::{Access, Operand, Problem, Solver};
use crate::tensor::{DataType, Tensor};

/// The widest access that a kernel makes, in bytes. Alignment beyond it changes no plan.
const WIDEST_ACCESS: u64 = 16;

/// How one of the three matrices lies in its buffer, in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    pub transposed: bool,
    pub leading: u64,
    /// From one matrix of a batch to the next.
    pub batch_stride: u64,
    /// A [`Gemm`] keeps only its effect on alignment: the call's buffer must carry the offset itself.
    pub offset: u64,
}

/// A GEMM as its caller states it. op(A) is m x k, and op(B) is k x n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    pub data_type: DataType,
    pub column_major: bool,
    pub m: u64,
    pub n: u64,
    /// Pass 0 when alpha is 0: BLAS then reads neither A nor B.
    pub k: u64,
    pub batch: u64,
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
}

impl Geometry {
    /// One product of packed matrices.
    pub fn packed(data_type: DataType, column_major: bool, transposed: [bool; 2], [m, n, k]: [u64; 3]) -> Self {
        let matrix = |transposed, rows: u64, columns: u64| Matrix {
            transposed,
            leading: if transposed == column_major { columns } else { rows }.max(1),
            batch_stride: rows.saturating_mul(columns),
            offset: 0,
        };
        let (a, b, c) = (matrix(transposed[0], m, k), matrix(transposed[1], k, n), matrix(false, m, n));
        Self { data_type, column_major, m, n, k, batch: 1, a, b, c }
    }

    /// The strides of op(matrix): between batches, rows and columns.
    pub fn strides(&self, matrix: &Matrix) -> [u64; 3] {
        let [row, column] =
            if matrix.transposed == self.column_major { [matrix.leading, 1] } else { [1, matrix.leading] };
        [matrix.batch_stride, row, column]
    }

    /// Each matrix with its name, rows and columns.
    fn matrices(&self) -> [(&'static str, &Matrix, u64, u64); 3] {
        [("a", &self.a, self.m, self.k), ("b", &self.b, self.k, self.n), ("c", &self.c, self.m, self.n)]
    }

    /// Batch x rows x columns, or `None` if the product does not touch the matrix.
    fn tensor(&self, matrix: &Matrix, rows: u64, columns: u64) -> Result<Option<Tensor>> {
        if [self.m, self.n, self.batch, rows, columns].contains(&0) {
            return Ok(None);
        }
        let [batch_stride, row_stride, column_stride] = self.strides(matrix);
        // A batch stride of 0 shares one matrix among all products.
        let batch = if batch_stride == 0 { 1 } else { self.batch };
        Tensor::new(self.data_type, &[batch, rows, columns], &[batch_stride.max(1), row_stride, column_stride])
            .map(Some)
    }
}

/// Its operands are A, B and C; its scalars are alpha and beta.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gemm(Geometry);

impl Gemm {
    /// The most that m, n, k or the batch count may be.
    pub const MAX_LENGTH: u64 = i32::MAX as u64;

    pub fn new(mut geometry: Geometry) -> Result<Self> {
        let Geometry { data_type, m, n, k, batch, .. } = geometry;
        require!(
            data_type == DataType::F64 || DataType::FLOATS.contains(&data_type),
            "GEMM does not take {data_type}"
        )?;
        require!(
            m.max(n).max(k).max(batch) <= Self::MAX_LENGTH,
            "m {m}, n {n}, k {k} or batch {batch} is over 2^31 - 1"
        )?;
        require!(!geometry.c.transposed, "c cannot be transposed")?;
        for (name, matrix, rows, columns) in geometry.matrices() {
            let (leading, least) =
                (matrix.leading, if matrix.transposed == geometry.column_major { columns } else { rows });
            require!(
                leading >= least || rows == 0 || columns == 0,
                "ld{name} is {leading}, but must be at least {least}"
            )?;
            let tensor = geometry.tensor(matrix, rows, columns)?;
            if name == "c" && batch > 1 {
                let overlaps = tensor.is_some_and(|tensor| matrix.batch_stride == 0 || tensor.may_overlap());
                require!(!overlaps, "a batch stride of {} makes the matrices of c overlap", matrix.batch_stride)?;
            }
        }
        for matrix in [&mut geometry.a, &mut geometry.b, &mut geometry.c] {
            let misalignment = matrix.offset % (WIDEST_ACCESS / data_type.size());
            matrix.offset = misalignment.isolate_lowest_one();
            if batch == 1 {
                matrix.batch_stride = 0;
            }
        }
        Ok(Self(geometry))
    }

    pub fn geometry(&self) -> &Geometry {
        &self.0
    }
}

impl Problem for Gemm {
    const SOLVERS: &'static [&'static dyn Solver<Self>] = super::solvers::SOLVERS;

    fn operands(&self) -> Vec<Operand> {
        let operand = |(name, matrix, rows, columns)| {
            let tensor = self.0.tensor(matrix, rows, columns).expect("checked on construction");
            Operand::new(name, tensor, if name == "c" { Access::Blend } else { Access::Read })
        };
        self.0.matrices().map(operand).into()
    }
}

impl fmt::Display for Gemm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Geometry { data_type, column_major, m, n, k, batch, a, b, .. } = self.0;
        let [column_major, a_transposed, b_transposed] = [column_major, a.transposed, b.transposed].map(u8::from);
        write!(f, "gemm{} -m {m} -n {n} -k {k}", data_type.driver_suffix())?;
        write!(f, " -u {a_transposed} -v {b_transposed} -C {column_major} -b {batch}")?;
        for (name, matrix, ..) in self.0.matrices() {
            write!(f, " --ld{name} {}", matrix.leading)?;
            if matrix.offset != 0 {
                write!(f, " --{name}_offset {}", matrix.offset)?;
            }
            if batch != 1 {
                write!(f, " --{name}_batch_stride {}", matrix.batch_stride)?;
            }
        }
        Ok(())
    }
}
