// The OpenCL types that the other headers use.

#ifndef MIOPENGEMM_PLATFORM_HPP
#define MIOPENGEMM_PLATFORM_HPP

#include <CL/cl.h>

#endif
