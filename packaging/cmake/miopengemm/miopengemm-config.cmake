include(CMakeFindDependencyMacro)
find_dependency(OpenCL)
include("${CMAKE_CURRENT_LIST_DIR}/../miopen-cl/import.cmake")
miopen_cl_import(miopengemm MIOPENGEMM miopengemm)
