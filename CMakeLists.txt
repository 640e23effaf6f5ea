cmake_minimum_required(VERSION 3.25)
project(allot VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A resource manager for small clusters")

option(ALLOT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ALLOT_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/schemas.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(common)
add_subdirectory(master)
add_subdirectory(worker)
add_subdirectory(client)
add_subdirectory(systemd)

# The links through which each dialect's commands reach `allot`.
install(DIRECTORY "${PROJECT_BINARY_DIR}/libexec/" DESTINATION libexec)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()

if(ALLOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(integration)
  add_subdirectory(benchmarks)
endif()
