/* Stands before Oclgrind and calls its device a CPU, so that the library chooses its CPU kernels. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *size_out) {
    __typeof__(clGetDeviceInfo) *real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
    cl_int status = real(device, what, size, value, size_out);
    if (value && what == CL_DEVICE_TYPE) *(cl_device_type *)value = CL_DEVICE_TYPE_CPU;
    if (value && what == CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) *(cl_uint *)value = 8;
    return status;
}
