include(CMakePackageConfigHelpers)
set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/allot")

# allot_public_library(NAME LIBRARY...): allot::NAME, from the folder NAME. Its users see include/ and nothing else of
# the tree, and need no more than C++17.
function(allot_public_library name)
  set(target allot_sdk_${name})
  allot_library(${target} FOLDERS ${name} PRIVATE ${ARGN})
  add_library(allot::${name} ALIAS ${target})
  target_include_directories(${target} PRIVATE include)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_INCLUDE_DIRECTORIES
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>;$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  install(FILES include/allot/${name}.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/allot")
  allot_export(${target} ${name})
  install(EXPORT ${name} NAMESPACE allot:: DESTINATION "${package_directory}")
endfunction()

# allot_export(TARGET SET): installs it, and whichever of our libraries it links, each once.
function(allot_export target set)
  get_target_property(exported ${target} ALLOT_EXPORTED)
  if(exported)
    return()
  endif()
  set_target_properties(${target} PROPERTIES ALLOT_EXPORTED ON)
  install(TARGETS ${target} EXPORT ${set} ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/allot")
  get_target_property(libraries ${target} LINK_LIBRARIES)
  list(FILTER libraries INCLUDE REGEX "^allot_")
  foreach(library IN LISTS libraries)
    allot_export(${library} ${set})
  endforeach()
endfunction()

allot_public_library(client allot_client)

if(NOT ALLOT_CLIENT_ONLY)
  allot_public_library(embedded allot_client allot_master allot_worker)
  target_link_libraries(allot_sdk_embedded PUBLIC allot::client)
  set(built "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/bin>")
  set(installed "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_BINDIR}>")
  target_compile_definitions(allot_sdk_embedded PUBLIC "ALLOT_PROGRAM_DIRECTORY=\"${built}${installed}\"")
  add_dependencies(allot_sdk_embedded allot-supervisor)
endif()

write_basic_package_version_file(allot-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES allot-config.cmake dependencies.cmake "${CMAKE_CURRENT_BINARY_DIR}/allot-config-version.cmake"
        DESTINATION "${package_directory}")
