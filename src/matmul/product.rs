//! A batch of matrix products over strided tensors: C[m, n] = alpha * sum over k of A[m, k] * B[n, k] + beta * C[m, n].

use crate::runtime::{Location, Scalar};
use crate::tensor::DataType;

#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub location: Location,
    pub data_type: DataType,
    /// The element offset at which every index is 0. Padding can make it negative.
    pub origin: i64,
    /// The address of `location` is a multiple of this many bytes.
    pub alignment: u64,
    /// The elements from `location` to the end of a tensor that windows overhang. Other ends follow from the digits.
    pub span: u64,
}

impl Matrix {
    /// The widest access that a kernel makes, in bytes.
    pub const FULL_ALIGNMENT: u64 = 16;

    pub fn new(location: Location, data_type: DataType) -> Self {
        Self { location, data_type, origin: 0, alignment: Self::FULL_ALIGNMENT, span: 0 }
    }
}

/// One digit of a mixed-radix index, such as the width within a convolution's pixels.
#[derive(Clone, Copy, Debug)]
pub struct Digit {
    pub length: u64,
    /// In elements of A, B and C. The matrix that lacks this index ignores its stride.
    pub strides: [i64; 3],
    pub motion: Option<Motion>,
}

impl Digit {
    pub fn new(length: u64, strides: [i64; 3]) -> Self {
        Self { length, strides, motion: None }
    }
}

/// How a digit moves along a bounded axis.
#[derive(Clone, Copy, Debug)]
pub struct Motion {
    /// An index into [`Product::bounds`].
    pub bound: usize,
    pub step: i64,
}

/// An axis along which a factor reads as zero outside `0..extent`. Exactly two digits move along it: one of k, and
/// one of the factor's other index.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    /// The position when both digits are 0.
    pub origin: i64,
    pub extent: u64,
}

/// Each index lists its digits, fastest first. None is empty or has more than four.
#[derive(Clone, Debug)]
pub struct Product {
    /// A, B and C.
    pub matrices: [Matrix; 3],
    pub m: Vec<Digit>,
    pub n: Vec<Digit>,
    pub k: Vec<Digit>,
    pub batch: Digit,
    pub bounds: Vec<Bound>,
    pub alpha: Scalar,
    pub beta: Scalar,
}

impl Product {
    pub const A: usize = 0;
    pub const B: usize = 1;
    pub const C: usize = 2;

    /// m, n and k.
    pub fn lengths(&self) -> [u64; 3] {
        [&self.m, &self.n, &self.k].map(|index| index.iter().map(|digit| digit.length).product())
    }

    /// The same work with the factors' roles exchanged.
    pub fn swapped(&self) -> Self {
        let swap = |digit: &Digit| Digit { strides: [1, 0, 2].map(|matrix| digit.strides[matrix]), ..*digit };
        let [m, n, k] = [&self.n, &self.m, &self.k].map(|index| index.iter().map(swap).collect());
        let matrices = [1, 0, 2].map(|matrix| self.matrices[matrix]);
        Self { matrices, m, n, k, batch: swap(&self.batch), ..self.clone() }
    }
}
