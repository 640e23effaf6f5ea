allot_library(allot_steps FOLDERS . PUBLIC allot_system allot_wire)
allot_schema(allot_steps common/steps/messages.capnp common/steps/messages.h)
