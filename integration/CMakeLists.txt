# One test for each folder that has pytest files.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "*/test_*.py")
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)

foreach(folder IN LISTS folders)
  add_test(
    NAME integration_${folder}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" integration/${folder}
            "--junit-xml=${PROJECT_BINARY_DIR}/reports/integration_${folder}.xml"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(integration_${folder} PROPERTIES
    ENVIRONMENT "ALLOT_BIN=${PROJECT_BINARY_DIR}/bin"
    LABELS integration
    TIMEOUT 3600)
endforeach()

add_subdirectory(releases)
