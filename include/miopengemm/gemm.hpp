// The MIOpenGEMM API, as miopen-cl provides it. miopengemm/gemm.h adds half, bfloat16 and batches.

#ifndef MIOPENGEMM_GEMM_HPP
#define MIOPENGEMM_GEMM_HPP

#include <stddef.h>

#include <miopengemm/platform.hpp>

namespace MIOpenGEMM {

class GemmStatus {
  public:
    // If false, a line on stderr says why. Nothing is thrown.
    bool success;
    // The same for calls of the same type, layout, sizes and leading dimensions. It is -1 after a failure.
    int ID;

    GemmStatus(bool succeeded, int id) : success(succeeded), ID(id) {}
};

// Enqueues C = alpha * op(A) * op(B) + beta * C, where op(A) is m x k and op(B) is k x n. T is float or double.
//
// Offsets, leading dimensions and w_size count elements. beta = 0 does not read C, and alpha = 0 or k = 0 reads
// neither A nor B. w is optional scratch memory. The work starts after the events in the wait list; a non-null
// ptr_event receives an event for its end, which the caller releases. ID is -1 or an earlier call's, and has no
// effect on the result.
template <typename T>
GemmStatus xgemm(bool isColMajor, bool tA, bool tB, size_t m, size_t n, size_t k, T alpha,
                 cl_mem a, size_t a_offset, size_t lda,
                 cl_mem b, size_t b_offset, size_t ldb, T beta,
                 cl_mem c, size_t c_offset, size_t ldc,
                 cl_mem w, size_t w_offset, size_t w_size,
                 cl_command_queue* ptr_queue, cl_uint wait_count, const cl_event* event_wait_list, cl_event* ptr_event,
                 int ID);

// xgemm with no workspace and no ID.
template <typename T>
GemmStatus gemm0(bool isColMajor, bool tA, bool tB, size_t m, size_t n, size_t k, T alpha,
                 cl_mem a, size_t a_offset, size_t lda,
                 cl_mem b, size_t b_offset, size_t ldb, T beta,
                 cl_mem c, size_t c_offset, size_t ldc,
                 cl_command_queue* ptr_queue, cl_uint wait_count, const cl_event* event_wait_list, cl_event* ptr_event);

// Forgets an ID, and frees what GEMM calls keep for queues that the caller has released. Any value is allowed.
void free(size_t ID);

} // namespace MIOpenGEMM

#endif
