//! Holds a plan's results against float64 references. The driver and the tests share it; the C API never uses it.

mod activation;
mod batch_norm;
mod conv;
mod fusion;
mod gemm;
mod host;
mod layers;
mod lrn;
mod pooling;
mod softmax;
mod tensor_ops;
mod trial;

pub use host::HostTensor;
pub use trial::{Data, Report, Trial};

use crate::solver::Problem;

/// The right value of one output element.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    pub value: f64,
    /// The size of the terms that were summed, which is what rounding errors scale with. 0 demands exactness.
    pub magnitude: f64,
}

impl Expected {
    pub fn exactly(value: f64) -> Self {
        Self { value, magnitude: 0.0 }
    }

    pub fn sum(terms: impl IntoIterator<Item = f64>) -> Self {
        let (mut value, mut sizes, mut partial_squares) = (0.0, 0.0, 0.0);
        for term in terms {
            value += term;
            sizes += term.abs();
            partial_squares += value * value;
        }
        // A long sum of like signs rounds every partial sum, and those errors add up like a random walk.
        Self { value, magnitude: f64::max(sizes, f64::sqrt(partial_squares) / 4.0) }
    }
}

/// Gives the element of the operand with this index at these coordinates, before alpha and beta are applied.
pub type Oracle<'a> = Box<dyn Fn(usize, &[u64]) -> Expected + 'a>;

/// A problem whose answer can be computed one element at a time, so that large ones can be sampled.
pub trait Reference: Problem {
    /// Mends random contents that the operation cannot take, such as negative variances or stray indices.
    fn condition(&self, _operands: &mut [HostTensor]) {}

    /// `operands` hold their contents from before the call.
    fn oracle<'a>(&'a self, operands: &'a [HostTensor], scalars: &'a [f64]) -> Oracle<'a>;
}
