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
find_library(RE2_ARCHIVE libre2.a REQUIRED)  # static, so that no command pays for loading it
allot_library(allot_commands FOLDERS ${folders} PUBLIC allot_terminal allot_steps PRIVATE "${RE2_ARCHIVE}")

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
