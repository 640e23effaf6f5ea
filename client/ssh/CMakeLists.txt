# It is loaded into sshd, so it brings no library and no sanitizer with it.
add_library(allot-ssh-account MODULE account.cpp)
allot_compile_settings(allot-ssh-account)
target_compile_options(allot-ssh-account PRIVATE -fno-sanitize=all -fvisibility=default)
target_link_options(allot-ssh-account PRIVATE -fno-sanitize=all LINKER:--as-needed)
set_target_properties(allot-ssh-account PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/allot")
install(TARGETS allot-ssh-account DESTINATION lib/allot)
add_dependencies(allot_commands allot-ssh-account)

configure_file(allot-ssh-shell "${PROJECT_BINARY_DIR}/bin/allot-ssh-shell" COPYONLY)
install(PROGRAMS allot-ssh-shell TYPE BIN)
