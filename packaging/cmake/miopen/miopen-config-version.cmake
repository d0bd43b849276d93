# The upstream release that this library stands in for.
set(PACKAGE_VERSION 2.20.0)
include("${CMAKE_CURRENT_LIST_DIR}/../miopen-cl/same-major-version.cmake")
