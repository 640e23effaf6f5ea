allot_tests(model_tests FOLDERS model options site text LINK allot_model)

file(GLOB suites CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
