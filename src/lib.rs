//! A drop-in replacement for MIOpen's OpenCL backend and MIOpenGEMM.
//!
//! The C API is the product. The Rust modules are public for the driver and the tests, and may change freely.
//!
//! ```text
//! C call -> Problem -> its solvers -> Plan -> executor -> program cache -> queue
//! ```

// The crate's name is the library's file name.
#![allow(non_snake_case)]
#![deny(unsafe_code)]

#[allow(unsafe_code)]
pub mod capi;

pub mod verify;

pub mod activation;
pub mod batch_norm;
pub mod conv;
pub mod fusion;
pub mod gemm;
pub mod lrn;
pub mod pooling;
pub mod softmax;
pub mod tensor_ops;

pub mod elementwise;

pub mod matmul;

pub mod solver;

#[allow(unsafe_code)]
pub mod runtime;

pub mod error;
pub mod log;
pub mod tensor;
