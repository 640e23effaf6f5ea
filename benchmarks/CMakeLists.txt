# Built and linted with the tests. scripts/bench runs them.
find_package(benchmark REQUIRED)

# allot_benchmark(NAME FOLDERS folder... LINK library...)
function(allot_benchmark name)
  cmake_parse_arguments(arg "" "" "FOLDERS;LINK" ${ARGN})
  allot_folder_units(units ${arg_FOLDERS})
  add_executable(${name} ${units})
  allot_compile_settings(${name})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks")
endfunction()

file(GLOB lists CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(list IN LISTS lists)
  get_filename_component(folder "${list}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
