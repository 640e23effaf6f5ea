@0xbf0615d3a4c92f33;

# The twin of common/protocol/overview.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::api::schema");

struct Bucket {
  upTo @0 :Int64;
  count @1 :UInt64;
}

struct Histogram {
  buckets @0 :List(Bucket);
  count @1 :UInt64;
  sumSeconds @2 :Float64;
}

struct Statistics {
  since @0 :Int64;
  started @1 :UInt64;
  completed @2 :UInt64;
  failed @3 :UInt64;
  cancelled @4 :UInt64;
  requeued @5 :UInt64;
  waits @6 :Histogram;
  decisions @7 :Histogram;
  commits @8 :Histogram;
  preempted @9 :UInt64;
  lostCpuSeconds @10 :Float64;
  lostGpuSeconds @11 :Float64;
}

struct RolloutView {
  nodes @0 :List(Data);
  phase @1 :Data;
  testers @2 :List(Data);
  portion @3 :Float64;
}

struct PairView {
  masterHost @0 :Data;
  standby @1 :Model.StandbyView;
  tookOver @2 :Model.Number;
  takeovers @3 :UInt64;
  masterHasWorker @4 :Bool;
}

struct Overview {
  name @0 :Data;
  now @1 :Int64;
  nodes @2 :List(Model.NodeView);
  capacity @3 :Model.Resources;
  allocated @4 :Model.Resources;
  counted @5 :List(Model.Count);
  freeCounted @6 :List(Model.Count);
  queues @7 :List(Data);
  workloads @8 :List(Model.Workload);
  shares @9 :List(Model.ShareView);
  rollouts @10 :List(RolloutView);
  windows @11 :List(Model.Window);
  statistics @12 :Statistics;
  bookings @13 :List(Model.Window);
  tiers @14 :List(Model.TierLoad);
  idleGpusAfter @15 :Model.Number;
  pair @16 :PairView;
}

struct ReadOverview {}

struct SharePoint {
  path @0 :Data;
  target @1 :Float64;
  usage @2 :Float64;
}

struct Moment {
  time @0 :Int64;
  samples @1 :UInt32;
  cpus @2 :Float64;
  memory @3 :Float64;
  gpus @4 :Float64;
  running @5 :Float64;
  pending @6 :Float64;
  waits @7 :UInt64;
  waitSeconds @8 :Float64;
  longestWait @9 :Int64;
  shares @10 :List(SharePoint);
}

enum Span {
  hour @0;
  day @1;
  week @2;
  month @3;
}

struct History {
  from @0 :Int64;
  to @1 :Int64;
  step @2 :Int64;
  moments @3 :List(Moment);
}

struct ReadHistory {
  span @0 :Span;
}

struct Dashboard {
  address @0 :Data;
  host @1 :Data;
  token @2 :Data;
  certificate @3 :Data;
  key @4 :Data;
  notebookPort @5 :Data;
}

struct OpenDashboard {
  listen @0 :Data;
  host @1 :Data;
  newToken @2 :Bool;
  certificate @3 :Data;
  key @4 :Data;
  notebookPort @5 :Data;
}

struct DashboardClosed {}

struct CloseDashboard {}

struct UsePoint {
  from @0 :Int64;
  to @1 :Int64;
  cpus @2 :Float64;
  memory @3 :Int64;
  gpus @4 :Float64;
  gpuMemory @5 :Int64;
}

struct JobUsage {
  task @0 :UInt64;
  held @1 :Model.Resources;
  points @2 :List(UsePoint);
}

struct ReadJobUsage {
  job @0 :Model.JobRef;
}
