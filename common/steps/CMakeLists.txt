allot_library(allot_steps FOLDERS . PUBLIC allot_local)
allot_schema(allot_steps common/steps/messages.capnp common/steps/messages.h)
