pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

allot_library(allot_link FOLDERS . PUBLIC allot_system PRIVATE PkgConfig::zmq PkgConfig::sodium)
