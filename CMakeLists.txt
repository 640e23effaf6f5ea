cmake_minimum_required(VERSION 3.25)
project(allot VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A resource manager for small clusters")

option(ALLOT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ALLOT_WERROR "Treat warnings as errors" OFF)

include(cmake/targets.cmake)
include(cmake/schemas.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(common)
add_subdirectory(master)
add_subdirectory(worker)
add_subdirectory(client)

if(ALLOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(integration)
endif()
