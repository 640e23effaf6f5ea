# A library, so that it is optimised as the cores are.
allot_library(fault_simulation FOLDERS simulation
  PUBLIC allot_replication allot_etcd allot_store allot_worker_core allot_link)
allot_tests(fault_tests SIMULATION FOLDERS . LINK fault_simulation)

if(NOT ALLOT_SANITIZER_REPORTS)
  add_test(NAME planted_bugs COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/plant-bugs" "${PROJECT_BINARY_DIR}")
endif()
