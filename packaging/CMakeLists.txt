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

# All that `cmake --install` needs, and none of the tests.
allot_targets_under(targets "${PROJECT_SOURCE_DIR}")
add_custom_target(installables DEPENDS ${targets})

include(debian/package.cmake)
