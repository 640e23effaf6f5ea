set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
# Staged under DESTDIR, so that the units name /usr and not the staging folder.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_PACKAGE_CONTACT "allot <allot@example.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "resource manager for small clusters")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"allot queues batch jobs and runs them on one node or a few hundred. It takes
scripts that were written for Slurm, TORQUE, LSF, Grid Engine or HTCondor.
Their commands stay off PATH until a user asks for them, so it can be
installed beside any of them. Installing it starts nothing.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
# A mail server to send jobs' mail, and what a program needs to link the libraries.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "default-mta | mail-transport-agent, libcapnp-dev, libfmt-dev, libhwloc-dev, librocksdb-dev, libsodium-dev, libzmq3-dev")

set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_POST_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/installed_size.cmake")

include(CPack)
