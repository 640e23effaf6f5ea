# Static, because most of the shared library would be loaded and never run. But TSan knows what to ignore by that
# library's name, and Debian names what the archive needs by paths outside a cross build's sysroot.
find_package(RocksDB CONFIG REQUIRED)
set(rocksdb RocksDB::rocksdb)
if(ALLOT_SANITIZER_REPORTS OR CMAKE_CROSSCOMPILING)
  set(rocksdb RocksDB::rocksdb-shared)
endif()

add_subdirectory(scheduler)
add_subdirectory(simulate)

allot_library(allot_store FOLDERS store PUBLIC allot_system
              PRIVATE "$<BUILD_INTERFACE:${rocksdb}>" "$<INSTALL_INTERFACE:PkgConfig::rocksdb>")

# The master without I/O: it sees its store as Tables, and takes only keys and hashes from allot_link.
allot_library(allot_master_core FOLDERS records backup handlers
  core core/clients core/effects core/jobs core/nodes core/providers core/runs core/steps
  PUBLIC allot_scheduler allot_protocol PRIVATE allot_link)
allot_schema(allot_master_core master/scheduler/types/records.capnp master/scheduler/types/records.h)
allot_schema(allot_master_core master/records/stored.capnp master/records/stored.h)
allot_schema(allot_master_core master/records/job_title.capnp master/records/job_title.h)
allot_schema(allot_master_core master/records/pending_submission.capnp master/records/pending_submission.h)
allot_schema(allot_master_core master/backup/archive.capnp master/backup/archive.h)

allot_library(allot_replication FOLDERS replication PUBLIC allot_master_core)
allot_schema(allot_replication master/replication/messages.capnp master/replication/messages.h)

allot_library(allot_etcd FOLDERS etcd PUBLIC allot_protocol)
allot_schema(allot_etcd master/etcd/calls.capnp master/etcd/calls.h)

allot_library(allot_master FOLDERS daemon PUBLIC allot_local PRIVATE allot_replication allot_etcd allot_store allot_link)

allot_program(allot-master main.cpp allot_master allot_simulate)

# Apart from the master, which so loads no TLS library and never waits for a name server.
find_package(OpenSSL 3 REQUIRED)
allot_library(allot_outbound FOLDERS post PUBLIC allot_system OpenSSL::SSL)
allot_program(allot-post post/main.cpp allot_outbound)
allot_library(allot_etcd_gateway FOLDERS etcd/program PUBLIC allot_model PRIVATE OpenSSL::Crypto)
allot_program(allot-etcd etcd/program/main.cpp allot_etcd_gateway allot_etcd allot_outbound)
