//! The tests that need a device. They form one binary, which can be copied to a machine without cargo.

mod api;
mod common;

mod capi;
mod conv;
mod devices;
mod direct_conv;
mod find;
mod gemm;
mod layers;
mod offline;
mod plain_conv;
mod pooling;
mod runtime;
