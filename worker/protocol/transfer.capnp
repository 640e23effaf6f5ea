@0xf1c84a7d92e3b605;

# The twin of transfer.h. A supervisor may start an allot-stream of a later release, so only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::worker::schema");

struct TransferOrder {
  job @0 :Model.Job;
  run @1 :Model.Run;
  node @2 :Data;
  clusterDirectory @3 :Data;
  cache @4 :Data;
  hasBegun @5 :Bool;
  outcome @6 :Model.Outcome;
  patience @7 :Int64;
}

struct TransferReport {
  activity @0 :Data;
  isLast @1 :Bool;
  failure @2 :Data;
  remark @3 :Data;
  isNeedless @4 :Bool;
}
