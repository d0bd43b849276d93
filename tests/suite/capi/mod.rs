//! Handles, descriptors, convolution, Find 2.0 and GEMM, through the exports.

mod conv;
mod conv_call;
mod conv_descriptor;
mod find2;
mod gemm;
mod handle;
mod pooling;
mod tensor;
