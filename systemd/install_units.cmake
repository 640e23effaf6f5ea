# Run by `cmake --install`: writes the units in ${templates}, with this prefix in their commands.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
cmake_path(APPEND prefix bin OUTPUT_VARIABLE bin)
string(REPLACE "%" "%%" bin "${bin}")
foreach(unit allot-master.service allot-worker.service allot-jobs.service)
  cmake_path(APPEND prefix lib/systemd/system ${unit} OUTPUT_VARIABLE installed)
  message(STATUS "Installing: $ENV{DESTDIR}${installed}")
  # Not configure_file, which would take systemd's @groups of system calls for variables.
  file(READ "${templates}/${unit}.in" text)
  string(REPLACE "@bin@" "${bin}" text "${text}")
  file(WRITE "$ENV{DESTDIR}${installed}" "${text}")
  file(CHMOD "$ENV{DESTDIR}${installed}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${installed}")
endforeach()
