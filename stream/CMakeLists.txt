pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

allot_library(allot_stream_services FOLDERS . files PUBLIC allot_stream allot_client allot_node
              PRIVATE PkgConfig::xxhash)
allot_schema(allot_stream_services stream/files/messages.capnp stream/files/messages.h)
allot_program(allot-stream main.cpp allot_stream_services)
add_dependencies(allot-worker allot-stream)
add_dependencies(allot-master allot-stream)
