//! The functions of `miopengemm/gemm.h`.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use opencl3::types::{cl_command_queue, cl_event, cl_mem, cl_uint};

use super::{Operand, Product, Schedule, Workspace, guard_gemm};
use crate::capi::{guard, miopenDataType_t};

versioned!("MIOPENGEMM_1": "miopengemmXgemm", "miopengemmGemm0", "miopengemmStridedBatched", "miopengemmFree");

/// What a GEMM call returns.
#[repr(C)]
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct miopengemmStatus_t {
    /// If false, a line on stderr says why, and so does `miopenClGetLastError`.
    pub success: bool,
    /// The same for calls of the same type, layout, sizes and leading dimensions. It is -1 after a failure.
    pub ID: c_int,
}

/// Enqueues C = alpha * op(A) * op(B) + beta * C, where op(A) is m x k and op(B) is k x n.
///
/// `dataType` is `miopenFloat`, `miopenDouble`, `miopenHalf` or `miopenBFloat16`; the last two are summed in float.
/// Offsets, leading dimensions and `w_size` count elements. beta = 0 does not read C, and alpha = 0 or k = 0 reads
/// neither A nor B. `w` is optional scratch memory. The work starts after the events in the wait list; a non-null
/// `ptr_event` receives an event for its end, which the caller releases. `ID` is -1 or an earlier call's, and has no
/// effect on the result.
#[unsafe(no_mangle)]
#[allow(unused_variables, reason = "the header names the ID")]
pub unsafe extern "C" fn miopengemmXgemm(
    dataType: MaybeUninit<miopenDataType_t>,
    isColMajor: bool,
    tA: bool,
    tB: bool,
    m: usize,
    n: usize,
    k: usize,
    alpha: f64,
    a: cl_mem,
    a_offset: usize,
    lda: usize,
    b: cl_mem,
    b_offset: usize,
    ldb: usize,
    beta: f64,
    c: cl_mem,
    c_offset: usize,
    ldc: usize,
    w: cl_mem,
    w_offset: usize,
    w_size: usize,
    ptr_queue: *mut cl_command_queue,
    wait_count: cl_uint,
    event_wait_list: *const cl_event,
    ptr_event: *mut cl_event,
    ID: c_int,
) -> miopengemmStatus_t {
    guard_gemm(|| unsafe {
        let product = Product {
            data_type: arg!(dataType).read()?.into(),
            column_major: isColMajor,
            lengths: [m, n, k, 1],
            scalars: [alpha, beta],
            operands: [
                Operand::new(tA, a, a_offset, lda),
                Operand::new(tB, b, b_offset, ldb),
                Operand::new(false, c, c_offset, ldc),
            ],
            workspace: Workspace { memory: w, offset: w_offset, size: w_size },
        };
        product.run(Schedule { ptr_queue, wait_count, event_wait_list, ptr_event })
    })
}

/// `miopengemmXgemm` with no workspace and no ID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopengemmGemm0(
    dataType: MaybeUninit<miopenDataType_t>,
    isColMajor: bool,
    tA: bool,
    tB: bool,
    m: usize,
    n: usize,
    k: usize,
    alpha: f64,
    a: cl_mem,
    a_offset: usize,
    lda: usize,
    b: cl_mem,
    b_offset: usize,
    ldb: usize,
    beta: f64,
    c: cl_mem,
    c_offset: usize,
    ldc: usize,
    ptr_queue: *mut cl_command_queue,
    wait_count: cl_uint,
    event_wait_list: *const cl_event,
    ptr_event: *mut cl_event,
) -> miopengemmStatus_t {
    guard_gemm(|| unsafe {
        let product = Product {
            data_type: arg!(dataType).read()?.into(),
            column_major: isColMajor,
            lengths: [m, n, k, 1],
            scalars: [alpha, beta],
            operands: [
                Operand::new(tA, a, a_offset, lda),
                Operand::new(tB, b, b_offset, ldb),
                Operand::new(false, c, c_offset, ldc),
            ],
            workspace: Workspace::NONE,
        };
        product.run(Schedule { ptr_queue, wait_count, event_wait_list, ptr_event })
    })
}

/// `batch_count` products of one shape, as `miopengemmXgemm` computes them. Each stride is the number of elements
/// from one matrix to the next. A stride of 0 shares one A or B among all products; the Cs must not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn miopengemmStridedBatched(
    dataType: MaybeUninit<miopenDataType_t>,
    isColMajor: bool,
    tA: bool,
    tB: bool,
    m: usize,
    n: usize,
    k: usize,
    alpha: f64,
    a: cl_mem,
    a_offset: usize,
    lda: usize,
    a_stride: usize,
    b: cl_mem,
    b_offset: usize,
    ldb: usize,
    b_stride: usize,
    beta: f64,
    c: cl_mem,
    c_offset: usize,
    ldc: usize,
    c_stride: usize,
    batch_count: usize,
    w: cl_mem,
    w_offset: usize,
    w_size: usize,
    ptr_queue: *mut cl_command_queue,
    wait_count: cl_uint,
    event_wait_list: *const cl_event,
    ptr_event: *mut cl_event,
) -> miopengemmStatus_t {
    guard_gemm(|| unsafe {
        let product = Product {
            data_type: arg!(dataType).read()?.into(),
            column_major: isColMajor,
            lengths: [m, n, k, batch_count],
            scalars: [alpha, beta],
            operands: [
                Operand::new(tA, a, a_offset, lda).every(a_stride),
                Operand::new(tB, b, b_offset, ldb).every(b_stride),
                Operand::new(false, c, c_offset, ldc).every(c_stride),
            ],
            workspace: Workspace { memory: w, offset: w_offset, size: w_size },
        };
        product.run(Schedule { ptr_queue, wait_count, event_wait_list, ptr_event })
    })
}

/// Forgets an ID, and frees what GEMM calls keep for queues that the caller has released. Any value is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn miopengemmFree(ID: usize) {
    let _ = guard(|| super::free(ID));
}
