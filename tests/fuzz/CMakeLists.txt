allot_library(fuzz_engine FOLDERS engine PUBLIC allot_system)
target_link_options(fuzz_engine INTERFACE LINKER:--wrap=open,--wrap=connect,--wrap=vfork,--wrap=glob)

# Both drivers are compiled in every build: libFuzzer's, and a test that runs the samples.
allot_folder_units(test_unit .)
add_library(fuzz_test_driver OBJECT ${test_unit})
add_library(fuzz_main OBJECT main.cpp)
foreach(driver fuzz_test_driver fuzz_main)
  allot_compile_settings(${driver})
  target_compile_options(${driver} PRIVATE -O0)
  target_link_libraries(${driver} PUBLIC fuzz_engine)
endforeach()

# allot_fuzzers(FOLDER library...): the program fuzz-FOLDER, or the test fuzz_FOLDER_tests. There are two, because the
# commands and the daemons use some names for different things.
function(allot_fuzzers folder)
  if(ALLOT_FUZZ)
    allot_folder_units(units ${folder})
    add_executable(fuzz-${folder} ${units})
    allot_compile_settings(fuzz-${folder})
    target_link_libraries(fuzz-${folder} PRIVATE fuzz_main ${ARGN})
    target_link_options(fuzz-${folder} PRIVATE -fsanitize=fuzzer)
  else()
    allot_tests(fuzz_${folder}_tests FOLDERS ${folder} LINK fuzz_test_driver ${ARGN})
  endif()
endfunction()

allot_fuzzers(client allot_commands allot_api)
allot_fuzzers(daemons allot_replication allot_simulate allot_worker_core allot_node allot_pmi allot_link allot_gateway
              allot_stream_services allot_etcd_gateway)
