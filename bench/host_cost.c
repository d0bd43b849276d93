// The host's time for one repeated small call, beside that of a bare enqueue. Prints "name<tab>microseconds" rows.

#include <miopen/miopen.h>
#include <miopengemm/gemm.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Few enough calls that the driver's queue never fills, which would make the host wait for the device.
enum { CALLS = 100, BATCHES = 50, SIZE = 16 };

static const float one = 1, zero = 0;
static miopenHandle_t handle;
static cl_command_queue queue;
static cl_kernel empty;
static cl_mem a, b, c;
static miopenTensorDescriptor_t image, filter;
static miopenConvolutionDescriptor_t convolution;
static miopenPoolingDescriptor_t pooling;

static int bare_enqueue(void) {
    const size_t items = 64;
    return clEnqueueNDRangeKernel(queue, empty, 1, NULL, &items, &items, 0, NULL, NULL);
}

static int gemm(void) {
    return !miopengemmGemm0(miopenFloat, true, false, false, SIZE, SIZE, SIZE, 1, a, 0, SIZE, b, 0, SIZE, 0, c, 0, SIZE,
                            &queue, 0, NULL, NULL).success;
}

static int convolve(void) {
    return miopenConvolutionForward(handle, &one, image, a, filter, b, convolution, 0, &zero, image, c, NULL, 0);
}

static int pool(void) {
    return miopenPoolingForward(handle, pooling, &one, image, a, &zero, image, c, false, NULL, 0);
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * now.tv_sec + 1e-3 * now.tv_nsec;
}

// The fastest batch. A fault in the set-up shows here too, as a call that fails.
static void report(const char *name, int (*call)(void)) {
    double fastest = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = microseconds();
        for (int i = 0; i < CALLS; i++)
            if (call())
                exit(EXIT_FAILURE);
        fastest = fmin(fastest, (microseconds() - start) / CALLS);
        clFinish(queue);
    }
    printf("%s\t%.2f\n", name, fastest);
}

int main(void) {
    cl_context context;
    if (miopenCreate(&handle) || miopenGetStream(handle, &queue))
        return EXIT_FAILURE;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    const char *source = "kernel void empty(global float *a, global float *b, global float *c) {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    empty = clCreateKernel(program, "empty", NULL);

    static float zeros[SIZE * SIZE];
    cl_mem *buffers[] = {&a, &b, &c};
    for (int i = 0; i < 3; i++) {
        *buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
        clSetKernelArg(empty, i, sizeof(cl_mem), buffers[i]);
    }
    miopenCreateTensorDescriptor(&image);
    miopenSet4dTensorDescriptor(image, miopenFloat, 1, SIZE, 4, 4);
    miopenCreateTensorDescriptor(&filter);
    miopenSet4dTensorDescriptor(filter, miopenFloat, SIZE, SIZE, 1, 1);
    miopenCreateConvolutionDescriptor(&convolution);
    miopenCreatePoolingDescriptor(&pooling);
    miopenSet2dPoolingDescriptor(pooling, miopenPoolingMax, 3, 3, 1, 1, 1, 1);

    report("a bare enqueue", bare_enqueue);
    report("a small GEMM", gemm);
    report("a small convolution", convolve);
    report("a small pooling", pool);
}
