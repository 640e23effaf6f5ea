@0xb1400eb6568a2119;

# The twin of master/backup/archive.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";

$Cxx.namespace("allot::schema");

struct ArchivedRow {
  table @0 :UInt8;
  key @1 :Data;
  value @2 :Data;
}

struct ArchiveBlock {
  storeFormat @0 :UInt32;
  taken @1 :Int64;
  rows @2 :List(ArchivedRow);
  last @3 :Bool;
}
