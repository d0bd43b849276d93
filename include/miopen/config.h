// The build settings that programs written for MIOpen test for.

#ifndef MIOPEN_CONFIG_H
#define MIOPEN_CONFIG_H

// Defined by miopen-cl alone, to guard uses of its additions.
#define MIOPEN_CL 1

#define MIOPEN_BACKEND_OPENCL 1
#define MIOPEN_BACKEND_HIP 0
#define MIOPEN_MODE_NOGPU 0

#define MIOPEN_USE_GEMM 1
#define MIOPEN_USE_MIOPENGEMM 1
#define MIOPEN_USE_MIOPENTENSILE 0
#define MIOPEN_USE_ROCBLAS 0

// Floats become bfloat16 by rounding to nearest even.
#define MIOPEN_USE_RNE_BFLOAT16 1

#endif
