//! MIOpenGEMM's functions, under their C++ names and in C. All of them state a [`Product`] and run it.

mod c;
mod cxx;
mod ids;

use std::ffi::c_int;

pub use c::*;
pub use cxx::*;
use opencl3::types::{cl_command_queue, cl_event, cl_mem, cl_uint};

use super::argument::buffer;
use super::{boundary, streams};
use crate::error::Result;
use crate::gemm::{Gemm, Geometry, Matrix};
use crate::runtime::{BufferRef, Call, Events, WORKSPACE_ALIGNMENT};
use crate::solver::Request;
use crate::tensor::DataType;

/// One of A, B and C as its caller passes it. Sizes count elements.
#[derive(Clone, Copy)]
struct Operand {
    memory: cl_mem,
    matrix: Matrix,
}

impl Operand {
    fn new(transposed: bool, memory: cl_mem, offset: usize, leading: usize) -> Self {
        Self { memory, matrix: Matrix { transposed, leading: leading as u64, batch_stride: 0, offset: offset as u64 } }
    }

    fn every(mut self, batch_stride: usize) -> Self {
        self.matrix.batch_stride = batch_stride as u64;
        self
    }
}

/// Sizes count elements.
struct Workspace {
    memory: cl_mem,
    offset: usize,
    size: usize,
}

impl Workspace {
    const NONE: Self = Self { memory: std::ptr::null_mut(), offset: 0, size: 0 };

    /// The part that is aligned as kernels expect, and its size in bytes.
    unsafe fn aligned<'a>(&self, element_size: u64) -> (BufferRef<'a>, u64) {
        let [offset, size] = [self.offset, self.size].map(|elements| (elements as u64).saturating_mul(element_size));
        let skipped = offset.wrapping_neg() % WORKSPACE_ALIGNMENT;
        (unsafe { buffer(self.memory) }.advanced(offset).advanced(skipped), size.saturating_sub(skipped))
    }
}

/// Where a product runs, after what, and who hears of its end.
struct Schedule {
    ptr_queue: *mut cl_command_queue,
    wait_count: cl_uint,
    event_wait_list: *const cl_event,
    ptr_event: *mut cl_event,
}

struct Product {
    data_type: DataType,
    column_major: bool,
    /// m, n, k and the batch count.
    lengths: [usize; 4],
    /// Alpha and beta.
    scalars: [f64; 2],
    operands: [Operand; 3],
    workspace: Workspace,
}

impl Product {
    /// Enqueues the product, and gives its geometry's ID. A repeated call allocates nothing.
    unsafe fn run(&self, schedule: Schedule) -> Result<c_int> {
        let Self { data_type, column_major, .. } = *self;
        let ([m, n, k, batch], [a, b, c]) = (self.lengths.map(|it| it as u64), self.operands.map(|it| it.matrix));
        let geometry = Geometry { data_type, column_major, m, n, k, batch, a, b, c };
        // The kernels of the narrower types see alpha as a float.
        let is_zero = |alpha: f64| if data_type == DataType::F64 { alpha == 0.0 } else { alpha as f32 == 0.0 };
        let problem = Gemm::new(Geometry { k: if is_zero(self.scalars[0]) { 0 } else { k }, ..geometry })?;

        let Schedule { ptr_queue, wait_count, event_wait_list, ptr_event } = schedule;
        let size = data_type.size();
        unsafe {
            let stream = streams::kept(*arg!(ptr_queue).get()?)?;
            let buffers = self.operands.map(|it| buffer(it.memory).advanced(it.matrix.offset.saturating_mul(size)));
            let (workspace, workspace_bytes) = self.workspace.aligned(size);
            let events = Events::new(arg!(event_wait_list).slice(wait_count as usize)?, !ptr_event.is_null());
            let call = Call::new(&buffers, &self.scalars).with_workspace(workspace, workspace_bytes);
            let outcome = stream.run(&problem, &Request::default(), &Call { events: Some(events), ..call })?;
            if let Some(event) = outcome.event {
                arg!(ptr_event).set(event.into_raw())?;
            }
        }
        Ok(ids::of(geometry))
    }
}

/// [`guard`](super::guard), for a body that gives an ID.
fn guard_gemm<F: FnOnce() -> Result<c_int>>(body: F) -> miopengemmStatus_t {
    let outcome = boundary::catch(body);
    miopengemmStatus_t { success: outcome.is_ok(), ID: outcome.unwrap_or(-1) }
}

/// Also lets go of the queues that the caller has released, with their scratch memory.
fn free(id: usize) -> Result<()> {
    ids::forget(id);
    streams::release_abandoned();
    Ok(())
}
