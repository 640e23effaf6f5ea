# allot_source_folders(RESULT ROOT...): the folders at or under the roots that hold sources.
function(allot_source_folders result)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE globs)
  file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${globs})
  list(TRANSFORM folders REPLACE "/[^/]*$" "")
  list(REMOVE_DUPLICATES folders)
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()

add_subdirectory(library)

allot_library(allot_terminal FOLDERS options output PUBLIC allot_client)

allot_source_folders(folders commands dialects program steps)
allot_library(allot_commands FOLDERS ${folders} PUBLIC allot_terminal allot_steps PRIVATE ${CMAKE_DL_LIBS})

pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
add_library(allot-regexp MODULE regexp/main.cpp)
allot_compile_settings(allot-regexp)
target_link_libraries(allot-regexp PRIVATE PkgConfig::re2)
set_target_properties(allot-regexp PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/allot")
install(TARGETS allot-regexp DESTINATION lib/allot)
add_dependencies(allot_commands allot-regexp)

# Every folder directly under dialects/ is a dialect.
list(FILTER folders INCLUDE REGEX "^dialects/[^/]+$")
list(TRANSFORM folders REPLACE "dialects/(.+)" "namespace \\1 { const Dialect& dialect()<semicolon> }\n"
     OUTPUT_VARIABLE declarations)
list(JOIN declarations "" declarations)
string(REPLACE "<semicolon>" ";" declarations "${declarations}")
list(TRANSFORM folders REPLACE "dialects/(.+)" "&\\1::dialect()" OUTPUT_VARIABLE addresses)
list(JOIN addresses ", " addresses)
configure_file(dialects/registry.cpp.in "${PROJECT_BINARY_DIR}/generated/client/dialects/registry.cpp" @ONLY)
target_sources(allot_commands PRIVATE "${PROJECT_BINARY_DIR}/generated/client/dialects/registry.cpp")

allot_program(allot main.cpp allot_commands)
allot_link_runtime_statically(allot)
set_target_properties(allot PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/allot")
add_custom_command(TARGET allot POST_BUILD COMMAND allot make-links)

add_subdirectory(ssh)
