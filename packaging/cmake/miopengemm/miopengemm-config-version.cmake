# The upstream release that this library stands in for.
set(PACKAGE_VERSION 1.1.6)
include("${CMAKE_CURRENT_LIST_DIR}/../miopen-cl/same-major-version.cmake")
