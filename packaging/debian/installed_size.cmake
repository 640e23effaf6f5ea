# Run by CPack on the finished package. It counts each link to `allot` as a copy, and so would have apt ask for
# hundreds of megabytes.
execute_process(
  COMMAND sh -ec [[
    size=$(dpkg-deb --fsys-tarfile "$1" | wc -c)
    mkdir control
    ar p "$1" control.tar.gz | tar -xzf - -C control
    sed -i "s/^Installed-Size: .*/Installed-Size: $((size / 1024))/" control/control
    tar --owner=0 --group=0 -czf control.tar.gz -C control .
    ar r "$1" control.tar.gz
  ]] sh "${CPACK_PACKAGE_FILES}"
  WORKING_DIRECTORY "${CPACK_TOPLEVEL_DIRECTORY}"
  COMMAND_ERROR_IS_FATAL ANY)
