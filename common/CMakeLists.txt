# No I/O: all that the scheduler may use.
allot_library(allot_model FOLDERS model options text text/json site site/toml swf PUBLIC fmt::fmt)
target_compile_definitions(allot_model PUBLIC ALLOT_VERSION="${PROJECT_VERSION}")
# From fmt 12 on, fmt/core.h has fmt::format only on request. Before fmt 11 it is much quicker to compile than format.h.
target_compile_definitions(allot_model PUBLIC FMT_DEPRECATED_HEAVY_CORE)

allot_library(allot_system FOLDERS system PUBLIC allot_model Threads::Threads)

allot_library(allot_protocol FOLDERS protocol PUBLIC allot_model)
allot_schema(allot_protocol common/protocol/model.capnp
  common/protocol/codec.h common/site/site.h common/model/step.h common/model/views.h
  common/model/standby.h common/model/usage.h common/model/workload.h)
allot_schema(allot_protocol common/protocol/accounting.capnp common/protocol/accounting.h)
allot_schema(allot_protocol common/protocol/diagnostics.capnp common/protocol/diagnostics.h)
allot_schema(allot_protocol common/protocol/overview.capnp common/protocol/overview.h)
allot_schema(allot_protocol common/protocol/streams.capnp common/protocol/streams.h)
allot_schema(allot_protocol common/protocol/api.capnp common/protocol/api.h)
allot_schema(allot_protocol common/protocol/link.capnp common/protocol/link.h)

allot_library(allot_local FOLDERS local PUBLIC allot_system allot_protocol)

if(NOT ALLOT_CLIENT_ONLY)
  add_subdirectory(link)
  add_subdirectory(steps)
  add_subdirectory(stream)
endif()
