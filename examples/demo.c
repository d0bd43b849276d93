// Runs pooling, a convolution's weight gradient and GEMM, checks each against doubles, and prints its speed.

#include <miopen/miopen.h>
#include <miopengemm/gemm.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Success is 0 in both MIOpen and OpenCL. The library has already said on stderr what went wrong.
#define TRY(call) ((call) == 0 ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(EXIT_FAILURE)))

enum { REPEATS = 5, SAMPLES = 64 };

static const float one = 1, zero = 0;
static miopenHandle_t handle;
static cl_command_queue queue;
static cl_context context;

// A packed NCHW tensor, on the device and on the host.
typedef struct {
    miopenTensorDescriptor_t descriptor;
    cl_mem buffer;
    float *values;
    size_t count;
} Tensor;

static Tensor random_tensor(int n, int c, int h, int w) {
    Tensor tensor = {.count = (size_t)n * c * h * w};
    TRY(miopenCreateTensorDescriptor(&tensor.descriptor));
    TRY(miopenSet4dTensorDescriptor(tensor.descriptor, miopenFloat, n, c, h, w));
    TRY(!(tensor.values = malloc(tensor.count * sizeof(float))));
    for (size_t i = 0; i < tensor.count; i++)
        tensor.values[i] = 2.0f * (float)rand() / (float)RAND_MAX - 1.0f;
    cl_int status;
    tensor.buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, tensor.count * sizeof(float), tensor.values, &status);
    TRY(status);
    return tensor;
}

static void download(Tensor tensor) {
    size_t bytes = tensor.count * sizeof(float);
    TRY(clEnqueueReadBuffer(queue, tensor.buffer, CL_TRUE, 0, bytes, tensor.values, 0, NULL, NULL));
}

static void release(Tensor tensor) {
    TRY(miopenDestroyTensorDescriptor(tensor.descriptor));
    TRY(clReleaseMemObject(tensor.buffer));
    free(tensor.values);
}

// The time at which the device has finished all that is enqueued.
static double finish(void) {
    TRY(clFinish(queue));
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The first call compiles its kernels, so it is left out.
#define TIME(seconds, call)                                                                                            \
    do {                                                                                                               \
        TRY(call);                                                                                                     \
        double start = finish();                                                                                       \
        for (int repeat = 0; repeat < REPEATS; repeat++)                                                               \
            TRY(call);                                                                                                 \
        seconds = (finish() - start) / REPEATS;                                                                        \
    } while (0)

typedef struct {
    double error, exact;
} Squares;

static void compare(Squares *squares, float got, double exact) {
    squares->error += (got - exact) * (got - exact);
    squares->exact += exact * exact;
}

static bool report(const char *what, double seconds, double work, const char *unit, Squares squares) {
    double error = sqrt(squares.error / squares.exact);
    bool is_right = error < 1e-5;
    printf("%-46s %8.3f ms %9.1f %-7s  error %.1e  %s\n", what, 1e3 * seconds, work / seconds / 1e9, unit, error,
           is_right ? "ok" : "WRONG");
    return is_right;
}

static bool max_pooling(int n) {
    enum { C = 64, SIZE = 112, HALF = SIZE / 2 };
    Tensor x = random_tensor(n, C, SIZE, SIZE), y = random_tensor(n, C, HALF, HALF);
    miopenPoolingDescriptor_t pooling;
    TRY(miopenCreatePoolingDescriptor(&pooling));
    TRY(miopenSet2dPoolingDescriptor(pooling, miopenPoolingMax, 2, 2, 0, 0, 2, 2));
    double seconds;
    TIME(seconds, miopenPoolingForward(handle, pooling, &one, x.descriptor, x.buffer, &zero, y.descriptor, y.buffer,
                                       false, NULL, 0));

    download(y);
    Squares squares = {0};
    for (size_t i = 0; i < y.count; i++) {
        const float *top = &x.values[i / HALF * 2 * SIZE + i % HALF * 2], *bottom = top + SIZE;
        compare(&squares, y.values[i], fmaxf(fmaxf(top[0], top[1]), fmaxf(bottom[0], bottom[1])));
    }
    char what[64];
    snprintf(what, sizeof what, "2x2 max pooling of %dx%dx%dx%d", n, C, SIZE, SIZE);
    TRY(miopenDestroyPoolingDescriptor(pooling));
    release(x), release(y);
    return report(what, seconds, sizeof(float) * (double)(x.count + y.count), "GB/s", squares);
}

static bool weight_gradient(int n) {
    enum { C = 128, SIZE = 30, TAPS = 3, OUT = SIZE - TAPS + 1 };
    Tensor x = random_tensor(n, C, SIZE, SIZE), dy = random_tensor(n, C, OUT, OUT);
    Tensor dw = random_tensor(C, C, TAPS, TAPS);
    miopenConvolutionDescriptor_t convolution;
    TRY(miopenCreateConvolutionDescriptor(&convolution));
    TRY(miopenInitConvolutionDescriptor(convolution, miopenConvolution, 0, 0, 1, 1, 1, 1));
    // Find and a workspace are both optional here.
    double seconds;
    TIME(seconds, miopenConvolutionBackwardWeights(handle, &one, dy.descriptor, dy.buffer, x.descriptor, x.buffer,
                                                   convolution, miopenConvolutionBwdWeightsAlgoImplicitGEMM, &zero,
                                                   dw.descriptor, dw.buffer, NULL, 0));

    download(dw);
    Squares squares = {0};
    for (int sample = 0; sample < SAMPLES; sample++) {
        int k = rand() % C, c = rand() % C, r = rand() % TAPS, s = rand() % TAPS;
        double sum = 0;
        for (int image = 0; image < n; image++)
            for (int h = 0; h < OUT; h++)
                for (int w = 0; w < OUT; w++)
                    sum += (double)dy.values[((image * C + k) * OUT + h) * OUT + w] *
                           x.values[((image * C + c) * SIZE + h + r) * SIZE + w + s];
        compare(&squares, dw.values[((k * C + c) * TAPS + r) * TAPS + s], sum);
    }
    char what[64];
    snprintf(what, sizeof what, "3x3 weight gradient of %dx%dx%dx%d", n, C, SIZE, SIZE);
    TRY(miopenDestroyConvolutionDescriptor(convolution));
    release(x), release(dy), release(dw);
    return report(what, seconds, 2.0 * (double)dy.count * C * TAPS * TAPS, "GFLOP/s", squares);
}

static bool matrix_product(int n) {
    Tensor a = random_tensor(1, 1, n, n), b = random_tensor(1, 1, n, n), c = random_tensor(1, 1, n, n);
    double seconds;
    TIME(seconds, !miopengemmGemm0(miopenFloat, false, false, false, n, n, n, 1, a.buffer, 0, n, b.buffer, 0, n, 0,
                                   c.buffer, 0, n, &queue, 0, NULL, NULL).success);

    download(c);
    Squares squares = {0};
    for (int sample = 0; sample < SAMPLES; sample++) {
        int row = rand() % n, column = rand() % n;
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += (double)a.values[row * n + k] * b.values[k * n + column];
        compare(&squares, c.values[row * n + column], sum);
    }
    char what[64];
    snprintf(what, sizeof what, "GEMM of %dx%dx%d", n, n, n);
    release(a), release(b), release(c);
    return report(what, seconds, 2.0 * n * n * n, "GFLOP/s", squares);
}

int main(void) {
    cl_device_id device;
    cl_device_type type;
    char name[256];
    TRY(miopenCreate(&handle));
    TRY(miopenGetStream(handle, &queue));
    TRY(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    TRY(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL));
    TRY(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    TRY(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("FP32 on %s\n", name);

    bool is_gpu = type & CL_DEVICE_TYPE_GPU;
    bool is_right = max_pooling(is_gpu ? 64 : 8);
    is_right &= weight_gradient(is_gpu ? 64 : 2);
    is_right &= matrix_product(is_gpu ? 4096 : 768);
    TRY(miopenDestroy(handle));
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
