//! The functions of `miopengemm/gemm.hpp`, under the names that the Itanium C++ ABI gives them.

use std::ffi::c_int;

use opencl3::types::{cl_command_queue, cl_event, cl_mem, cl_uint};

use super::{Operand, Product, Schedule, Workspace, guard_gemm, miopengemmStatus_t};
use crate::capi::guard;
use crate::tensor::DataType;

/// Instantiates both templates for the type that is mangled as `$code`. `MIOpenGEMM::GemmStatus` is trivially
/// copyable, so it is returned as the C struct is.
macro_rules! instantiate {
    ($real:ty, $data_type:expr, $code:literal, $xgemm:ident, $gemm0:ident) => {
        versioned!("MIOPENGEMM_1": mangled!(xgemm, $code), mangled!(gemm0, $code));
        instantiate!(
            $xgemm = mangled!(xgemm, $code), $real, $data_type,
            [w: cl_mem, w_offset: usize, w_size: usize,] [_ID: c_int,],
            Workspace { memory: w, offset: w_offset, size: w_size }
        );
        instantiate!($gemm0 = mangled!(gemm0, $code), $real, $data_type, [] [], Workspace::NONE);
    };
    ($name:ident = $symbol:expr, $real:ty, $data_type:expr, [$($middle:tt)*] [$($last:tt)*], $workspace:expr) => {
        #[unsafe(export_name = $symbol)]
        pub unsafe extern "C" fn $name(
            isColMajor: bool, tA: bool, tB: bool, m: usize, n: usize, k: usize, alpha: $real,
            a: cl_mem, a_offset: usize, lda: usize,
            b: cl_mem, b_offset: usize, ldb: usize, beta: $real,
            c: cl_mem, c_offset: usize, ldc: usize,
            $($middle)*
            ptr_queue: *mut cl_command_queue,
            wait_count: cl_uint, event_wait_list: *const cl_event, ptr_event: *mut cl_event,
            $($last)*
        ) -> miopengemmStatus_t {
            let product = Product {
                data_type: $data_type,
                column_major: isColMajor,
                lengths: [m, n, k, 1],
                scalars: [alpha.into(), beta.into()],
                operands: [
                    Operand::new(tA, a, a_offset, lda),
                    Operand::new(tB, b, b_offset, ldb),
                    Operand::new(false, c, c_offset, ldc),
                ],
                workspace: $workspace,
            };
            guard_gemm(|| unsafe { product.run(Schedule { ptr_queue, wait_count, event_wait_list, ptr_event }) })
        }
    };
}

macro_rules! mangled {
    (xgemm, $code:literal) => {
        mangled!("xgemm", $code, "S4_mmPP17_cl_command_queuejPKP9_cl_eventPS9_i")
    };
    (gemm0, $code:literal) => {
        mangled!("gemm0", $code, "PP17_cl_command_queuejPKP9_cl_eventPS9_")
    };
    ($name:literal, $code:literal, $after_ldc:literal) => {
        concat!("_ZN10MIOpenGEMM5", $name, "I", $code, "EENS_10GemmStatusEbbbmmmT_P7_cl_memmmS4_mmS2_S4_mm", $after_ldc)
    };
}

instantiate!(f32, DataType::F32, "f", xgemm_float, gemm0_float);
instantiate!(f64, DataType::F64, "d", xgemm_double, gemm0_double);

versioned!("MIOPENGEMM_1": "_ZN10MIOpenGEMM4freeEm");

#[unsafe(export_name = "_ZN10MIOpenGEMM4freeEm")]
pub extern "C" fn free_id(ID: usize) {
    let _ = guard(|| super::free(ID));
}
