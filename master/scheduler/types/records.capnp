@0xa812f4826f0f3443;

# The twin of master/scheduler/types/records.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::schema");

struct Rerun {
  task @0 :UInt64;
  nextAttempt @1 :UInt32;
  failures @2 :UInt32;
  chargedUntil @3 :Model.Number;
  notBefore @4 :Model.Number;
  demand @5 :Model.Demand;
}

struct DependencyTerm {
  after @0 :Model.After;
  job @1 :UInt64;
  awaited @2 :List(Model.TaskRange);
  possibleFor @3 :List(Model.TaskRange);
  sawFailure @4 :Bool;
  ofSeveral @5 :Bool;
  delay @6 :Int64;
}

struct OpenDependency {
  unmet @0 :List(Model.TaskRange);
  terms @1 :List(DependencyTerm);
}

struct Seniority {
  since @0 :Int64;
  ownUsage @1 :Float64;
  allUsage @2 :Float64;
}

struct UntoldEnd {
  tasks @0 :List(Model.TaskRange);
  succeeded @1 :Bool;
}

struct Progress {
  job @0 :UInt64;
  waiting @1 :List(Model.TaskRange);
  held @2 :List(Model.TaskRange);
  reruns @3 :List(Rerun);
  completed @4 :UInt32;
  failed @5 :UInt32;
  cancelled @6 :UInt32;
  firstStarted @7 :Model.Number;
  dependencies @8 :List(OpenDependency);
  seniority @9 :Seniority;
  offset @10 :UInt32;
  untold @11 :List(UntoldEnd);
  delayedUntil @12 :Model.Number;
}

struct UsageRecord {
  user @0 :Data;
  account @1 :Data;
  cpuSeconds @2 :Float64;
  asOf @3 :Int64;
  groups @4 :List(Data);
  uid @5 :Model.Number;
}
