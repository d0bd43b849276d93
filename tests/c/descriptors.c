// The calls that need no device. Arrays are on the heap and of the exact length, for valgrind to watch.

#include "check.h"

#include <miopen/version.h>

// Only the struct has this name, so a program is free to use it.
miopenHandle_t miopenHandle;

static int *ints(int count, const int *values) {
    return memcpy(malloc(count * sizeof(int)), values, count * sizeof(int));
}

static void tensor_reads_back_its_layout(void) {
    miopenTensorDescriptor_t tensor;
    int *lengths = ints(5, (int[]){2, 3, 4, 5, 6}), *strides = malloc(5 * sizeof(int));
    miopenDataType_t type;
    size_t bytes;
    OK(miopenCreateTensorDescriptor(&tensor));
    OK(miopenSetNdTensorDescriptorWithLayout(tensor, miopenHalf, miopenTensorNDHWC, lengths, 5));
    CHECK(miopenSet4dTensorDescriptor(tensor, (miopenDataType_t)99, 1, 1, 1, 1) == miopenStatusBadParm);
    OK(miopenGetTensorDescriptor(tensor, &type, lengths, strides));
    OK(miopenGetTensorNumBytes(tensor, &bytes));
    CHECK(type == miopenHalf && bytes == 1440);
    CHECK(memcmp(strides, (int[]){360, 1, 90, 18, 3}, 5 * sizeof(int)) == 0);
    OK(miopenDestroyTensorDescriptor(tensor));
    free(lengths), free(strides);
}

static void output_lengths(void) {
    miopenTensorDescriptor_t x = nchw(2, 3, 224, 224), w = nchw(64, 3, 7, 7);
    int *threes = ints(2, (int[]){3, 3}), *twos = ints(2, (int[]){2, 2}), *ones = ints(2, (int[]){1, 1});
    int rank, *lengths = malloc(4 * sizeof(int));

    miopenConvolutionDescriptor_t convolution;
    OK(miopenCreateConvolutionDescriptor(&convolution));
    OK(miopenInitConvolutionNdDescriptor(convolution, 2, threes, twos, ones, miopenConvolution));
    OK(miopenGetConvolutionNdForwardOutputDim(convolution, x, w, &rank, lengths));
    CHECK(rank == 4 && memcmp(lengths, (int[]){2, 64, 112, 112}, 4 * sizeof(int)) == 0);

    miopenPoolingDescriptor_t pooling;
    OK(miopenCreatePoolingDescriptor(&pooling));
    OK(miopenSetNdPoolingDescriptor(pooling, miopenPoolingMax, 2, threes, ones, twos));
    OK(miopenGetPoolingNdForwardOutputDim(pooling, x, 4, lengths));
    CHECK(memcmp(lengths, (int[]){2, 3, 112, 112}, 4 * sizeof(int)) == 0);

    OK(miopenDestroyConvolutionDescriptor(convolution) || miopenDestroyPoolingDescriptor(pooling));
    OK(miopenDestroyTensorDescriptor(x) || miopenDestroyTensorDescriptor(w));
    free(threes), free(twos), free(ones), free(lengths);
}

int main(void) {
    size_t major, minor;
    OK(miopenGetVersion(&major, &minor, NULL));
    CHECK(major == MIOPEN_VERSION_MAJOR && minor == MIOPEN_VERSION_MINOR && MIOPEN_BACKEND_OPENCL);
    CHECK(strcmp(miopenGetErrorString(miopenStatusBadParm), "miopenStatusBadParm") == 0);
    tensor_reads_back_its_layout();
    output_lengths();
}
