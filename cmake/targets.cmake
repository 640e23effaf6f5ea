# Each folder is compiled as one unit. Parsing the standard library costs more than most of our files do, so this
# makes a cold build and a cold clang-tidy several times faster. Names in anonymous namespaces must therefore be
# unique within a folder. A main.cpp is left to allot_program.
function(allot_folder_units result)
  set(units "")
  foreach(folder IN LISTS ARGN)
    get_filename_component(folder "${folder}" ABSOLUTE)
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${folder}/*.cpp")
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
    list(JOIN sources "" text)
    file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${folder}")
    set(unit "${PROJECT_BINARY_DIR}/units/${name}.cpp")
    file(CONFIGURE OUTPUT "${unit}" CONTENT "${text}")
    list(APPEND units "${unit}")
  endforeach()
  set(${result} "${units}" PARENT_SCOPE)
endfunction()

function(allot_compile_settings target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections
    # g++ 12 raises these falsely inside std::string, std::optional and std::variant, and for every folder unit.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage>
    # Clang raises these inside libstdc++ 12, and wherever the value of a TRY is not needed.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations -Wno-unused-result>
    $<$<BOOL:${ALLOT_WERROR}>:-Werror>)
endfunction()

# allot_library(NAME FOLDERS folder... [PUBLIC library...] [PRIVATE library...])
function(allot_library name)
  cmake_parse_arguments(arg "" "" "FOLDERS;PUBLIC;PRIVATE" ${ARGN})
  allot_folder_units(units ${arg_FOLDERS})
  add_library(${name} STATIC ${units})
  allot_compile_settings(${name})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# allot_program(NAME MAIN library...)
function(allot_program name main)
  add_executable(${name} ${main})
  allot_compile_settings(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  allot_sanitizer_defaults(${name} "${ALLOT_SANITIZER_REPORTS}")
  target_link_options(${name} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  # CMake would end a search path of the build's own with an empty entry, which means the working directory.
  set_target_properties(${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name})
endfunction()

# For a program that starts with every command or job: loading the C++ runtime would cost it more than its work does.
function(allot_link_runtime_statically name)
  target_sources(${name} PRIVATE "${PROJECT_SOURCE_DIR}/common/fmt_runtime.cpp")
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
endfunction()

# allot_targets_under(RESULT DIRECTORY): every target that has been defined there or below so far.
function(allot_targets_under result directory)
  get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    allot_targets_under(more "${child}")
    list(APPEND targets ${more})
  endforeach()
  set(${result} "${targets}" PARENT_SCOPE)
endfunction()
