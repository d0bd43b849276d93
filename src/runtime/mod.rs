//! Everything that talks to OpenCL: devices, programs, buffers, and the execution of plans.

mod buffer;
mod compiler;
mod context;
mod device;
mod disk_cache;
mod divisor;
mod executor;
mod object;
mod parallel;
mod plan;
mod pocl;
mod program;
mod queue;
mod scratch;
mod step;
pub mod stored_file;

pub use buffer::{Buffer, BufferRef};
pub use device::{
    BANKS, CACHE_LINE_BYTES, Capabilities, Device, ITEM_REGISTERS, SECTOR_BYTES, UNIT_REGISTERS, WARP, bank_passes,
    equal_piece, slowest_of,
};
pub use divisor::Divisor;
pub use executor::{Call, Events, Executable, Outcome};
pub use object::Event;
pub use plan::{Launch, Location, Plan, Scalar, WORKSPACE_ALIGNMENT};
pub use program::{Dialect, Program};
pub use queue::Queue;
pub use scratch::{COUNTERS, SCRATCH_LIMIT};
