# find_package(allot) gives allot::client. With COMPONENTS embedded it also gives allot::embedded, which links the
# daemons' libraries.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/client.cmake")

if("embedded" IN_LIST allot_FIND_COMPONENTS)
  include("${CMAKE_CURRENT_LIST_DIR}/embedded.cmake")
endif()
