cmake_minimum_required(VERSION 3.25)
project(allot VERSION 0.2.0 LANGUAGES CXX DESCRIPTION "A resource manager for small clusters")

option(ALLOT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ALLOT_CLIENT_ONLY "For FetchContent: only allot::client, which needs none of the daemons' libraries" OFF)
option(ALLOT_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/schemas.cmake)
include(cmake/sanitizers.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# Inside another project, only what that links is built, and nothing is installed.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(on_demand EXCLUDE_FROM_ALL)
endif()
set(folders common master worker client stream gateway sdk)
if(ALLOT_CLIENT_ONLY)
  set(folders common client/library sdk)
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(${folder} ${on_demand})
endforeach()

if(PROJECT_IS_TOP_LEVEL AND NOT ALLOT_CLIENT_ONLY)
  # The links through which each dialect's commands reach `allot`.
  install(DIRECTORY "${PROJECT_BINARY_DIR}/libexec/" DESTINATION libexec)
  add_subdirectory(python)
  add_subdirectory(systemd)
  add_subdirectory(packaging)
endif()

if(ALLOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(integration)
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
  # With unit_tests, it covers everything. See scripts/test.
  allot_targets_under(targets "${PROJECT_SOURCE_DIR}")
  get_target_property(unit_tests unit_tests MANUALLY_ADDED_DEPENDENCIES)
  list(REMOVE_ITEM targets unit_tests ${unit_tests})
  add_custom_target(all_but_unit_tests)
  add_dependencies(all_but_unit_tests ${targets})
endif()
