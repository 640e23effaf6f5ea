# Debian's Python looks here. A build has the same layout, so the package finds its programs in both.
set(folder lib/python3/dist-packages)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/allot" "${PROJECT_BINARY_DIR}/${folder}/allot" SYMBOLIC)
install(DIRECTORY allot DESTINATION ${folder} PATTERN __pycache__ EXCLUDE)
