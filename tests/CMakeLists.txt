find_package(GTest REQUIRED)
set(CMAKE_BUILD_RPATH "${PROJECT_BINARY_DIR}/lib/allot")  # for the module that the commands load

add_custom_target(unit_tests)

# allot_tests(NAME [SIMULATION] FOLDERS folder... LINK library...): unit tests, or simulations, which need -O2.
function(allot_tests name)
  cmake_parse_arguments(arg "SIMULATION" "" "FOLDERS;LINK" ${ARGN})
  allot_folder_units(units ${arg_FOLDERS})
  add_executable(${name} ${units})
  allot_compile_settings(${name})
  target_compile_options(${name} PRIVATE -O0)  # test bodies are large and run once
  target_compile_definitions(${name} PRIVATE ALLOT_SITES="integration/sites")
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gmock_main)
  allot_sanitizer_defaults(${name} stderr)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  if(NOT arg_SIMULATION)
    add_dependencies(unit_tests ${name})
    set_tests_properties(${name} PROPERTIES LABELS unit)
  endif()
endfunction()

add_test(NAME type_names COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-type-names")

add_subdirectory(common)
add_subdirectory(master)
add_subdirectory(worker)
add_subdirectory(client)
add_subdirectory(gateway)
add_subdirectory(stream)
add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(sanitizers)
add_subdirectory(sdk)
