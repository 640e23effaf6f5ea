# The system's libraries that an installed allot links. The packages bring their own, and this file is empty there.
find_dependency(fmt)

if("embedded" IN_LIST allot_FIND_COMPONENTS)
  find_dependency(PkgConfig)
  pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
  pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
  pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
  pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
endif()
