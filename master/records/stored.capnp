@0xce43cb0d829b163b;

# The twin of master/records/stored.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::schema");

struct Counters {
  nextJob @0 :UInt64;
  nextWindow @1 :UInt32;
  begunWindows @2 :List(UInt32);
  firstJobSinceRestore @3 :UInt64;
  membersRestoredFrom @4 :Int64;
}

struct StoredClock {
  bootId @0 :Data;
  booted @1 :Int64;
}

struct RetentionMark {
  lastEvent @0 :UInt64;
  lastCharge @1 :Int64;
  highestTask @2 :UInt64;
  remains @3 :Model.TaskRange;
}

struct StoredSite {
  text @0 :Data;
  revision @1 :UInt64;
}

struct StoredAccess {
  secretKey @0 :Data;
  port @1 :Data;
  hostAsAsked @2 :Data;
}

struct Tenure {
  epoch @0 :UInt64;
  since @1 :Int64;
  firstJob @2 :UInt64;
  host @3 :Data;
  node @4 :Data;
}

struct StoredPair {
  tenures @0 :List(Tenure);
  takeovers @1 :UInt64;
  toldOfCopy @2 :Bool;
  toldOfEtcd @3 :Bool;
}

struct StoredDashboard {
  address @0 :Data;
  host @1 :Data;
  token @2 :Data;
  barred @3 :Bool;
  certificate @4 :Data;
  key @5 :Data;
  notebookPort @6 :Data;
}

struct StoredApiToken {
  hash @0 :Data;
  user @1 :Model.User;
  via @2 :Data;
  issued @3 :Int64;
  expires @4 :Int64;
  signsIn @5 :Bool;
  home @6 :Data;
}

struct StoredJob {
  job @0 :Model.Job;
  scriptHash @1 :Data;
  contextHash @2 :Data;
  via @3 :Data;
  receiptKey @4 :Data;
}

struct ScatteredEnding {
  job @0 :UInt64;
  tasks @1 :List(Model.TaskRange);
  time @2 :Int64;
  outcome @3 :Model.Outcome;
}

struct Receipt {
  ids @0 :List(UInt64);
  queue @1 :Data;
  fingerprint @2 :Data;
}

struct Payer {
  user @0 :Data;
  account @1 :Data;
  submitted @2 :Int64;
}

struct ChargedRun {
  payer @0 :Payer;
  run @1 :Model.Run;
  ended @2 :Int64;
  used @3 :Model.Consumption;
  preempted @4 :Bool;
}

enum RunPhase {
  running @0;
  stopping @1;
  completing @2;
}

struct UnreachablePart {
  node @0 :Data;
  since @1 :Int64;
}

struct Told {
  idleGpus @0 :Bool;
  timeLimit @1 :Model.Number;
  percent @2 :UInt32;
  idleEnd @3 :Model.Number;
  endsWhenIdleFor @4 :Int64;
}

struct StoredRun {
  run @0 :Model.Run;
  owner @1 :UInt32;
  outcome @2 :Model.Outcome;
  reported @3 :List(Data);
  used @4 :Model.Consumption;
  lastReport @5 :Int64;
  timeLimitChanged @6 :Bool;
  stepsOpened @7 :UInt32;
  payer @8 :Payer;
  phase @9 :RunPhase;
  longestLimit @10 :Model.Number;
  beganBy @11 :Model.Number;
  unreachable @12 :List(UnreachablePart);
  fromBackup @13 :Bool;
  holdWhenRequeued @14 :Bool;
  told @15 :Told;
}

struct StoredStep {
  layout @0 :Model.StepLayout;
  via @1 :Data;
  name @2 :Data;
  started @3 :Int64;
  within @4 :Model.Number;
}

struct FinishedJob {
  job @0 :UInt64;
  tally @1 :Model.Tally;
  queue @2 :Data;
  user @3 :Data;
  firstStarted @4 :Model.Number;
  time @5 :Int64;
  timeLimit @6 :Model.Number;
  project @7 :Data;
}

struct OverflowGrant {
  entry @0 :Data;
  node @1 :Data;
}

struct Grant {
  local @0 :Bool;
  onlyUser @1 :Model.Number;
  overflow @2 :OverflowGrant;
  standby @3 :Bool;
}

struct StoredToken {
  key @0 :Data;
  expires @1 :Int64;
  grant @2 :Grant;
}

struct IgnoredEnd {
  run @0 :Model.RunId;
  time @1 :Int64;
}

enum SleepPhase {
  going @0;
  asleep @1;
  waking @2;
  failed @3;
}

struct StoredSleep {
  phase @0 :SleepPhase;
  wake @1 :Data;
  fault @2 :Data;
}

struct StoredNode {
  name @0 :Data;
  key @1 :Data;
  grant @2 :Grant;
  workerUid @3 :UInt32;
  hardware @4 :Model.Hardware;
  confinement @5 :Data;
  bootId @6 :Data;
  drained @7 :Data;
  restored @8 :Bool;
  ignoredEnds @9 :List(IgnoredEnd);
  leavesAt @10 :Model.Number;
  sleep @11 :StoredSleep;
}

struct StoredProvisionRequest {
  entry @0 :Data;
  node @1 :Data;
  tokenKey @2 :Data;
  time @3 :Int64;
  answer @4 :Data;
}

struct OverflowHistory {
  entry @0 :Data;
  hardware @1 :Model.Hardware;
  failures @2 :UInt32;
  fault @3 :Data;
  pausedUntil @4 :Model.Number;
}

struct StoredOverflow {
  provisionRequests @0 :List(StoredProvisionRequest);
  histories @1 :List(OverflowHistory);
}

struct StoredDelivery {
  id @0 :UInt64;
  sender @1 :UInt32;
  posted @2 :Int64;
  to @3 :Data;
  message @4 :Data;
  unasked @5 :Bool;
  webhook @6 :Data;
  failures @7 :UInt32;
  due @8 :Int64;
  failure @9 :Data;
}

enum NoticeKind {
  yielded @0;
  requeued @1;
  gpusIdle @2;
  endedIdle @3;
  timeLimit @4;
  timedOut @5;
  invalidDependency @6;
}

struct Notice {
  kind @0 :NoticeKind;
  time @1 :Int64;
  job @2 :UInt64;
  run @3 :Model.RunId;
  task @4 :Data;
  name @5 :Data;
  text @6 :Data;
  address @7 :Data;
  askedFor @8 :Bool;
}

struct StoredNotices {
  owner @0 :UInt32;
  kind @1 :NoticeKind;
  rested @2 :Int64;
  gathered @3 :List(Notice);
  more @4 :UInt64;
  mentioned @5 :List(UInt64);
  postedFor @6 :Model.User;
}

enum EventKind {
  submitted @0;
  held @1;
  released @2;
  edited @3;
  started @4;
  requeued @5;
  adopted @6;
  completed @7;
  failed @8;
  cancelled @9;
  nodeJoined @10;
  nodeUp @11;
  nodeDown @12;
  nodeLost @13;
  nodeDrained @14;
  nodeResumed @15;
  nodeRemoved @16;
  siteChanged @17;
  windowAdded @18;
  windowRemoved @19;
  windowBegan @20;
  windowEnded @21;
  masterStarted @22;
  storeRestored @23;
  suspended @24;
  continued @25;
  gpusIdle @26;
  timeLimitNear @27;
  nodeAsleep @28;
  nodeWaking @29;
}

struct Event {
  sequence @0 :UInt64;
  time @1 :Int64;
  kind @2 :EventKind;
  job @3 :UInt64;
  tasks @4 :List(Model.TaskRange);
  attempt @5 :UInt32;
  node @6 :Data;
  detail @7 :Data;
  exitCode @8 :Model.Number;
  highWater @9 :Int64;
}
