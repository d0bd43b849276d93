// One convolution in its three directions, each through another of the API's calling styles.

#include "check.h"

static const float one = 1, zero = 0;
static const float x_values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, w_values[] = {1, 0, 2, -1}, dy_values[] = {1, 2, 3, 4};

static miopenHandle_t handle;
static cl_command_queue queue;
static miopenConvolutionDescriptor_t convolution;
static miopenTensorDescriptor_t image, square;
static cl_mem x, w, dy;

// As programs written for upstream do it: the workspace query, Find, then the call.
static void weights_after_find(void) {
    size_t bytes;
    OK(miopenConvolutionBackwardWeightsGetWorkSpaceSize(handle, square, image, convolution, square, &bytes));
    cl_mem dw = filled(queue, 4, NAN), workspace = filled(queue, bytes / sizeof(float) + 1, NAN);
    miopenConvAlgoPerf_t found[4];
    int count = 0;
    OK(miopenFindConvolutionBackwardWeightsAlgorithm(handle, square, dy, image, x, convolution, square, dw, 4, &count,
                                                     found, workspace, bytes, false));
    CHECK(count >= 1 && count <= 4 && found[0].memory <= bytes);
    OK(miopenConvolutionBackwardWeights(handle, &one, square, dy, image, x, convolution, found[0].bwd_weights_algo,
                                        &zero, square, dw, workspace, found[0].memory));
    CHECK(holds(queue, dw, (float[]){37, 47, 67, 77}, 4 * sizeof(float)));
    OK(miopenConvolutionBackwardWeights(handle, &one, square, dy, image, x, convolution, found[0].bwd_weights_algo,
                                        &one, square, dw, workspace, found[0].memory));
    CHECK(holds(queue, dw, (float[]){74, 94, 134, 154}, 4 * sizeof(float)));
    OK(clReleaseMemObject(dw) || clReleaseMemObject(workspace));
}

static void data_in_immediate_mode(void) {
    miopenConvSolution_t best;
    size_t count = 0;
    OK(miopenConvolutionBackwardDataGetSolution(handle, square, square, convolution, image, 1, &count, &best));
    CHECK(count == 1);
    cl_mem dx = filled(queue, 9, NAN), workspace = filled(queue, best.workspace_size / sizeof(float) + 1, NAN);
    OK(miopenConvolutionBackwardDataImmediate(handle, square, dy, square, w, convolution, image, dx, workspace,
                                              best.workspace_size, best.solution_id));
    CHECK(holds(queue, dx, (float[]){1, 2, 0, 5, 7, -2, 6, 5, -4}, 9 * sizeof(float)));
    OK(clReleaseMemObject(dx) || clReleaseMemObject(workspace));
}

static miopenStatus_t forward(cl_mem input, cl_mem y) {
    return miopenConvolutionForward(handle, &one, image, input, square, w, convolution, miopenConvolutionFwdAlgoDirect,
                                    &zero, square, y, NULL, 0);
}

static void forward_with_no_find_then_with_a_short_buffer(void) {
    const float expected[] = {4, 6, 10, 12};
    cl_mem y = filled(queue, 4, NAN);
    OK(forward(x, y));
    CHECK(holds(queue, y, expected, sizeof expected));
    CHECK(forward(dy, y) == miopenStatusBadParm);
    CHECK(strstr(miopenClGetLastError(), "miopenConvolutionForward") != NULL);
    CHECK(holds(queue, y, expected, sizeof expected));
    OK(clReleaseMemObject(y));
}

int main(void) {
    OK(miopenCreate(&handle));
    OK(miopenGetStream(handle, &queue));
    OK(miopenCreateConvolutionDescriptor(&convolution));
    OK(miopenInitConvolutionDescriptor(convolution, miopenConvolution, 0, 0, 1, 1, 1, 1));
    image = nchw(1, 1, 3, 3), square = nchw(1, 1, 2, 2);
    x = upload(queue, x_values, sizeof x_values);
    w = upload(queue, w_values, sizeof w_values);
    dy = upload(queue, dy_values, sizeof dy_values);

    weights_after_find();
    data_in_immediate_mode();
    forward_with_no_find_then_with_a_short_buffer();

    OK(clReleaseMemObject(x) || clReleaseMemObject(w) || clReleaseMemObject(dy));
    OK(miopenDestroyTensorDescriptor(image) || miopenDestroyTensorDescriptor(square));
    OK(miopenDestroyConvolutionDescriptor(convolution) || miopenDestroy(handle));
}
