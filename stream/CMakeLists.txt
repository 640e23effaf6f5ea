allot_library(allot_stream_services FOLDERS . files PUBLIC allot_stream allot_client allot_node)
allot_program(allot-stream main.cpp allot_stream_services)
add_dependencies(allot-worker allot-stream)
add_dependencies(allot-master allot-stream)
