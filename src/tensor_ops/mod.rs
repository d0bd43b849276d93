//! Arithmetic on whole tensors: copying, filling, combining two, and summing, which is also a bias's gradient.

mod combine;
mod fill;
mod sum;
mod transform;

pub use combine::{Combine, Operator};
pub use fill::Fill;
pub use sum::{Sum, sum_plans};
pub use transform::{Channels, Transform};
