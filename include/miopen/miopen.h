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

// Defined at the end of this file.
typedef struct miopenConvAlgoPerf_t miopenConvAlgoPerf_t;
typedef struct miopenTensorArgument_t miopenTensorArgument_t;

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

typedef enum {
    // Cross-correlation. The filter is K x C / groups x taps.
    miopenConvolution = 0,
    // The adjoint of a convolution. The filter is C x K / groups x taps, where x has C channels and y has K.
    miopenTranspose = 1,
    // Read back as `miopenConvolution`: only the group count makes groups.
    miopenGroupConv = 2,
    // Read back as `miopenConvolution`.
    miopenDepthwise = 3,
} miopenConvolutionMode_t;

// Attributes are stored and read back. Neither changes what runs.
typedef enum {
    // -1 (the default), 0 or 1.
    MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL = 0,
    // 0 (the default) or 1. Every plan is deterministic.
    MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC = 1,
} miopenConvolutionAttrib_t;

// Any of these runs the fastest plan. Find reports implicit GEMM as GEMM, because some callers reject the value 5.
typedef enum {
    miopenConvolutionFwdAlgoGEMM = 0,
    miopenConvolutionFwdAlgoDirect = 1,
    miopenConvolutionFwdAlgoFFT = 2,
    miopenConvolutionFwdAlgoWinograd = 3,
    miopenConvolutionFwdAlgoImplicitGEMM = 5,
} miopenConvFwdAlgorithm_t;

// How a solution works, in any direction.
typedef enum {
    miopenConvolutionAlgoGEMM = 0,
    miopenConvolutionAlgoDirect = 1,
    miopenConvolutionAlgoFFT = 2,
    miopenConvolutionAlgoWinograd = 3,
    miopenConvolutionAlgoImplicitGEMM = 5,
} miopenConvAlgorithm_t;

// Any of these runs the fastest plan.
typedef enum {
    miopenConvolutionBwdDataAlgoGEMM = 0,
    miopenConvolutionBwdDataAlgoDirect = 1,
    miopenConvolutionBwdDataAlgoFFT = 2,
    miopenConvolutionBwdDataAlgoWinograd = 3,
    miopenTransposeBwdDataAlgoGEMM = 4,
    miopenConvolutionBwdDataAlgoImplicitGEMM = 5,
} miopenConvBwdDataAlgorithm_t;

// Any of these runs the fastest plan.
typedef enum {
    miopenConvolutionBwdWeightsAlgoGEMM = 0,
    miopenConvolutionBwdWeightsAlgoDirect = 1,
    miopenConvolutionBwdWeightsAlgoWinograd = 3,
    miopenConvolutionBwdWeightsAlgoImplicitGEMM = 5,
} miopenConvBwdWeightsAlgorithm_t;

// Which tensor a problem computes: Y, X or W, in this order.
typedef enum {
    miopenProblemDirectionForward = 0,
    miopenProblemDirectionBackward = 1,
    miopenProblemDirectionBackwardWeights = 2,
} miopenProblemDirection_t;

// Names a tensor by its place in the forward convolution, whatever the problem's direction.
typedef enum {
    miopenTensorArgumentIdInvalid = 0,
    miopenTensorConvolutionX = 1,
    miopenTensorConvolutionW = 2,
    miopenTensorConvolutionY = 3,
} miopenTensorArgumentId_t;

// The order in which the fastest solutions are returned. Least comes first.
typedef enum {
    miopenFindResultsOrderByTime = 0,
    miopenFindResultsOrderByWorkspaceSize = 1,
} miopenFindResultsOrder_t;

// What a window gives.
typedef enum {
    // Its first maximum in d, h, w order. NaN loses to any number, and padding takes no part.
    miopenPoolingMax = 0,
    // The mean of its cells inside the image.
    miopenPoolingAverage = 1,
    // The sum of those cells, over the volume of the whole window.
    miopenPoolingAverageInclusive = 2,
} miopenPoolingMode_t;

// The type in which the workspace holds the place of each maximum.
typedef enum {
    miopenIndexUint8 = 0,
    miopenIndexUint16 = 1,
    miopenIndexUint32 = 2,
    miopenIndexUint64 = 3,
} miopenIndexType_t;

// What an index counts, in d, h, w order. The index type must be able to hold the number of those cells.
typedef enum {
    // The cells of the window, padding included.
    miopenPoolingWorkspaceIndexMask = 0,
    // The cells of one channel of x.
    miopenPoolingWorkspaceIndexImage = 1,
} miopenPoolingWorkspaceIndexMode_t;

// How `miopenOpTensor` combines two elements. Min and Max prefer any number to NaN.
typedef enum {
    miopenTensorOpAdd = 0,
    miopenTensorOpMul = 1,
    miopenTensorOpMin = 2,
    miopenTensorOpMax = 3,
} miopenTensorOp_t;

// An activation function. a, b and g are the descriptor's activAlpha, activBeta and activGamma.
typedef enum {
    // x
    miopenActivationPASTHRU = 0,
    // 1 / (1 + exp(-x))
    miopenActivationLOGISTIC = 1,
    // b * tanh(a * x)
    miopenActivationTANH = 2,
    // max(0, x). NaN stays NaN.
    miopenActivationRELU = 3,
    // log(1 + exp(x))
    miopenActivationSOFTRELU = 4,
    // abs(x)
    miopenActivationABS = 5,
    // (a + b * x)^g, or 0 where the base is at most 1e-6 (1e-4 for half).
    miopenActivationPOWER = 6,
    // min(a, max(0, x)). NaN becomes 0.
    miopenActivationCLIPPEDRELU = 7,
    // x if x > 0, else a * x
    miopenActivationLEAKYRELU = 8,
    // x if x > 0, else a * (exp(x) - 1)
    miopenActivationELU = 9,
} miopenActivationMode_t;

// Which elements share a scale, a bias and statistics: those at one position of one channel, or all of a channel.
typedef enum {
    miopenBNPerActivation = 0,
    miopenBNSpatial = 1,
} miopenBatchNormMode_t;

// Softmax or its logarithm. FAST is the same as ACCURATE here: none of them overflows.
typedef enum {
    MIOPEN_SOFTMAX_FAST = 0,
    MIOPEN_SOFTMAX_ACCURATE = 1,
    MIOPEN_SOFTMAX_LOG = 2,
} miopenSoftmaxAlgorithm_t;

// What sums to 1: each whole image, or the channels at each position.
typedef enum {
    MIOPEN_SOFTMAX_MODE_INSTANCE = 0,
    MIOPEN_SOFTMAX_MODE_CHANNEL = 1,
} miopenSoftmaxMode_t;

// The window: lrnN by lrnN cells of one channel, or lrnN channels at one position.
typedef enum {
    miopenLRNWithinChannel = 0,
    miopenLRNCrossChannel = 1,
} miopenLRNMode_t;

// Vertical means that each operator feeds the next. Horizontal is not implemented.
typedef enum {
    miopenVerticalFusion = 0,
    miopenHorizontalFusion = 1,
} miopenFusionDirection_t;

// No function takes it.
typedef enum {
    miopenPaddingDefault = 0,
    miopenPaddingSame = 1,
    miopenPaddingValid = 2,
} miopenPaddingMode_t;

// The first argument of every operation. It names a command queue.
typedef struct miopenHandle *miopenHandle_t;

// The queue on which a handle's work runs.
typedef cl_command_queue miopenAcceleratorQueue_t;

// Returns a new `cl_mem` of at least `sizeBytes` bytes, or null if it cannot.
typedef void *(*miopenAllocatorFunction)(void *context, size_t sizeBytes);

// Releases a `cl_mem` that the allocator returned.
typedef void (*miopenDeallocatorFunction)(void *context, void *memory);

// The type, lengths and strides of a tensor. Lengths are in N, C, [D,] H, W order whatever the layout.
typedef struct miopenTensorDescriptor *miopenTensorDescriptor_t;

// The padding, strides, dilations and groups of a convolution in 2-D or 3-D.
typedef struct miopenConvolutionDescriptor *miopenConvolutionDescriptor_t;

// One way to run a convolution in Immediate mode.
typedef struct {
    // In milliseconds. An estimate, unless Find has measured this solution.
    float time;
    // The bytes of workspace that the Immediate call must be given.
    size_t workspace_size;
    // Never 0, and the same in later releases.
    uint64_t solution_id;
    miopenConvAlgorithm_t algorithm;
} miopenConvSolution_t;

// An operation and its tensors' descriptors, for `miopenFindSolutions`.
typedef struct miopenProblem *miopenProblem_t;

// How `miopenFindSolutions` searches.
typedef struct miopenFindOptions *miopenFindOptions_t;

// A problem with one way to run it. It belongs to no handle.
typedef struct miopenSolution *miopenSolution_t;

// The mode, window and indices of a pooling.
typedef struct miopenPoolingDescriptor *miopenPoolingDescriptor_t;

// An activation function with its three parameters.
typedef struct miopenActivationDescriptor *miopenActivationDescriptor_t;

// The window and constants of a local response normalisation.
typedef struct miopenLRNDescriptor *miopenLRNDescriptor_t;

// A sequence of operators over an input tensor. It owns its operators.
typedef struct miopenFusionPlanDescriptor *miopenFusionPlanDescriptor_t;

// One operator of a fusion plan. It lives as long as the plan.
typedef struct miopenFusionOpDescriptor *miopenFusionOpDescriptor_t;

// The arguments of a plan's operators. They may be set before or after compiling, and changed between runs.
typedef struct miopenOperatorArgs *miopenOperatorArgs_t;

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

// Creates a 2-D descriptor with no padding, and strides and dilations of 1.
MIOPEN_EXPORT miopenStatus_t miopenCreateConvolutionDescriptor(miopenConvolutionDescriptor_t *convDesc);

// Describes a 2-D convolution. It resets the group count, the output padding and the attributes.
MIOPEN_EXPORT
miopenStatus_t miopenInitConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc,
                                               miopenConvolutionMode_t c_mode,
                                               int pad_h,
                                               int pad_w,
                                               int stride_h,
                                               int stride_w,
                                               int dilation_h,
                                               int dilation_w);

// Describes a convolution of 2 or 3 spatial axes, listed as [D,] H, W. It resets what the 2-D call resets.
MIOPEN_EXPORT
miopenStatus_t miopenInitConvolutionNdDescriptor(miopenConvolutionDescriptor_t convDesc,
                                                 int spatialDim,
                                                 const int *padA,
                                                 const int *strideA,
                                                 const int *dilationA,
                                                 miopenConvolutionMode_t c_mode);

// Gives the number of spatial axes.
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionSpatialDim(miopenConvolutionDescriptor_t convDesc, int *spatialDim);

// Reads a 2-D descriptor. No pointer may be null.
MIOPEN_EXPORT
miopenStatus_t miopenGetConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc,
                                              miopenConvolutionMode_t *c_mode,
                                              int *pad_h,
                                              int *pad_w,
                                              int *stride_h,
                                              int *stride_w,
                                              int *dilation_h,
                                              int *dilation_w);

// Reads the first `requestedSpatialDim` axes of a descriptor. `spatialDim` and `c_mode` may be null.
MIOPEN_EXPORT
miopenStatus_t miopenGetConvolutionNdDescriptor(miopenConvolutionDescriptor_t convDesc,
                                                int requestedSpatialDim,
                                                int *spatialDim,
                                                int *padA,
                                                int *strideA,
                                                int *dilationA,
                                                miopenConvolutionMode_t *c_mode);

// Splits the channels into groups that do not mix. Call it after initialising the descriptor.
MIOPEN_EXPORT miopenStatus_t miopenSetConvolutionGroupCount(miopenConvolutionDescriptor_t convDesc, int groupCount);

// Lengthens the output of a transposed 2-D convolution at its far ends, by less than the stride.
MIOPEN_EXPORT
miopenStatus_t miopenSetTransposeConvOutputPadding(miopenConvolutionDescriptor_t convDesc,
                                                   int adj_h,
                                                   int adj_w);

// Sets the output padding of each of the descriptor's `spatialDim` axes.
MIOPEN_EXPORT
miopenStatus_t miopenSetTransposeConvNdOutputPadding(miopenConvolutionDescriptor_t convDesc,
                                                     int spatialDim,
                                                     const int *adjA);

// Sets an attribute to one of the values that it takes.
MIOPEN_EXPORT
miopenStatus_t miopenSetConvolutionAttribute(miopenConvolutionDescriptor_t convDesc,
                                             miopenConvolutionAttrib_t attr,
                                             int value);

// Reads an attribute.
MIOPEN_EXPORT
miopenStatus_t miopenGetConvolutionAttribute(miopenConvolutionDescriptor_t convDesc,
                                             miopenConvolutionAttrib_t attr,
                                             int *value);

// Gives the lengths of a 2-D convolution's y. Along each axis, with a window of `dilation * (taps - 1) + 1`, it is
// `(x + 2 * pad - window) / stride + 1`; if transposed, `stride * (x - 1) + window - 2 * pad + adj`; and at least 1.
MIOPEN_EXPORT
miopenStatus_t miopenGetConvolutionForwardOutputDim(miopenConvolutionDescriptor_t convDesc,
                                                    miopenTensorDescriptor_t inputTensorDesc,
                                                    miopenTensorDescriptor_t filterDesc,
                                                    int *n,
                                                    int *c,
                                                    int *h,
                                                    int *w);

// Gives the rank and the lengths of y, in 2-D or 3-D.
MIOPEN_EXPORT
miopenStatus_t miopenGetConvolutionNdForwardOutputDim(miopenConvolutionDescriptor_t convDesc,
                                                      miopenTensorDescriptor_t inputTensorDesc,
                                                      miopenTensorDescriptor_t filterDesc,
                                                      int *nDim,
                                                      int *outputTensorDimA);

// Frees a descriptor. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc);

// Gives a workspace size that is enough for the plans that Find is likely to choose. A smaller one, or none, also
// works: the library then uses up to 256 MiB of its own for each queue.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionForwardGetWorkSpaceSize(miopenHandle_t handle,
                                                        miopenTensorDescriptor_t wDesc,
                                                        miopenTensorDescriptor_t xDesc,
                                                        miopenConvolutionDescriptor_t convDesc,
                                                        miopenTensorDescriptor_t yDesc,
                                                        size_t *workSpaceSize);

// Measures a few likely plans, and makes later calls on this device run the fastest. It is optional, and may
// overwrite y and the workspace. It lists each algorithm's best plan, fastest first; no `memory` is above
// `workSpaceSize`. `exhaustiveSearch` measures every plausible plan and stores the result for later processes.
MIOPEN_EXPORT
miopenStatus_t miopenFindConvolutionForwardAlgorithm(miopenHandle_t handle,
                                                     miopenTensorDescriptor_t xDesc,
                                                     const void *x,
                                                     miopenTensorDescriptor_t wDesc,
                                                     const void *w,
                                                     miopenConvolutionDescriptor_t convDesc,
                                                     miopenTensorDescriptor_t yDesc,
                                                     void *y,
                                                     int requestAlgoCount,
                                                     int *returnedAlgoCount,
                                                     miopenConvAlgoPerf_t *perfResults,
                                                     void *workSpace,
                                                     size_t workSpaceSize,
                                                     bool exhaustiveSearch);

// Enqueues y = alpha * convolution(x, w) + beta * y. The tensors may have any strides. They are all float, half or
// bfloat16; or x and w are int8, and y is int8, int32 or float.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionForward(miopenHandle_t handle,
                                        const void *alpha,
                                        miopenTensorDescriptor_t xDesc,
                                        const void *x,
                                        miopenTensorDescriptor_t wDesc,
                                        const void *w,
                                        miopenConvolutionDescriptor_t convDesc,
                                        miopenConvFwdAlgorithm_t algo,
                                        const void *beta,
                                        miopenTensorDescriptor_t yDesc,
                                        void *y,
                                        void *workSpace,
                                        size_t workSpaceSize);

// Gives the number of solutions that take this convolution.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionForwardGetSolutionCount(miopenHandle_t handle,
                                                        miopenTensorDescriptor_t wDesc,
                                                        miopenTensorDescriptor_t xDesc,
                                                        miopenConvolutionDescriptor_t convDesc,
                                                        miopenTensorDescriptor_t yDesc,
                                                        size_t *solutionCount);

// Lists up to `maxSolutionCount` solutions, fastest first, without running any.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionForwardGetSolution(miopenHandle_t handle,
                                                   miopenTensorDescriptor_t wDesc,
                                                   miopenTensorDescriptor_t xDesc,
                                                   miopenConvolutionDescriptor_t convDesc,
                                                   miopenTensorDescriptor_t yDesc,
                                                   size_t maxSolutionCount,
                                                   size_t *solutionCount,
                                                   miopenConvSolution_t *solutions);

// Gives the bytes of workspace that the Immediate call must be given for this solution.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionForwardGetSolutionWorkspaceSize(miopenHandle_t handle,
                                                                miopenTensorDescriptor_t wDesc,
                                                                miopenTensorDescriptor_t xDesc,
                                                                miopenConvolutionDescriptor_t convDesc,
                                                                miopenTensorDescriptor_t yDesc,
                                                                uint64_t solution_id,
                                                                size_t *workSpaceSize);

// Compiles a solution's kernels, which its first Immediate call would otherwise do.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionForwardCompileSolution(miopenHandle_t handle,
                                                       miopenTensorDescriptor_t wDesc,
                                                       miopenTensorDescriptor_t xDesc,
                                                       miopenConvolutionDescriptor_t convDesc,
                                                       miopenTensorDescriptor_t yDesc,
                                                       uint64_t solution_id);

// Enqueues one solution, which overwrites y. Note that w comes before x.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionForwardImmediate(miopenHandle_t handle,
                                                 miopenTensorDescriptor_t wDesc,
                                                 const void *w,
                                                 miopenTensorDescriptor_t xDesc,
                                                 const void *x,
                                                 miopenConvolutionDescriptor_t convDesc,
                                                 miopenTensorDescriptor_t yDesc,
                                                 void *y,
                                                 void *workSpace,
                                                 size_t workSpaceSize,
                                                 uint64_t solution_id);

// As `miopenConvolutionForwardGetWorkSpaceSize`, for dx.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardDataGetWorkSpaceSize(miopenHandle_t handle,
                                                             miopenTensorDescriptor_t dyDesc,
                                                             miopenTensorDescriptor_t wDesc,
                                                             miopenConvolutionDescriptor_t convDesc,
                                                             miopenTensorDescriptor_t dxDesc,
                                                             size_t *workSpaceSize);

// As `miopenFindConvolutionForwardAlgorithm`, for dx.
MIOPEN_EXPORT
miopenStatus_t miopenFindConvolutionBackwardDataAlgorithm(miopenHandle_t handle,
                                                          miopenTensorDescriptor_t dyDesc,
                                                          const void *dy,
                                                          miopenTensorDescriptor_t wDesc,
                                                          const void *w,
                                                          miopenConvolutionDescriptor_t convDesc,
                                                          miopenTensorDescriptor_t dxDesc,
                                                          void *dx,
                                                          int requestAlgoCount,
                                                          int *returnedAlgoCount,
                                                          miopenConvAlgoPerf_t *perfResults,
                                                          void *workSpace,
                                                          size_t workSpaceSize,
                                                          bool exhaustiveSearch);

// Enqueues dx = alpha * gradient + beta * dx, where dy is the gradient at the output of the forward convolution.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardData(miopenHandle_t handle,
                                             const void *alpha,
                                             miopenTensorDescriptor_t dyDesc,
                                             const void *dy,
                                             miopenTensorDescriptor_t wDesc,
                                             const void *w,
                                             miopenConvolutionDescriptor_t convDesc,
                                             miopenConvBwdDataAlgorithm_t algo,
                                             const void *beta,
                                             miopenTensorDescriptor_t dxDesc,
                                             void *dx,
                                             void *workSpace,
                                             size_t workSpaceSize);

// As `miopenConvolutionForwardGetSolutionCount`, for dx.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardDataGetSolutionCount(miopenHandle_t handle,
                                                             miopenTensorDescriptor_t dyDesc,
                                                             miopenTensorDescriptor_t wDesc,
                                                             miopenConvolutionDescriptor_t convDesc,
                                                             miopenTensorDescriptor_t dxDesc,
                                                             size_t *solutionCount);

// As `miopenConvolutionForwardGetSolution`, for dx.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardDataGetSolution(miopenHandle_t handle,
                                                        miopenTensorDescriptor_t dyDesc,
                                                        miopenTensorDescriptor_t wDesc,
                                                        miopenConvolutionDescriptor_t convDesc,
                                                        miopenTensorDescriptor_t dxDesc,
                                                        size_t maxSolutionCount,
                                                        size_t *solutionCount,
                                                        miopenConvSolution_t *solutions);

// As `miopenConvolutionForwardGetSolutionWorkspaceSize`, for dx.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardDataGetSolutionWorkspaceSize(miopenHandle_t handle,
                                                                     miopenTensorDescriptor_t dyDesc,
                                                                     miopenTensorDescriptor_t wDesc,
                                                                     miopenConvolutionDescriptor_t convDesc,
                                                                     miopenTensorDescriptor_t dxDesc,
                                                                     uint64_t solution_id,
                                                                     size_t *workSpaceSize);

// As `miopenConvolutionForwardCompileSolution`, for dx.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardDataCompileSolution(miopenHandle_t handle,
                                                            miopenTensorDescriptor_t dyDesc,
                                                            miopenTensorDescriptor_t wDesc,
                                                            miopenConvolutionDescriptor_t convDesc,
                                                            miopenTensorDescriptor_t dxDesc,
                                                            uint64_t solution_id);

// Enqueues one solution, which overwrites dx.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardDataImmediate(miopenHandle_t handle,
                                                      miopenTensorDescriptor_t dyDesc,
                                                      const void *dy,
                                                      miopenTensorDescriptor_t wDesc,
                                                      const void *w,
                                                      miopenConvolutionDescriptor_t convDesc,
                                                      miopenTensorDescriptor_t dxDesc,
                                                      void *dx,
                                                      void *workSpace,
                                                      size_t workSpaceSize,
                                                      uint64_t solution_id);

// As `miopenConvolutionForwardGetWorkSpaceSize`, for dw.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardWeightsGetWorkSpaceSize(miopenHandle_t handle,
                                                                miopenTensorDescriptor_t dyDesc,
                                                                miopenTensorDescriptor_t xDesc,
                                                                miopenConvolutionDescriptor_t convDesc,
                                                                miopenTensorDescriptor_t dwDesc,
                                                                size_t *workSpaceSize);

// As `miopenFindConvolutionForwardAlgorithm`, for dw.
MIOPEN_EXPORT
miopenStatus_t miopenFindConvolutionBackwardWeightsAlgorithm(miopenHandle_t handle,
                                                             miopenTensorDescriptor_t dyDesc,
                                                             const void *dy,
                                                             miopenTensorDescriptor_t xDesc,
                                                             const void *x,
                                                             miopenConvolutionDescriptor_t convDesc,
                                                             miopenTensorDescriptor_t dwDesc,
                                                             void *dw,
                                                             int requestAlgoCount,
                                                             int *returnedAlgoCount,
                                                             miopenConvAlgoPerf_t *perfResults,
                                                             void *workSpace,
                                                             size_t workSpaceSize,
                                                             bool exhaustiveSearch);

// Enqueues dw = alpha * gradient + beta * dw, where dy is the gradient at the output of the forward convolution.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardWeights(miopenHandle_t handle,
                                                const void *alpha,
                                                miopenTensorDescriptor_t dyDesc,
                                                const void *dy,
                                                miopenTensorDescriptor_t xDesc,
                                                const void *x,
                                                miopenConvolutionDescriptor_t convDesc,
                                                miopenConvBwdWeightsAlgorithm_t algo,
                                                const void *beta,
                                                miopenTensorDescriptor_t dwDesc,
                                                void *dw,
                                                void *workSpace,
                                                size_t workSpaceSize);

// As `miopenConvolutionForwardGetSolutionCount`, for dw.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionCount(miopenHandle_t handle,
                                                                miopenTensorDescriptor_t dyDesc,
                                                                miopenTensorDescriptor_t xDesc,
                                                                miopenConvolutionDescriptor_t convDesc,
                                                                miopenTensorDescriptor_t dwDesc,
                                                                size_t *solutionCount);

// As `miopenConvolutionForwardGetSolution`, for dw.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardWeightsGetSolution(miopenHandle_t handle,
                                                           miopenTensorDescriptor_t dyDesc,
                                                           miopenTensorDescriptor_t xDesc,
                                                           miopenConvolutionDescriptor_t convDesc,
                                                           miopenTensorDescriptor_t dwDesc,
                                                           size_t maxSolutionCount,
                                                           size_t *solutionCount,
                                                           miopenConvSolution_t *solutions);

// As `miopenConvolutionForwardGetSolutionWorkspaceSize`, for dw.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(miopenHandle_t handle,
                                                                        miopenTensorDescriptor_t dyDesc,
                                                                        miopenTensorDescriptor_t xDesc,
                                                                        miopenConvolutionDescriptor_t convDesc,
                                                                        miopenTensorDescriptor_t dwDesc,
                                                                        uint64_t solution_id,
                                                                        size_t *workSpaceSize);

// As `miopenConvolutionForwardCompileSolution`, for dw.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardWeightsCompileSolution(miopenHandle_t handle,
                                                               miopenTensorDescriptor_t dyDesc,
                                                               miopenTensorDescriptor_t xDesc,
                                                               miopenConvolutionDescriptor_t convDesc,
                                                               miopenTensorDescriptor_t dwDesc,
                                                               uint64_t solution_id);

// Enqueues one solution, which overwrites dw.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardWeightsImmediate(miopenHandle_t handle,
                                                         miopenTensorDescriptor_t dyDesc,
                                                         const void *dy,
                                                         miopenTensorDescriptor_t xDesc,
                                                         const void *x,
                                                         miopenConvolutionDescriptor_t convDesc,
                                                         miopenTensorDescriptor_t dwDesc,
                                                         void *dw,
                                                         void *workSpace,
                                                         size_t workSpaceSize,
                                                         uint64_t solution_id);

// Creates a problem from a copy of a convolution descriptor. It then needs the descriptors of X, W and Y.
MIOPEN_EXPORT
miopenStatus_t miopenCreateConvProblem(miopenProblem_t *problem,
                                       miopenConvolutionDescriptor_t operatorDesc,
                                       miopenProblemDirection_t direction);

// Gives a problem a copy of one tensor's descriptor, in place of any earlier one.
MIOPEN_EXPORT
miopenStatus_t miopenSetProblemTensorDescriptor(miopenProblem_t problem,
                                                miopenTensorArgumentId_t id,
                                                miopenTensorDescriptor_t descriptor);

// Frees a problem. Its solutions stay valid. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyProblem(miopenProblem_t problem);

// Creates options that ask for no tuning, order by time and set no limit on the workspace.
MIOPEN_EXPORT miopenStatus_t miopenCreateFindOptions(miopenFindOptions_t *options);

// Anything but 0 measures every plausible plan, and stores the result for later processes.
MIOPEN_EXPORT miopenStatus_t miopenSetFindOptionTuning(miopenFindOptions_t options, int value);

// Sets the order of the results. The fastest solutions are picked first, and then put in this order.
MIOPEN_EXPORT
miopenStatus_t miopenSetFindOptionResultsOrder(miopenFindOptions_t options,
                                               miopenFindResultsOrder_t value);

// No solution will ask for more than `value` bytes of workspace.
MIOPEN_EXPORT miopenStatus_t miopenSetFindOptionWorkspaceLimit(miopenFindOptions_t options, size_t value);

// Lends the search a workspace, whose size replaces the limit.
MIOPEN_EXPORT
miopenStatus_t miopenSetFindOptionPreallocatedWorkspace(miopenFindOptions_t options,
                                                        void *buffer,
                                                        size_t size);

// Lends the search a tensor, which it may overwrite if it is the output. Null takes the loan back.
MIOPEN_EXPORT
miopenStatus_t miopenSetFindOptionPreallocatedTensor(miopenFindOptions_t options,
                                                     miopenTensorArgumentId_t id,
                                                     void *buffer);

// Frees options. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyFindOptions(miopenFindOptions_t options);

// Measures a few likely plans, and gives up to `maxSolutions` solutions, which the caller destroys. Buffers that
// the options do not lend come from the handle's allocator. `options` and `numSolutions` may be null.
MIOPEN_EXPORT
miopenStatus_t miopenFindSolutions(miopenHandle_t handle,
                                   miopenProblem_t problem,
                                   miopenFindOptions_t options,
                                   miopenSolution_t *solutions,
                                   size_t *numSolutions,
                                   size_t maxSolutions);

// Enqueues a solution, which overwrites its output. `tensors` holds X, W and Y in any order. On a device where the
// solution's plan does not apply, the best plan that does runs instead.
MIOPEN_EXPORT
miopenStatus_t miopenRunSolution(miopenHandle_t handle,
                                 miopenSolution_t solution,
                                 size_t nInputs,
                                 const miopenTensorArgument_t *tensors,
                                 void *workspace,
                                 size_t workspaceSize);

// Gives the bytes of workspace that `miopenRunSolution` must be given.
MIOPEN_EXPORT miopenStatus_t miopenGetSolutionWorkspaceSize(miopenSolution_t solution, size_t *workspaceSize);

// Gives the milliseconds that a solution took when it was found.
MIOPEN_EXPORT miopenStatus_t miopenGetSolutionTime(miopenSolution_t solution, float *time);

// Gives the id of a solution's solver, which is also its `solution_id` in Immediate mode.
MIOPEN_EXPORT miopenStatus_t miopenGetSolutionSolverId(miopenSolution_t solution, uint64_t *solverId);

// Gives the algorithm of a convolution solver.
MIOPEN_EXPORT miopenStatus_t miopenGetSolverIdConvAlgorithm(uint64_t solverId, miopenConvAlgorithm_t *result);

// Gives the number of bytes that `miopenSaveSolution` writes.
MIOPEN_EXPORT miopenStatus_t miopenGetSolutionSize(miopenSolution_t solution, size_t *size);

// Writes a solution as bytes that this release and every later one can load.
MIOPEN_EXPORT miopenStatus_t miopenSaveSolution(miopenSolution_t solution, char *data);

// Creates a solution from saved bytes. Bytes that this library did not save give `miopenStatusInvalidValue`, those
// of a later format `miopenStatusVersionMismatch`, and damaged ones `miopenStatusUnknownError`.
MIOPEN_EXPORT miopenStatus_t miopenLoadSolution(miopenSolution_t *solution, const char *data, size_t size);

// Frees a solution. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroySolution(miopenSolution_t solution);

// Creates a descriptor, to be set before use.
MIOPEN_EXPORT miopenStatus_t miopenCreatePoolingDescriptor(miopenPoolingDescriptor_t *poolDesc);

// Describes a 2-D pooling. It resets the indices to uint8 in Mask mode.
MIOPEN_EXPORT
miopenStatus_t miopenSet2dPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                            miopenPoolingMode_t mode,
                                            int windowHeight,
                                            int windowWidth,
                                            int pad_h,
                                            int pad_w,
                                            int stride_h,
                                            int stride_w);

// Reads a 2-D descriptor. No pointer may be null.
MIOPEN_EXPORT
miopenStatus_t miopenGet2dPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                            miopenPoolingMode_t *mode,
                                            int *windowHeight,
                                            int *windowWidth,
                                            int *pad_h,
                                            int *pad_w,
                                            int *stride_h,
                                            int *stride_w);

// Describes a pooling of 2 or 3 spatial axes. It resets the indices to uint8, in Mask mode for 2 and Image mode for 3.
MIOPEN_EXPORT
miopenStatus_t miopenSetNdPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                            miopenPoolingMode_t mode,
                                            int nbDims,
                                            const int *windowDimA,
                                            const int *padA,
                                            const int *stridesA);

// Reads a descriptor, skipping null pointers. Each array receives at most `nbDimsRequested` values.
MIOPEN_EXPORT
miopenStatus_t miopenGetNdPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                            int nbDimsRequested,
                                            miopenPoolingMode_t *mode,
                                            int *nbDims,
                                            int *windowDimA,
                                            int *padA,
                                            int *stridesA);

// Sets the type of the indices. Call it after setting the window, which resets the type.
MIOPEN_EXPORT
miopenStatus_t miopenSetPoolingIndexType(miopenPoolingDescriptor_t poolDesc,
                                         miopenIndexType_t index_type);

// Gives the type of the indices.
MIOPEN_EXPORT
miopenStatus_t miopenGetPoolingIndexType(miopenPoolingDescriptor_t poolDesc,
                                         miopenIndexType_t *index_type);

// Sets what the indices count. Call it after setting the window, which resets the mode.
MIOPEN_EXPORT
miopenStatus_t miopenSetPoolingWorkSpaceIndexMode(miopenPoolingDescriptor_t poolDesc,
                                                  miopenPoolingWorkspaceIndexMode_t workspace_index);

// Gives what the indices count.
MIOPEN_EXPORT
miopenStatus_t miopenGetPoolingWorkSpaceIndexMode(miopenPoolingDescriptor_t poolDesc,
                                                  miopenPoolingWorkspaceIndexMode_t *workspace_index);

// Gives the usual lengths of y for a 2-D pooling: (in + 2 * pad - window) / stride + 1, rounded down, and at least 1.
MIOPEN_EXPORT
miopenStatus_t miopenGetPoolingForwardOutputDim(miopenPoolingDescriptor_t poolDesc,
                                                miopenTensorDescriptor_t tensorDesc,
                                                int *n,
                                                int *c,
                                                int *h,
                                                int *w);

// Gives the usual lengths of y. `dims` is the rank of x.
MIOPEN_EXPORT
miopenStatus_t miopenGetPoolingNdForwardOutputDim(miopenPoolingDescriptor_t poolDesc,
                                                  miopenTensorDescriptor_t tensorDesc,
                                                  int dims,
                                                  int *tensorDimArr);

// Gives the bytes of uint8 indices. Wider ones need `miopenPoolingGetWorkSpaceSizeV2`.
MIOPEN_EXPORT miopenStatus_t miopenPoolingGetWorkSpaceSize(miopenTensorDescriptor_t yDesc, size_t *workSpaceSize);

// Gives the bytes in which the forward pass keeps one index for each element of y. Averages need none.
MIOPEN_EXPORT
miopenStatus_t miopenPoolingGetWorkSpaceSizeV2(miopenPoolingDescriptor_t poolDesc,
                                               miopenTensorDescriptor_t yDesc,
                                               size_t *workSpaceSize);

// y = alpha * pool(x) + beta * y. The lengths of y are taken as given, so a longer y gives ceil mode.
// Only a maximum with `do_backward` uses the workspace: it stores the indices there, packed in the order of y's axes.
// The workspace's real size is checked, and `workSpaceSize` is not read.
MIOPEN_EXPORT
miopenStatus_t miopenPoolingForward(miopenHandle_t handle,
                                    miopenPoolingDescriptor_t poolDesc,
                                    const void *alpha,
                                    miopenTensorDescriptor_t xDesc,
                                    const void *x,
                                    const void *beta,
                                    miopenTensorDescriptor_t yDesc,
                                    void *y,
                                    bool do_backward,
                                    void *workSpace,
                                    size_t workSpaceSize);

// dx = alpha * (the gradient of x) + beta * dx. A maximum needs the workspace of the forward pass.
// The buffers x and y are not read and may be null.
MIOPEN_EXPORT
miopenStatus_t miopenPoolingBackward(miopenHandle_t handle,
                                     miopenPoolingDescriptor_t poolDesc,
                                     const void *alpha,
                                     miopenTensorDescriptor_t yDesc,
                                     const void *y,
                                     miopenTensorDescriptor_t dyDesc,
                                     const void *dy,
                                     miopenTensorDescriptor_t xDesc,
                                     const void *x,
                                     const void *beta,
                                     miopenTensorDescriptor_t dxDesc,
                                     void *dx,
                                     void *workSpace);

// Frees a descriptor. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyPoolingDescriptor(miopenPoolingDescriptor_t poolDesc);

// C = tensorOp(alpha1 * A, alpha2 * B) + beta * C. Each length of B is that of C, or 1 to broadcast. A may be C.
// If C is 1x1xW and B is 1xMxW, the M results are summed.
MIOPEN_EXPORT
miopenStatus_t miopenOpTensor(miopenHandle_t handle,
                              miopenTensorOp_t tensorOp,
                              const void *alpha1,
                              miopenTensorDescriptor_t aDesc,
                              const void *A,
                              const void *alpha2,
                              miopenTensorDescriptor_t bDesc,
                              const void *B,
                              const void *beta,
                              miopenTensorDescriptor_t cDesc,
                              void *C);

// Sets every element of y to alpha, which has the type of y's elements.
MIOPEN_EXPORT
miopenStatus_t miopenSetTensor(miopenHandle_t handle,
                               miopenTensorDescriptor_t yDesc,
                               void *y,
                               const void *alpha);

// Multiplies y by alpha, which has the type of y's elements. Alpha 0 gives zeros whatever y held.
MIOPEN_EXPORT
miopenStatus_t miopenScaleTensor(miopenHandle_t handle,
                                 miopenTensorDescriptor_t yDesc,
                                 void *y,
                                 const void *alpha);

// y = alpha * x + beta * y between any two layouts, those with channels in blocks included. int8 channels may also
// be padded with zeros to a multiple of 4, or trimmed back. Alpha and beta have the type of the elements, but are
// floats where x or y is plain int8 of rank 3 or more.
MIOPEN_EXPORT
miopenStatus_t miopenTransformTensor(miopenHandle_t handle,
                                     const void *alpha,
                                     miopenTensorDescriptor_t xDesc,
                                     const void *x,
                                     const void *beta,
                                     miopenTensorDescriptor_t yDesc,
                                     void *y);

// y = alpha * (y + b) + beta * y, where b broadcasts as in `miopenOpTensor`. Pass 1 and 0 to add a bias.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionForwardBias(miopenHandle_t handle,
                                            const void *alpha,
                                            miopenTensorDescriptor_t bDesc,
                                            const void *b,
                                            const void *beta,
                                            miopenTensorDescriptor_t yDesc,
                                            void *y);

// db = alpha * (the sum of dy for each channel) + beta * db.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle,
                                             const void *alpha,
                                             miopenTensorDescriptor_t dyDesc,
                                             const void *dy,
                                             const void *beta,
                                             miopenTensorDescriptor_t dbDesc,
                                             void *db);

// Creates a descriptor that passes x through.
MIOPEN_EXPORT miopenStatus_t miopenCreateActivationDescriptor(miopenActivationDescriptor_t *activDesc);

// Chooses the function and its parameters.
MIOPEN_EXPORT
miopenStatus_t miopenSetActivationDescriptor(miopenActivationDescriptor_t activDesc,
                                             miopenActivationMode_t mode,
                                             double activAlpha,
                                             double activBeta,
                                             double activGamma);

// Reads a descriptor. No pointer may be null.
MIOPEN_EXPORT
miopenStatus_t miopenGetActivationDescriptor(miopenActivationDescriptor_t activDesc,
                                             miopenActivationMode_t *mode,
                                             double *activAlpha,
                                             double *activBeta,
                                             double *activGamma);

// y = alpha * f(x) + beta * y. x may be y. Packed tensors need only have equally many elements.
MIOPEN_EXPORT
miopenStatus_t miopenActivationForward(miopenHandle_t handle,
                                       miopenActivationDescriptor_t activDesc,
                                       const void *alpha,
                                       miopenTensorDescriptor_t xDesc,
                                       const void *x,
                                       const void *beta,
                                       miopenTensorDescriptor_t yDesc,
                                       void *y);

// dx = alpha * dy * f'(x) + beta * dx. dy may be dx. LOGISTIC and TANH read y, POWER and ELU read x and y, PASTHRU
// reads neither and the others read x. A buffer that is not read may be null.
MIOPEN_EXPORT
miopenStatus_t miopenActivationBackward(miopenHandle_t handle,
                                        miopenActivationDescriptor_t activDesc,
                                        const void *alpha,
                                        miopenTensorDescriptor_t yDesc,
                                        const void *y,
                                        miopenTensorDescriptor_t dyDesc,
                                        const void *dy,
                                        miopenTensorDescriptor_t xDesc,
                                        const void *x,
                                        const void *beta,
                                        miopenTensorDescriptor_t dxDesc,
                                        void *dx);

// Frees a descriptor. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyActivationDescriptor(miopenActivationDescriptor_t activDesc);

// Describes the scale, bias and statistics for x. They are float whatever the type of x.
MIOPEN_EXPORT
miopenStatus_t miopenDeriveBNTensorDescriptor(miopenTensorDescriptor_t derivedBnDesc,
                                              miopenTensorDescriptor_t xDesc,
                                              miopenBatchNormMode_t bn_mode);

// y = alpha * (bnScale * (x - mean) / sqrt(variance + epsilon) + bnBias) + beta * y, with the batch's mean and biased
// variance. x may be y. The running pair moves by `expAvgFactor` towards the mean and the unbiased variance. The
// saved pair receives the mean and 1 / sqrt(variance + epsilon). A pair with a null in it is skipped.
MIOPEN_EXPORT
miopenStatus_t miopenBatchNormalizationForwardTraining(miopenHandle_t handle,
                                                       miopenBatchNormMode_t bn_mode,
                                                       void *alpha,
                                                       void *beta,
                                                       miopenTensorDescriptor_t xDesc,
                                                       const void *x,
                                                       miopenTensorDescriptor_t yDesc,
                                                       void *y,
                                                       miopenTensorDescriptor_t bnScaleBiasMeanVarDesc,
                                                       void *bnScale,
                                                       void *bnBias,
                                                       double expAvgFactor,
                                                       void *resultRunningMean,
                                                       void *resultRunningVariance,
                                                       double epsilon,
                                                       void *resultSaveMean,
                                                       void *resultSaveInvVariance);

// Normalises as in training, but with the estimates. If either is null, the batch's own statistics are used.
MIOPEN_EXPORT
miopenStatus_t miopenBatchNormalizationForwardInference(miopenHandle_t handle,
                                                        miopenBatchNormMode_t bn_mode,
                                                        void *alpha,
                                                        void *beta,
                                                        miopenTensorDescriptor_t xDesc,
                                                        const void *x,
                                                        miopenTensorDescriptor_t yDesc,
                                                        void *y,
                                                        miopenTensorDescriptor_t bnScaleBiasMeanVarDesc,
                                                        void *bnScale,
                                                        void *bnBias,
                                                        void *estimatedMean,
                                                        void *estimatedVariance,
                                                        double epsilon);

// The gradients of x, blended by the first alpha and beta, and of the scale and bias, blended by the second pair.
// dy may be dx. If either saved value is null, both are computed again with `epsilon`.
MIOPEN_EXPORT
miopenStatus_t miopenBatchNormalizationBackward(miopenHandle_t handle,
                                                miopenBatchNormMode_t bn_mode,
                                                const void *alphaDataDiff,
                                                const void *betaDataDiff,
                                                const void *alphaParamDiff,
                                                const void *betaParamDiff,
                                                miopenTensorDescriptor_t xDesc,
                                                const void *x,
                                                miopenTensorDescriptor_t dyDesc,
                                                const void *dy,
                                                miopenTensorDescriptor_t dxDesc,
                                                void *dx,
                                                miopenTensorDescriptor_t bnScaleBiasDiffDesc,
                                                const void *bnScale,
                                                void *resultBnScaleDiff,
                                                void *resultBnBiasDiff,
                                                double epsilon,
                                                const void *savedMean,
                                                const void *savedInvVariance);

// `miopenSoftmaxForward_V2` with ACCURATE and CHANNEL.
MIOPEN_EXPORT
miopenStatus_t miopenSoftmaxForward(miopenHandle_t handle,
                                    const void *alpha,
                                    miopenTensorDescriptor_t xDesc,
                                    const void *x,
                                    const void *beta,
                                    miopenTensorDescriptor_t yDesc,
                                    void *y);

// `miopenSoftmaxBackward_V2` with ACCURATE and CHANNEL.
MIOPEN_EXPORT
miopenStatus_t miopenSoftmaxBackward(miopenHandle_t handle,
                                     const void *alpha,
                                     miopenTensorDescriptor_t yDesc,
                                     const void *y,
                                     miopenTensorDescriptor_t dyDesc,
                                     const void *dy,
                                     const void *beta,
                                     miopenTensorDescriptor_t dxDesc,
                                     void *dx);

// y = alpha * softmax(x) + beta * y, for any rank from 2. x may be y.
MIOPEN_EXPORT
miopenStatus_t miopenSoftmaxForward_V2(miopenHandle_t handle,
                                       const void *alpha,
                                       miopenTensorDescriptor_t xDesc,
                                       const void *x,
                                       const void *beta,
                                       miopenTensorDescriptor_t yDesc,
                                       void *y,
                                       miopenSoftmaxAlgorithm_t algorithm,
                                       miopenSoftmaxMode_t mode);

// dx = alpha * (the gradient of x) + beta * dx, from the forward result y. dy may be dx.
MIOPEN_EXPORT
miopenStatus_t miopenSoftmaxBackward_V2(miopenHandle_t handle,
                                        const void *alpha,
                                        miopenTensorDescriptor_t yDesc,
                                        const void *y,
                                        miopenTensorDescriptor_t dyDesc,
                                        const void *dy,
                                        const void *beta,
                                        miopenTensorDescriptor_t dxDesc,
                                        void *dx,
                                        miopenSoftmaxAlgorithm_t algorithm,
                                        miopenSoftmaxMode_t mode);

// Creates a descriptor, to be set before use.
MIOPEN_EXPORT miopenStatus_t miopenCreateLRNDescriptor(miopenLRNDescriptor_t *lrnDesc);

// Describes y = x * s^-lrnBeta, where s = lrnK + lrnAlpha * (the mean of x^2 over the window). Cells outside the
// tensor count as 0. An even window has one more cell after its centre than before it.
MIOPEN_EXPORT
miopenStatus_t miopenSetLRNDescriptor(miopenLRNDescriptor_t lrnDesc,
                                      miopenLRNMode_t mode,
                                      unsigned int lrnN,
                                      double lrnAlpha,
                                      double lrnBeta,
                                      double lrnK);

// Reads a descriptor. No pointer may be null.
MIOPEN_EXPORT
miopenStatus_t miopenGetLRNDescriptor(miopenLRNDescriptor_t lrnDesc,
                                      miopenLRNMode_t *mode,
                                      unsigned int *lrnN,
                                      double *lrnAlpha,
                                      double *lrnBeta,
                                      double *lrnK);

// Gives the bytes in which the forward pass keeps s for the backward pass.
MIOPEN_EXPORT miopenStatus_t miopenLRNGetWorkSpaceSize(miopenTensorDescriptor_t yDesc, size_t *workSpaceSize);

// y = alpha * lrn(x) + beta * y, for rank 4 and not in place. Only `do_backward` needs the workspace.
MIOPEN_EXPORT
miopenStatus_t miopenLRNForward(miopenHandle_t handle,
                                miopenLRNDescriptor_t lrnDesc,
                                const void *alpha,
                                miopenTensorDescriptor_t xDesc,
                                const void *x,
                                const void *beta,
                                miopenTensorDescriptor_t yDesc,
                                void *y,
                                bool do_backward,
                                void *workSpace);

// dx = alpha * (the gradient of x) + beta * dx, from y and the workspace of the forward pass. dx may be x.
MIOPEN_EXPORT
miopenStatus_t miopenLRNBackward(miopenHandle_t handle,
                                 miopenLRNDescriptor_t lrnDesc,
                                 const void *alpha,
                                 miopenTensorDescriptor_t yDesc,
                                 const void *y,
                                 miopenTensorDescriptor_t dyDesc,
                                 const void *dy,
                                 miopenTensorDescriptor_t xDesc,
                                 const void *x,
                                 const void *beta,
                                 miopenTensorDescriptor_t dxDesc,
                                 void *dx,
                                 const void *workSpace);

// Frees a descriptor. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyLRNDescriptor(miopenLRNDescriptor_t lrnDesc);

// Creates a plan with no operators, for an input of type float, half or bfloat16.
MIOPEN_EXPORT
miopenStatus_t miopenCreateFusionPlan(miopenFusionPlanDescriptor_t *fusePlanDesc,
                                      miopenFusionDirection_t fuseDirection,
                                      miopenTensorDescriptor_t inputDesc);

// Frees a plan and its operators. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyFusionPlan(miopenFusionPlanDescriptor_t fusePlanDesc);

// Builds the plan's kernels ahead of its first run. Any valid sequence compiles: what does not fuse runs in turn.
MIOPEN_EXPORT miopenStatus_t miopenCompileFusionPlan(miopenHandle_t handle, miopenFusionPlanDescriptor_t fusePlanDesc);

// Gives the operator with this index, counted from 0 in the order of creation.
MIOPEN_EXPORT
miopenStatus_t miopenFusionPlanGetOp(miopenFusionPlanDescriptor_t fusePlanDesc,
                                     int op_idx,
                                     miopenFusionOpDescriptor_t *op);

// Gives 0: a plan is run without a workspace from the caller. `algo` is not read.
MIOPEN_EXPORT
miopenStatus_t miopenFusionPlanGetWorkSpaceSize(miopenHandle_t handle,
                                                miopenFusionPlanDescriptor_t fusePlanDesc,
                                                size_t *workSpaceSize,
                                                miopenConvFwdAlgorithm_t algo);

// Lists one algorithm, Direct. The plan's convolution runs with the best solver whichever is set.
MIOPEN_EXPORT
miopenStatus_t miopenFusionPlanConvolutionGetAlgo(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                  int requestAlgoCount,
                                                  int *returnedAlgoCount,
                                                  miopenConvFwdAlgorithm_t *returnedAlgos);

// Accepts any algorithm. The plan's convolution runs with the best solver whichever is set.
MIOPEN_EXPORT
miopenStatus_t miopenFusionPlanConvolutionSetAlgo(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                  miopenConvFwdAlgorithm_t algo);

// Runs the plan. Input and output must have the plan's lengths and type, and may have any strides. Each operator's
// result is multiplied by its alpha; the last one's beta blends the old output in. For a backward plan, the input is
// dy and the output is dx.
MIOPEN_EXPORT
miopenStatus_t miopenExecuteFusionPlan(miopenHandle_t handle,
                                       miopenFusionPlanDescriptor_t fusePlanDesc,
                                       miopenTensorDescriptor_t inputDesc,
                                       const void *input,
                                       miopenTensorDescriptor_t outputDesc,
                                       void *output,
                                       miopenOperatorArgs_t args);

// Appends a convolution, which may be grouped, transposed or 3-D.
MIOPEN_EXPORT
miopenStatus_t miopenCreateOpConvForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                         miopenFusionOpDescriptor_t *convOp,
                                         miopenConvolutionDescriptor_t convDesc,
                                         miopenTensorDescriptor_t wDesc);

// Appends an activation.
MIOPEN_EXPORT
miopenStatus_t miopenCreateOpActivationForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                               miopenFusionOpDescriptor_t *activFwdOp,
                                               miopenActivationMode_t mode);

// Appends an activation's gradient. Next to a batch norm's gradient, in either order, the pair is the gradient of
// batch norm followed by that activation.
MIOPEN_EXPORT
miopenStatus_t miopenCreateOpActivationBackward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                miopenFusionOpDescriptor_t *activBwdOp,
                                                miopenActivationMode_t mode);

// Appends the addition of a bias, which broadcasts as in `miopenOpTensor`.
MIOPEN_EXPORT
miopenStatus_t miopenCreateOpBiasForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                         miopenFusionOpDescriptor_t *biasOp,
                                         miopenTensorDescriptor_t bDesc);

// Appends batch norm with given estimates.
MIOPEN_EXPORT
miopenStatus_t miopenCreateOpBatchNormInference(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                miopenFusionOpDescriptor_t *bnOp,
                                                miopenBatchNormMode_t bn_mode,
                                                miopenTensorDescriptor_t bnScaleBiasMeanVarDesc);

// Appends batch norm for training. Its parameters are as `miopenDeriveBNTensorDescriptor` describes them.
MIOPEN_EXPORT
miopenStatus_t miopenCreateOpBatchNormForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                              miopenFusionOpDescriptor_t *bnFwdOp,
                                              miopenBatchNormMode_t bn_mode,
                                              bool runningMeanVariance);

// Appends batch norm's gradient.
MIOPEN_EXPORT
miopenStatus_t miopenCreateOpBatchNormBackward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                               miopenFusionOpDescriptor_t *bnBwdOp,
                                               miopenBatchNormMode_t bn_mode);

// Creates an empty set of arguments.
MIOPEN_EXPORT miopenStatus_t miopenCreateOperatorArgs(miopenOperatorArgs_t *args);

// Frees a set of arguments. Null is allowed.
MIOPEN_EXPORT miopenStatus_t miopenDestroyOperatorArgs(miopenOperatorArgs_t args);

// Sets a convolution's filter. Like every setter, it copies alpha and beta, and does not retain the buffers.
MIOPEN_EXPORT
miopenStatus_t miopenSetOpArgsConvForward(miopenOperatorArgs_t args,
                                          miopenFusionOpDescriptor_t convOp,
                                          const void *alpha,
                                          const void *beta,
                                          const void *w);

// Sets an activation's parameters.
MIOPEN_EXPORT
miopenStatus_t miopenSetOpArgsActivForward(miopenOperatorArgs_t args,
                                           miopenFusionOpDescriptor_t activFwdOp,
                                           const void *alpha,
                                           const void *beta,
                                           double activAlpha,
                                           double activBeta,
                                           double activGamma);

// Sets the forward output y and the parameters of an activation's gradient. Next to batch norm, neither buffer is
// read. Alone, `reserved` is the forward input; it may be null where y tells enough, as for RELU.
MIOPEN_EXPORT
miopenStatus_t miopenSetOpArgsActivBackward(miopenOperatorArgs_t args,
                                            miopenFusionOpDescriptor_t activBwdOp,
                                            const void *alpha,
                                            const void *beta,
                                            const void *y,
                                            const void *reserved,
                                            double activAlpha,
                                            double activBeta,
                                            double activGamma);

// Sets the parameters and estimates of batch norm.
MIOPEN_EXPORT
miopenStatus_t miopenSetOpArgsBatchNormInference(miopenOperatorArgs_t args,
                                                 miopenFusionOpDescriptor_t bnOp,
                                                 const void *alpha,
                                                 const void *beta,
                                                 const void *bnScale,
                                                 const void *bnBias,
                                                 const void *estimatedMean,
                                                 const void *estimatedVariance,
                                                 double epsilon);

// Sets the arguments of batch norm for training. The saved pair may be null. The running pair is needed if the
// operator was created with it.
MIOPEN_EXPORT
miopenStatus_t miopenSetOpArgsBatchNormForward(miopenOperatorArgs_t args,
                                               miopenFusionOpDescriptor_t bnOp,
                                               const void *alpha,
                                               const void *beta,
                                               const void *bnScale,
                                               const void *bnBias,
                                               void *savedMean,
                                               void *savedInvVariance,
                                               void *runningMean,
                                               void *runningVariance,
                                               double expAvgFactor,
                                               double epsilon);

// Sets the arguments of batch norm's gradient. The saved pair is needed. The gradients of scale and bias are
// overwritten.
MIOPEN_EXPORT
miopenStatus_t miopenSetOpArgsBatchNormBackward(miopenOperatorArgs_t args,
                                                miopenFusionOpDescriptor_t bnOp,
                                                const void *alpha,
                                                const void *beta,
                                                const void *x,
                                                const void *bnScale,
                                                const void *bnBias,
                                                void *resultBnScaleDiff,
                                                void *resultBnBiasDiff,
                                                const void *savedMean,
                                                const void *savedInvVariance);

// Sets a bias.
MIOPEN_EXPORT
miopenStatus_t miopenSetOpArgsBiasForward(miopenOperatorArgs_t args,
                                          miopenFusionOpDescriptor_t biasOp,
                                          const void *alpha,
                                          const void *beta,
                                          const void *bias);

// y = activation(alpha1 * conv(x, w) + alpha2 * z + bias). Null alphas mean 1. z or the bias may be null, and then
// its descriptor is not read. z may be y. The workspace is optional.
MIOPEN_EXPORT
miopenStatus_t miopenConvolutionBiasActivationForward(miopenHandle_t handle,
                                                      const void *alpha1,
                                                      miopenTensorDescriptor_t xDesc,
                                                      const void *x,
                                                      miopenTensorDescriptor_t wDesc,
                                                      const void *w,
                                                      miopenConvolutionDescriptor_t convDesc,
                                                      miopenConvFwdAlgorithm_t algo,
                                                      void *workspace,
                                                      size_t workspaceSizeInBytes,
                                                      const void *alpha2,
                                                      miopenTensorDescriptor_t zDesc,
                                                      const void *z,
                                                      miopenTensorDescriptor_t biasDesc,
                                                      const void *bias,
                                                      miopenActivationDescriptor_t activationDesc,
                                                      miopenTensorDescriptor_t yDesc,
                                                      void *y);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

// One result of Find.
struct miopenConvAlgoPerf_t {
    union {
        miopenConvFwdAlgorithm_t fwd_algo;
        miopenConvBwdWeightsAlgorithm_t bwd_weights_algo;
        miopenConvBwdDataAlgorithm_t bwd_data_algo;
    };
    // In milliseconds.
    float time;
    // The bytes of workspace to give the call.
    size_t memory;
};

// One tensor of a call to `miopenRunSolution`.
struct miopenTensorArgument_t {
    miopenTensorArgumentId_t id;
    // Null, or the address of a descriptor that stands in for the problem's.
    miopenTensorDescriptor_t *descriptor;
    void *buffer;
};

#endif // MIOPEN_GUARD_MIOPEN_H_
