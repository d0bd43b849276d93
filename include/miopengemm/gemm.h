// Matrix products for C. AMD's MIOpenGEMM lacks this header. Generated from src/capi/gemm: do not edit.

#ifndef MIOPENGEMM_GEMM_H
#define MIOPENGEMM_GEMM_H

#include <miopen/miopen.h>

// What a GEMM call returns.
typedef struct {
    // If false, a line on stderr says why, and so does `miopenClGetLastError`.
    bool success;
    // The same for calls of the same type, layout, sizes and leading dimensions. It is -1 after a failure.
    int ID;
} miopengemmStatus_t;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Enqueues C = alpha * op(A) * op(B) + beta * C, where op(A) is m x k and op(B) is k x n.
//
// `dataType` is `miopenFloat`, `miopenDouble`, `miopenHalf` or `miopenBFloat16`; the last two are summed in float.
// Offsets, leading dimensions and `w_size` count elements. beta = 0 does not read C, and alpha = 0 or k = 0 reads
// neither A nor B. `w` is optional scratch memory. The work starts after the events in the wait list; a non-null
// `ptr_event` receives an event for its end, which the caller releases. `ID` is -1 or an earlier call's, and has no
// effect on the result.
MIOPEN_EXPORT
miopengemmStatus_t miopengemmXgemm(miopenDataType_t dataType,
                                   bool isColMajor,
                                   bool tA,
                                   bool tB,
                                   size_t m,
                                   size_t n,
                                   size_t k,
                                   double alpha,
                                   cl_mem a,
                                   size_t a_offset,
                                   size_t lda,
                                   cl_mem b,
                                   size_t b_offset,
                                   size_t ldb,
                                   double beta,
                                   cl_mem c,
                                   size_t c_offset,
                                   size_t ldc,
                                   cl_mem w,
                                   size_t w_offset,
                                   size_t w_size,
                                   cl_command_queue *ptr_queue,
                                   cl_uint wait_count,
                                   const cl_event *event_wait_list,
                                   cl_event *ptr_event,
                                   int ID);

// `miopengemmXgemm` with no workspace and no ID.
MIOPEN_EXPORT
miopengemmStatus_t miopengemmGemm0(miopenDataType_t dataType,
                                   bool isColMajor,
                                   bool tA,
                                   bool tB,
                                   size_t m,
                                   size_t n,
                                   size_t k,
                                   double alpha,
                                   cl_mem a,
                                   size_t a_offset,
                                   size_t lda,
                                   cl_mem b,
                                   size_t b_offset,
                                   size_t ldb,
                                   double beta,
                                   cl_mem c,
                                   size_t c_offset,
                                   size_t ldc,
                                   cl_command_queue *ptr_queue,
                                   cl_uint wait_count,
                                   const cl_event *event_wait_list,
                                   cl_event *ptr_event);

// `batch_count` products of one shape, as `miopengemmXgemm` computes them. Each stride is the number of elements
// from one matrix to the next. A stride of 0 shares one A or B among all products; the Cs must not overlap.
MIOPEN_EXPORT
miopengemmStatus_t miopengemmStridedBatched(miopenDataType_t dataType,
                                            bool isColMajor,
                                            bool tA,
                                            bool tB,
                                            size_t m,
                                            size_t n,
                                            size_t k,
                                            double alpha,
                                            cl_mem a,
                                            size_t a_offset,
                                            size_t lda,
                                            size_t a_stride,
                                            cl_mem b,
                                            size_t b_offset,
                                            size_t ldb,
                                            size_t b_stride,
                                            double beta,
                                            cl_mem c,
                                            size_t c_offset,
                                            size_t ldc,
                                            size_t c_stride,
                                            size_t batch_count,
                                            cl_mem w,
                                            size_t w_offset,
                                            size_t w_size,
                                            cl_command_queue *ptr_queue,
                                            cl_uint wait_count,
                                            const cl_event *event_wait_list,
                                            cl_event *ptr_event);

// Forgets an ID, and frees what GEMM calls keep for queues that the caller has released. Any value is allowed.
MIOPEN_EXPORT void miopengemmFree(size_t ID);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MIOPENGEMM_GEMM_H */
