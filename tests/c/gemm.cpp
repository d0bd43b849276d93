// A MIOpenGEMM client, which links libmiopengemm alone and so reaches the library through that filter.

#include "check.h"

#include <miopengemm/gemm.hpp>

#include <vector>

namespace {

cl_command_queue any_device_queue() {
    cl_platform_id platforms[16];
    cl_uint count;
    cl_device_id device;
    OK(clGetPlatformIDs(16, platforms, &count));
    while (clGetDeviceIDs(platforms[--count], CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS)
        CHECK(count > 0);
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    OK(clReleaseContext(context));
    return queue;
}

template <typename T> void multiply(cl_command_queue queue) {
    // Row-major. A is 2 x 3, after an offset of 1 and with a gap between its rows. B is given transposed.
    const T gap = NAN, a_values[] = {gap, 1, 2, 3, gap, 4, 5, 6}, b_values[] = {1, 0, -1, 2, 1, 0};
    const std::vector<T> poison(4, gap), product = {-2, 4, -2, 13}, tripled = {-6, 12, -6, 39};
    const size_t bytes = 4 * sizeof(T);
    cl_mem a = upload(queue, a_values, sizeof a_values), b = upload(queue, b_values, sizeof b_values);
    cl_mem c = upload(queue, poison.data(), bytes);

    cl_event done;
    const MIOpenGEMM::GemmStatus first = MIOpenGEMM::xgemm<T>(false, false, true, 2, 2, 3, 1, a, 1, 4, b, 0, 3, 0, c, 0,
                                                              2, nullptr, 0, 0, &queue, 0, nullptr, &done, -1);
    CHECK(first.success && first.ID >= 0);
    OK(clWaitForEvents(1, &done));
    CHECK(holds(queue, c, product.data(), bytes));

    const auto again = [&](size_t lda) {
        return MIOpenGEMM::gemm0<T>(false, false, true, 2, 2, 3, 2, a, 1, lda, b, 0, 3, 1, c, 0, 2, &queue, 1, &done,
                                    nullptr);
    };
    CHECK(again(4).success);
    CHECK(!again(2).success);
    CHECK(holds(queue, c, tripled.data(), bytes));

    MIOpenGEMM::free(first.ID);
    OK(clReleaseEvent(done) || clReleaseMemObject(a) || clReleaseMemObject(b) || clReleaseMemObject(c));
}

} // namespace

int main() {
    cl_command_queue queue = any_device_queue();
    multiply<float>(queue);
    multiply<double>(queue);
    OK(clReleaseCommandQueue(queue));
}
