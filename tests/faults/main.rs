//! Tests that need a process of their own, or a shim that makes OpenCL or the disk fail. They need a C compiler.

#[path = "../suite/runtime/fixtures.rs"]
mod fixtures;
mod shim;

mod driver;
mod lifetimes;
mod opencl;
mod stored;
