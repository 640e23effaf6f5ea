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
# Static, so that no command pays for loading it, unless it is a release that would bring all of Abseil.
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
find_library(RE2_ARCHIVE libre2.a)
set(re2 PkgConfig::re2)
if(RE2_ARCHIVE AND NOT re2_STATIC_LIBRARIES MATCHES absl)
  set(re2 "${RE2_ARCHIVE}")
endif()
allot_library(allot_commands FOLDERS ${folders} PUBLIC allot_terminal allot_steps PRIVATE "${re2}")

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
add_custom_command(TARGET allot POST_BUILD COMMAND allot make-links)
