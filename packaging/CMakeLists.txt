allot_targets_under(targets "${PROJECT_SOURCE_DIR}")

add_executable(make-manuals manuals/main.cpp)
allot_compile_settings(make-manuals)
target_compile_options(make-manuals PRIVATE -O0)  # it runs once
target_link_libraries(make-manuals PRIVATE allot_commands)
add_custom_command(
  OUTPUT man/man1/allot.1.gz
  COMMAND rm -rf man
  COMMAND make-manuals "${PROJECT_BINARY_DIR}/bin" man
  COMMAND gzip -9nr man
  DEPENDS make-manuals ${targets}
  COMMENT "Writing the man pages")

# All that `cmake --install` needs, and none of the tests.
add_custom_target(installables ALL DEPENDS man/man1/allot.1.gz)

install(DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/man/" TYPE MAN)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" TYPE DOC)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" TYPE DOC)
install(FILES profile.sh DESTINATION share/allot)
install(FILES completions/allot.bash DESTINATION share/bash-completion/completions RENAME allot)
install(FILES completions/allot.fish DESTINATION share/fish/vendor_completions.d)
# Debian's zsh looks here under /usr, and in site-functions under /usr/local.
install(FILES completions/allot.zsh DESTINATION share/zsh/vendor-completions RENAME _allot)
install(FILES completions/allot.zsh DESTINATION share/zsh/site-functions RENAME _allot)
