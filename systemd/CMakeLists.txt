allot_program(allot-sendmail sendmail/main.cpp allot_local)

# Units hold absolute paths, and the prefix is known only when installing.
install(CODE "set(templates [[${CMAKE_CURRENT_SOURCE_DIR}]])")
install(SCRIPT install_units.cmake)
install(FILES allot-mail.socket allot-mail@.service DESTINATION lib/systemd/system)
install(FILES allot.sysusers DESTINATION lib/sysusers.d RENAME allot.conf)
install(FILES allot.tmpfiles DESTINATION lib/tmpfiles.d RENAME allot.conf)
