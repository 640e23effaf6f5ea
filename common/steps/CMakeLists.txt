allot_library(allot_steps FOLDERS . PUBLIC allot_system allot_protocol)
allot_schema(allot_steps common/steps/messages.capnp common/steps/messages.h)
