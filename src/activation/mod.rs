//! Activation functions.

mod function;
mod problem;

pub use function::Function;
pub use problem::Activation;
