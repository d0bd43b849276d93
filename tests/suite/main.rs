//! The tests that need a device. They form one binary, which can be copied to a machine without cargo.

mod common;
