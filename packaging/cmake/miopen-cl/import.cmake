# Through real paths, because /lib is often a link to /usr/lib and /include does not exist.
get_filename_component(MIOPEN_CL_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(MIOPEN_CL_PREFIX "${MIOPEN_CL_PREFIX}/../../.." ABSOLUTE)

# Defines the imported `target`, and upstream's variables under each spelling that follows it.
function(miopen_cl_import target)
  if(NOT TARGET ${target})
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${MIOPEN_CL_PREFIX}/lib/lib${target}.so.1.0"
      IMPORTED_SONAME "lib${target}.so.1"
      INTERFACE_INCLUDE_DIRECTORIES "${MIOPEN_CL_PREFIX}/include"
      INTERFACE_LINK_LIBRARIES OpenCL::OpenCL)
  endif()
  foreach(name ${ARGN})
    set(${name}_INCLUDE_DIR "${MIOPEN_CL_PREFIX}/include" PARENT_SCOPE)
    set(${name}_INCLUDE_DIRS "${MIOPEN_CL_PREFIX}/include" PARENT_SCOPE)
    set(${name}_LIBRARY ${target} PARENT_SCOPE)
    set(${name}_LIBRARIES ${target} PARENT_SCOPE)
  endforeach()
endfunction()
