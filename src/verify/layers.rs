//! What the references of the memory-bound operations share.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::{Add, Mul, Sub};

use super::{Expected, HostTensor};
use crate::tensor::{Dims, Tensor};

impl HostTensor {
    /// Ignores the coordinates along axes of length 1.
    pub fn broadcast_at(&self, coordinates: &[u64]) -> f64 {
        self.at(&set_containing(self.tensor.lengths(), coordinates))
    }

    /// For variances and the like.
    pub fn make_positive(&mut self) {
        let before = self.clone();
        self.fill(|at| 0.25 + before.at(at).abs());
    }
}

fn set_containing(set_lengths: &[u64], at: &[u64]) -> Dims {
    at.iter().zip(set_lengths).map(|(&coordinate, &length)| coordinate.min(length - 1)).collect()
}

/// The coordinates in `tensor` that differ from `at` only along the axes where `set_lengths` is 1.
pub fn set_of(tensor: &Tensor, set_lengths: &[u64], at: &[u64]) -> impl Iterator<Item = Dims> + Clone + use<> {
    let lengths: Dims = tensor.lengths().iter().zip(set_lengths).map(|(full, sets)| full / sets).collect();
    let members = Tensor::packed(tensor.data_type(), &lengths).expect("a set is no larger than its tensor");
    let origin = set_containing(set_lengths, at);
    (0..members.elements())
        .map(move |index| members.coordinates_of(index).iter().zip(&origin).map(|(a, b)| a + b).collect())
}

/// Computes `summary` once for each set, given any member's coordinates.
pub fn per_set<'a, T: Copy + 'a>(set_lengths: Dims, summary: impl Fn(&[u64]) -> T + 'a) -> impl Fn(&[u64]) -> T + 'a {
    let known = RefCell::new(HashMap::new());
    move |at| *known.borrow_mut().entry(set_containing(&set_lengths, at)).or_insert_with(|| summary(at))
}

/// Arithmetic that carries the size of rounding errors along, to first order.
impl Expected {
    /// `function` of the value, with one more rounding. `slope` is its derivative there.
    pub fn through(self, function: f64, slope: f64) -> Self {
        let carried = if self.magnitude == 0.0 || slope == 0.0 { 0.0 } else { slope.abs() * self.magnitude };
        Self { value: function, magnitude: function.abs() + carried }
    }

    pub fn total(terms: impl Iterator<Item = Self>) -> Self {
        let add = |sum: Self, term: Self| Self {
            value: sum.value + term.value,
            magnitude: sum.magnitude + term.magnitude.max(term.value.abs()),
        };
        terms.fold(Self::exactly(0.0), add)
    }
}

impl<T: Into<Self>> Add<T> for Expected {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let value = self.value + other.value;
        Self { value, magnitude: value.abs().max(self.magnitude + other.magnitude) }
    }
}

impl<T: Into<Self>> Sub<T> for Expected {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        let other = other.into();
        self.add(Self { value: -other.value, ..other })
    }
}

impl<T: Into<Self>> Mul<T> for Expected {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let carried = self.magnitude * other.value.abs() + other.magnitude * self.value.abs();
        Self { value: self.value * other.value, magnitude: carried.max((self.value * other.value).abs()) }
    }
}

impl From<f64> for Expected {
    fn from(value: f64) -> Self {
        Self::exactly(value)
    }
}
