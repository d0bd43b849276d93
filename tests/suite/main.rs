//! The tests that need a device. They form one binary, which can be copied to a machine without cargo.

#[allow(dead_code)]
mod api;
mod common;

mod conv;
mod devices;
mod gemm;
mod layers;
mod offline;
mod plain_conv;
mod runtime;
mod tensor_api;
