find_package(GTest REQUIRED)
set(CMAKE_BUILD_RPATH "${PROJECT_BINARY_DIR}/lib/allot")  # for the module that the commands load

# allot_tests(NAME FOLDERS folder... LINK library...)
function(allot_tests name)
  cmake_parse_arguments(arg "" "" "FOLDERS;LINK" ${ARGN})
  allot_folder_units(units ${arg_FOLDERS})
  add_executable(${name} ${units})
  allot_compile_settings(${name})
  target_compile_options(${name} PRIVATE -O0)  # test bodies are large and run once
  target_compile_definitions(${name} PRIVATE ALLOT_SITES="integration/sites")
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gmock_main)
  allot_sanitizer_defaults(${name} stderr)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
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
