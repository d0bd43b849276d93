// The MIOpen API for OpenCL, as miopen-cl provides it. Generated from src/capi: do not edit.
//
// Every void* that names a tensor or a workspace is the cl_mem itself. Alpha and beta point to host floats; null
// means 1 and 0. Operations are enqueued on the handle's queue and return without waiting for the device.

#ifndef MIOPEN_GUARD_MIOPEN_H_
#define MIOPEN_GUARD_MIOPEN_H_

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifndef CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <CL/cl.h>
#include <miopen/config.h>
#include <miopen/export.h>

// What every call returns. A failure also prints one line on stderr, which `miopenClGetLastError` repeats.
typedef enum {
    miopenStatusSuccess = 0,
    // Never returned.
    miopenStatusNotInitialized = 1,
    // A required part of an argument is missing.
    miopenStatusInvalidValue = 2,
    // An argument is null, out of range, too small or at odds with another. Nothing was changed.
    miopenStatusBadParm = 3,
    // The device or the host is out of memory.
    miopenStatusAllocFailed = 4,
    // A fault in this library.
    miopenStatusInternalError = 5,
    // The arguments are valid, but no kernel takes them on this device.
    miopenStatusNotImplemented = 6,
    // There is no device, or OpenCL reported a failure.
    miopenStatusUnknownError = 7,
    miopenStatusUnsupportedOp = 8,
    // Never returned.
    miopenStatusGpuOperationsSkipped = 9,
    // The bytes were saved in a format that this release does not know.
    miopenStatusVersionMismatch = 10,
} miopenStatus_t;

// The type of a tensor's elements.
typedef enum {
    miopenHalf = 0,
    miopenFloat = 1,
    miopenInt32 = 2,
    miopenInt8 = 3,
    // int8 with each four channels side by side in memory. Lengths and strides are those of plain int8.
    miopenInt8x4 = 4,
    miopenBFloat16 = 5,
    miopenDouble = 6,
} miopenDataType_t;

// The order of a packed tensor's axes in memory, outermost first. `c4` and `c8` are blocks of so many channels.
typedef enum {
    miopenTensorNCHW = 0,
    miopenTensorNHWC = 1,
    miopenTensorCHWN = 2,
    miopenTensorNCHWc4 = 3,
    miopenTensorNCHWc8 = 4,
    miopenTensorCHWNc4 = 5,
    miopenTensorCHWNc8 = 6,
    miopenTensorNCDHW = 7,
    miopenTensorNDHWC = 8,
} miopenTensorLayout_t;

typedef struct miopenHandle miopenHandle;

typedef struct miopenTensorDescriptor miopenTensorDescriptor;

// The first argument of every operation. It names a command queue.
typedef miopenHandle *miopenHandle_t;

// The queue on which a handle's work runs.
typedef cl_command_queue miopenAcceleratorQueue_t;

// Returns a new `cl_mem` of at least `sizeBytes` bytes, or null if it cannot.
typedef void *(*miopenAllocatorFunction)(void *context, size_t sizeBytes);

// Releases a `cl_mem` that the allocator returned.
typedef void (*miopenDeallocatorFunction)(void *context, void *memory);

// The type, lengths and strides of a tensor. Lengths are in N, C, [D,] H, W order whatever the layout.
typedef miopenTensorDescriptor *miopenTensorDescriptor_t;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The name of a status, as a static string.
MIOPEN_EXPORT const char *miopenGetErrorString(miopenStatus_t error);

// Why the latest failed call on this thread failed, GEMM calls included, or "" if none has.
// The text stays valid until this thread's next failure. AMD's MIOpen lacks this function.
MIOPEN_EXPORT const char *miopenClGetLastError(void);

// The version of MIOpen whose API this library provides. Null pointers are skipped.
MIOPEN_EXPORT miopenStatus_t miopenGetVersion(size_t *major, size_t *minor, size_t *patch);

// Creates a handle with a context and an in-order queue of its own, on the strongest GPU or else on a CPU.
// `MIOPEN_CL_DEVICE` chooses another device. Query the queue from `miopenGetStream` for the context.
MIOPEN_EXPORT miopenStatus_t miopenCreate(miopenHandle_t *handle);

// Creates a handle on the caller's queue, which it retains. The queue may be out of order and needs no profiling.
MIOPEN_EXPORT miopenStatus_t miopenCreateWithStream(miopenHandle_t *handle, miopenAcceleratorQueue_t stream);

// Frees a handle and releases its queue, without waiting for the work on it. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroy(miopenHandle_t handle);

// Moves a handle to another queue, which may belong to another context or device. It retains the new queue and
// releases the old.
MIOPEN_EXPORT miopenStatus_t miopenSetStream(miopenHandle_t handle, miopenAcceleratorQueue_t streamId);

// Gives the handle's queue, without retaining it.
MIOPEN_EXPORT miopenStatus_t miopenGetStream(miopenHandle_t handle, miopenAcceleratorQueue_t *streamId);

// Sets how `miopenFindSolutions` obtains the buffers that it is not given. A null callback selects its default.
// The callbacks receive `allocatorContext`, or the handle's `cl_context` if that is null.
MIOPEN_EXPORT
miopenStatus_t miopenSetAllocator(miopenHandle_t handle,
                                  miopenAllocatorFunction allocator,
                                  miopenDeallocatorFunction deallocator,
                                  void *allocatorContext);

// Gives the milliseconds that the kernels of the latest profiled operation took together.
MIOPEN_EXPORT miopenStatus_t miopenGetKernelTime(miopenHandle_t handle, float *time);

// While profiling is on, each operation waits for its kernels and records their time. It starts off.
// On a queue without `CL_QUEUE_PROFILING_ENABLE`, the time is taken on the host.
MIOPEN_EXPORT miopenStatus_t miopenEnableProfiling(miopenHandle_t handle, bool enable);

// Creates a descriptor of type float and rank 0, to be set before use.
MIOPEN_EXPORT miopenStatus_t miopenCreateTensorDescriptor(miopenTensorDescriptor_t *tensorDesc);

// Describes a packed NCHW tensor.
MIOPEN_EXPORT
miopenStatus_t miopenSet4dTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                           miopenDataType_t dataType,
                                           int n,
                                           int c,
                                           int h,
                                           int w);

// Describes a tensor of rank 4 with any positive strides, counted in elements.
MIOPEN_EXPORT
miopenStatus_t miopenSet4dTensorDescriptorEx(miopenTensorDescriptor_t tensorDesc,
                                             miopenDataType_t dataType,
                                             int n,
                                             int c,
                                             int h,
                                             int w,
                                             int nStride,
                                             int cStride,
                                             int hStride,
                                             int wStride);

// Describes a tensor of rank `nbDims`. Strides count elements; null means packed and row-major.
MIOPEN_EXPORT
miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                         miopenDataType_t dataType,
                                         int nbDims,
                                         const int *dimsA,
                                         const int *stridesA);

// Describes a packed tensor in a named layout. `lens` is in N, C, [D,] H, W order for every layout.
// Where channels come in blocks, the getters report C / block, and for CHWNc the order C, H, W, N.
MIOPEN_EXPORT
miopenStatus_t miopenSetNdTensorDescriptorWithLayout(miopenTensorDescriptor_t tensorDesc,
                                                     miopenDataType_t dataType,
                                                     miopenTensorLayout_t tensorLayout,
                                                     const int *lens,
                                                     int num_lens);

// Reads a descriptor of rank 4. No pointer may be null.
MIOPEN_EXPORT
miopenStatus_t miopenGet4dTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                           miopenDataType_t *dataType,
                                           int *n,
                                           int *c,
                                           int *h,
                                           int *w,
                                           int *nStride,
                                           int *cStride,
                                           int *hStride,
                                           int *wStride);

// Gives a descriptor's rank.
MIOPEN_EXPORT miopenStatus_t miopenGetTensorDescriptorSize(miopenTensorDescriptor_t tensorDesc, int *size);

// Reads a descriptor into arrays as long as its rank. Null pointers are skipped.
MIOPEN_EXPORT
miopenStatus_t miopenGetTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                         miopenDataType_t *dataType,
                                         int *dimsA,
                                         int *stridesA);

// Gives the bytes that a buffer needs for this tensor, gaps between its elements included.
MIOPEN_EXPORT miopenStatus_t miopenGetTensorNumBytes(miopenTensorDescriptor_t tensorDesc, size_t *numBytes);

// Frees a descriptor. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyTensorDescriptor(miopenTensorDescriptor_t tensorDesc);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif // MIOPEN_GUARD_MIOPEN_H_
