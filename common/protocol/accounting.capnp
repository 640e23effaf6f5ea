@0x836eabb7a097b9eb;

# The twin of common/protocol/accounting.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::api::schema");

enum UsageBy {
  user @0;
  account @1;
  queue @2;
  node @3;
}

struct UsageRow {
  key @0 :Model.UsageKey;
  usage @1 :Model.UsageSum;
}

struct UsagePage {
  rows @0 :List(UsageRow);
  since @1 :Int64;
  until @2 :Int64;
  more @3 :Bool;
}

struct ReadUsage {
  since @0 :Int64;
  until @1 :Int64;
  continues @2 :Bool;
  by @3 :List(UsageBy);
  users @4 :List(Data);
  accounts @5 :List(Data);
  queues @6 :List(Data);
  nodes @7 :List(Data);
}

struct EventView {
  position @0 :UInt64;
  time @1 :Int64;
  kind @2 :Data;
  job @3 :Model.JobRef;
  name @4 :Data;
  user @5 :Data;
  state @6 :Data;
  attempt @7 :Model.Number;
  exitCode @8 :Model.Number;
  nodes @9 :List(Data);
  detail @10 :Data;
}

struct EventPage {
  events @0 :List(EventView);
  position @1 :UInt64;
  more @2 :Bool;
}

struct ReadEvents {
  after @0 :Model.Number;
  since @1 :Model.Number;
  jobs @2 :List(Model.JobRef);
  users @3 :List(Data);
  wait @4 :Int64;
}
