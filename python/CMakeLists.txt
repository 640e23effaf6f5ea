# Debian's Python looks here. A build has the same layout, so the package finds its programs in both.
set(folder lib/python3/dist-packages)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/allot" "${PROJECT_BINARY_DIR}/${folder}/allot" SYMBOLIC)
install(DIRECTORY allot DESTINATION ${folder} PATTERN __pycache__ EXCLUDE)

# For an Executor in a Python that has none. The packages bring a copy instead.
find_path(CLOUDPICKLE cloudpickle/cloudpickle.py PATH_SUFFIXES lib/python3/dist-packages lib/python3.12/site-packages
          PATHS ENV CMAKE_PREFIX_PATH /usr)
if(CLOUDPICKLE)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/allot/python")
  file(CREATE_LINK "${CLOUDPICKLE}/cloudpickle" "${PROJECT_BINARY_DIR}/lib/allot/python/cloudpickle" SYMBOLIC)
endif()
