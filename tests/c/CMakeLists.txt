# Uses an installed tree as any other project would.
cmake_minimum_required(VERSION 3.20)
project(miopen_cl_tests C CXX)
enable_testing()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
# Otherwise warnings in the library's headers would be hidden.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-g -Wall -Wextra -Werror)

find_package(miopen 3 QUIET)
if(miopen_FOUND)
  message(FATAL_ERROR "Version ${miopen_VERSION} passed for another major version")
endif()
find_package(miopengemm 1.1 REQUIRED)
find_package(miopen 2.18 REQUIRED)

function(add_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# The sanitizer replaces the allocator of the whole process, so it sees the library's leaks and double frees too.
function(add_sanitized_program name)
  add_program(${name} ${ARGN} -fsanitize=address)
  target_compile_options(${name} PRIVATE -fsanitize=address)
  # NVIDIA's driver maps memory in the shadow gap. The leak checker's guess at where glibc keeps the thread-local
  # storage of a loaded library is sometimes wrong, and then it crashes.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "ASAN_OPTIONS=protect_shadow_gap=0:intercept_tls_get_addr=0;LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/driver_leaks.txt")
endfunction()

add_sanitized_program(convolution convolution.c MIOpen)
add_sanitized_program(pooling pooling.c ${MIOPEN_LIBRARIES})
add_sanitized_program(gemm_cxx gemm.cpp miopengemm)
add_program(descriptors descriptors.c MIOpen)

# It must not link the library that it unloads.
add_executable(unload unload.c)
target_include_directories(unload PRIVATE $<TARGET_PROPERTY:MIOpen,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(unload OpenCL dl pthread)
add_test(NAME unload COMMAND unload $<TARGET_FILE:MIOpen>)

# Valgrind sees the library's own reads and writes, but would take minutes over an OpenCL compiler.
find_program(VALGRIND valgrind)
if(VALGRIND)
  add_test(NAME descriptors_valgrind
    COMMAND ${VALGRIND} --quiet --error-exitcode=1 --leak-check=full --errors-for-leak-kinds=definite $<TARGET_FILE:descriptors>)
endif()

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  foreach(package miopen miopengemm)
    pkg_check_modules(pc_${package} REQUIRED IMPORTED_TARGET ${package})
  endforeach()
  add_program(demo_pkg_config ../../examples/demo.c PkgConfig::pc_miopen m)
  add_program(gemm_pkg_config gemm.cpp PkgConfig::pc_miopengemm)
endif()
