@0xd3a95e71c46b82f9;

# The twin of calls.h. A master may start an allot-etcd of a later release, so only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::etcd::schema");

struct Call {
  id @0 :UInt64;
  member @1 :Data;
  cluster @2 :Data;
  holdsLease @3 :Bool;
  desired @4 :Model.Term;
  expected @5 :Model.Term;
}

struct Answer {
  id @0 :UInt64;
  failure @1 :Data;
  term @2 :Model.Term;
  leased @3 :Bool;
}
