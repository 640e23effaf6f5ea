pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)

# No I/O, so that a simulation can drive it beside the master's core.
allot_library(allot_worker_core FOLDERS core PUBLIC allot_protocol)

# What the node's three programs share.
allot_library(allot_node FOLDERS protocol host PUBLIC allot_local)
allot_schema(allot_node worker/protocol/node.capnp worker/protocol/messages.h)
allot_schema(allot_node worker/protocol/transfer.capnp worker/protocol/transfer.h)
allot_schema(allot_node worker/protocol/container.capnp worker/protocol/container.h)

allot_library(allot_worker FOLDERS hardware daemon PUBLIC allot_worker_core allot_node allot_link
              PRIVATE PkgConfig::hwloc ${CMAKE_DL_LIBS})
allot_program(allot-worker main.cpp allot_worker)

# Neither ZeroMQ nor hwloc: there is a supervisor for each running job, and each start of a job copies it.
allot_library(allot_supervisor FOLDERS launch steps supervisor PUBLIC allot_node allot_steps PRIVATE rt)
allot_program(allot-supervisor supervisor/main.cpp allot_supervisor)
allot_link_runtime_statically(allot-supervisor)
add_dependencies(allot-worker allot-supervisor)

allot_library(allot_container FOLDERS container PUBLIC allot_node)
allot_program(allot-container container/main.cpp allot_container)
allot_link_runtime_statically(allot-container)
add_dependencies(allot-supervisor allot-container)

allot_program(allot-access access/main.cpp allot_node)

add_subdirectory(steps)
