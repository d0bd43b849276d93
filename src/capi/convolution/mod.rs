//! Convolution. The exports of the three directions differ only in the order of their arguments: each states an
//! [`Operation`](operation::Operation) and calls one of its methods.

mod descriptor;

mod forward;

mod backward_data;

mod backward_weights;

mod algorithms;
mod operation;
mod problem;

/// cbindgen:ignore
mod find_mode;

pub use algorithms::*;
pub use backward_data::*;
pub use backward_weights::*;
pub use descriptor::*;
pub use find_mode::*;
pub use forward::*;
pub(super) use operation::OVERWRITE;
pub(super) use problem::{AnyConvolution, Offer};
