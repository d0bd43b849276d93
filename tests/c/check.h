// What the C and C++ tests share.
#pragma once

#include <miopen/miopen.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
// Success is 0 in both MIOpen and OpenCL.
#define OK(call) check((call) == 0, #call, __FILE__, __LINE__)

static inline void check(bool holds, const char *text, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        exit(EXIT_FAILURE);
    }
}

static inline cl_mem upload(cl_command_queue queue, const void *values, size_t bytes) {
    cl_context context;
    cl_int status;
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)values, &status);
    OK(status);
    return buffer;
}

static inline cl_mem filled(cl_command_queue queue, size_t count, float value) {
    float *values = (float *)malloc(count * sizeof(float));
    for (size_t i = 0; i < count; i++)
        values[i] = value;
    cl_mem buffer = upload(queue, values, count * sizeof(float));
    free(values);
    return buffer;
}

static inline bool holds(cl_command_queue queue, cl_mem buffer, const void *expected, size_t bytes) {
    void *got = malloc(bytes);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, got, 0, NULL, NULL));
    bool is_equal = memcmp(got, expected, bytes) == 0;
    free(got);
    return is_equal;
}

static inline miopenTensorDescriptor_t nchw(int n, int c, int h, int w) {
    miopenTensorDescriptor_t descriptor;
    OK(miopenCreateTensorDescriptor(&descriptor));
    OK(miopenSet4dTensorDescriptor(descriptor, miopenFloat, n, c, h, w));
    return descriptor;
}
