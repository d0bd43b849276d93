/* Stands before OpenCL's loader. Its device is an NVIDIA GPU too old for our PTX, and a compile takes a second. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static cl_int answer(const void *fact, size_t size, void *value, size_t *size_out) {
    if (value) memcpy(value, fact, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *size_out) {
    static const char extensions[] = "cl_nv_device_attribute_query cl_nv_compiler_options";
    static const cl_device_type type = CL_DEVICE_TYPE_GPU;
    static const cl_uint version = 3, units = 2, megahertz = 2000;
    if (what == CL_DEVICE_TYPE) return answer(&type, sizeof type, value, size_out);
    if (what == CL_DEVICE_EXTENSIONS) return answer(extensions, sizeof extensions, value, size_out);
    if (what == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV || what == CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)
        return answer(&version, sizeof version, value, size_out);
    /* These keep the choice of plans the same on every machine. */
    if (what == CL_DEVICE_MAX_COMPUTE_UNITS) return answer(&units, sizeof units, value, size_out);
    if (what == CL_DEVICE_MAX_CLOCK_FREQUENCY) return answer(&megahertz, sizeof megahertz, value, size_out);
    return REAL(clGetDeviceInfo)(device, what, size, value, size_out);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts, const size_t *lengths,
                                     cl_int *status) {
    sleep(1);
    return REAL(clCreateProgramWithSource)(context, count, texts, lengths, status);
}
