allot_source_folders(folders commands library options output steps)
allot_tests(client_tests FOLDERS ${folders} LINK allot_commands)

# Each dialect has a program of its own, NAME_tests.
allot_source_folders(folders dialects)
list(FILTER folders INCLUDE REGEX "^dialects/[^/]+$")
foreach(folder IN LISTS folders)
  get_filename_component(dialect "${folder}" NAME)
  allot_source_folders(sources "${folder}")
  allot_tests(${dialect}_tests FOLDERS ${sources} LINK allot_commands)
endforeach()
