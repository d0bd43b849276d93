// Max pooling forward and backward on a queue that outlives the handle that made it, with profiling.

#include "check.h"

int main(void) {
    miopenHandle_t maker, handle;
    cl_command_queue queue;
    OK(miopenCreate(&maker));
    OK(miopenGetStream(maker, &queue));
    OK(miopenCreateWithStream(&handle, queue));
    OK(miopenDestroy(maker));
    OK(miopenEnableProfiling(handle, true));

    const float one = 1, zero = 0, x_values[] = {1, 5, 2, 2, 3, 4, 0, 1}, dy_values[] = {10, 20};
    miopenTensorDescriptor_t wide = nchw(1, 1, 2, 4), narrow = nchw(1, 1, 1, 2);
    miopenPoolingDescriptor_t pooling;
    size_t bytes;
    OK(miopenCreatePoolingDescriptor(&pooling));
    OK(miopenSet2dPoolingDescriptor(pooling, miopenPoolingMax, 2, 2, 0, 0, 2, 2));
    OK(miopenPoolingGetWorkSpaceSizeV2(pooling, narrow, &bytes));
    CHECK(bytes == 2);
    cl_mem x = upload(queue, x_values, sizeof x_values), dy = upload(queue, dy_values, sizeof dy_values);
    cl_mem y = filled(queue, 2, NAN), dx = filled(queue, 8, NAN), indices = upload(queue, "??", bytes);

    float milliseconds = 0;
    OK(miopenPoolingForward(handle, pooling, &one, wide, x, &zero, narrow, y, true, indices, bytes));
    OK(miopenGetKernelTime(handle, &milliseconds));
    CHECK(milliseconds > 0);
    CHECK(holds(queue, y, (float[]){5, 2}, 2 * sizeof(float)));
    CHECK(holds(queue, indices, (unsigned char[]){1, 0}, bytes));

    OK(miopenPoolingBackward(handle, pooling, &one, narrow, y, narrow, dy, wide, x, &zero, wide, dx, indices));
    CHECK(holds(queue, dx, (float[]){0, 10, 20, 0, 0, 0, 0, 0}, 8 * sizeof(float)));

    cl_mem buffers[] = {x, y, dx, dy, indices};
    for (int i = 0; i < 5; i++)
        OK(clReleaseMemObject(buffers[i]));
    OK(miopenDestroyTensorDescriptor(wide) || miopenDestroyTensorDescriptor(narrow));
    OK(miopenDestroyPoolingDescriptor(pooling) || miopenDestroy(handle));
}
