# No I/O: all that the scheduler may use.
allot_library(allot_vocabulary FOLDERS vocabulary text text/json site site/toml swf PUBLIC fmt::fmt)

allot_library(allot_system FOLDERS system PUBLIC allot_vocabulary)

allot_library(allot_wire FOLDERS wire PUBLIC allot_vocabulary)
allot_schema(allot_wire common/wire/vocabulary.capnp
  common/wire/codec.h common/site/site.h common/vocabulary/step.h common/vocabulary/views.h
  common/vocabulary/usage.h common/vocabulary/workload.h)
allot_schema(allot_wire common/wire/accounting.capnp common/wire/accounting.h)
allot_schema(allot_wire common/wire/checkup.capnp common/wire/checkup.h)
allot_schema(allot_wire common/wire/overview.capnp common/wire/overview.h)
allot_schema(allot_wire common/wire/api.capnp common/wire/api.h)
allot_schema(allot_wire common/wire/link.capnp common/wire/link.h)

allot_library(allot_local FOLDERS local PUBLIC allot_system allot_wire)

if(NOT ALLOT_CLIENT_ONLY)
  add_subdirectory(link)
  add_subdirectory(steps)
endif()
