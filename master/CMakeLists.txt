pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)

add_subdirectory(scheduler)
add_subdirectory(simulate)
add_subdirectory(web)

allot_library(allot_store FOLDERS store PUBLIC allot_system PRIVATE PkgConfig::rocksdb)

# The master without I/O: it sees its store as Tables, and takes only keys and hashes from allot_link.
allot_library(allot_master_core FOLDERS server/records server/backup server/core server/requests
  PUBLIC allot_scheduler allot_wire PRIVATE allot_link)
target_compile_definitions(allot_master_core PRIVATE ALLOT_VERSION="${PROJECT_VERSION}")
allot_schema(allot_master_core master/scheduler/records.capnp master/scheduler/records.h)
allot_schema(allot_master_core master/server/records/stored.capnp master/server/records/stored.h)
allot_schema(allot_master_core master/server/records/draft.capnp master/server/records/draft.h)
allot_schema(allot_master_core master/server/backup/archive.capnp master/server/backup/archive.h)

allot_library(allot_server FOLDERS server/shell PUBLIC allot_local PRIVATE allot_master_core allot_store allot_link)

allot_program(allot-master main.cpp allot_server allot_simulate)
target_compile_definitions(allot-master PRIVATE ALLOT_VERSION="${PROJECT_VERSION}")
