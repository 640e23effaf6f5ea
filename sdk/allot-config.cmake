# find_package(allot) gives allot::client. With COMPONENTS embedded it also gives allot::embedded, which links the
# daemons' libraries.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
include("${CMAKE_CURRENT_LIST_DIR}/client.cmake")

if("embedded" IN_LIST allot_FIND_COMPONENTS)
  find_dependency(PkgConfig)
  pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
  pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
  pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
  pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
  include("${CMAKE_CURRENT_LIST_DIR}/embedded.cmake")
endif()
