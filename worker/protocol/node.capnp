@0xd3b1f6a27c48e591;

# The twin of cards.h, records.h and messages.h. Supervisors and journals outlive an upgrade, so only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Link = import "/common/protocol/link.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::worker::schema");

struct CpuSet {
  words @0 :List(UInt64);
}

struct NodeFault {
  reason @0 :Data;
  drainsAtOnce @1 :Bool;
}

struct RunRecord {
  page @0 :UInt32;
  run @1 :Model.RunId;
  owner @2 :UInt32;
  held @3 :Model.Resources;
  memoryLimited @4 :Bool;
  cards @5 :List(Model.GpuShare);
  cpus @6 :CpuSet;
  cgroup @7 :Data;
  supervisor @8 :Data;
  boot @9 :Data;
  leader @10 :Int32;
  leaderTicks @11 :UInt64;
  end @12 :Link.RunEnded;
  fault @13 :NodeFault;
  runningSince @14 :UInt64;
  timeLimit @15 :Model.Number;
  suspended @16 :Bool;
  oneThreadACore @17 :Bool;
}

struct JournalHeader {
  format @0 :UInt32;
  identity @1 :UInt64;
}

struct NodeCredentials {
  endpoint @0 :Data;
  masterKey @1 :Data;
  secretKey @2 :Data;
  masters @3 :List(Data);
  term @4 :Model.Term;
}

struct LoginPolicy {
  nodeLogin @0 :Model.NodeLogin;
  admins @1 :Model.People;
}

struct Device {
  majorNumber @0 :UInt32;
  minorNumber @1 :UInt32;
}

enum Vendor {
  nvidia @0;
  amd @1;
}

enum CardKind {
  whole @0;
  migInstance @1;
  integrated @2;
  smallIntegrated @3;
}

struct Card {
  description @0 :Model.GpuCard;
  vendor @1 :Vendor;
  kind @2 :CardKind;
  name @3 :Data;
  address @4 :Data;
  index @5 :Model.Number;
  nearby @6 :CpuSet;
  devices @7 :List(Device);
}

struct CardReading {
  inUse @0 :Bool;
  utilisation @1 :Float64;
  memory @2 :Int64;
  fault @3 :Data;
  hasUtilisation @4 :Bool;
}

struct SurveyedCard {
  card @0 :Card;
  reading @1 :CardReading;
}

struct GpuSurvey {
  cards @0 :List(SurveyedCard);
  fault @1 :Data;
  hung @2 :List(Data);
}

struct StoredCards {
  cards @0 :List(Card);
}

struct Cpu {
  number @0 :UInt32;
  core @1 :UInt32;
  cache @2 :UInt32;
  numaNode @3 :UInt32;
  socket @4 :UInt32;
}

struct Assignment {
  order @0 :Link.StartRun;
  record @1 :RunRecord;
  node @2 :Data;
  cluster @3 :Data;
  scratchDirectory @4 :Data;
  killGrace @5 :Int64;
  hooks @6 :Model.Hooks;
  gpuVariables @7 :List(Model.Label);
  deniedDevices @8 :List(Device);
  cpus @9 :List(Cpu);
  containerRuntimes @10 :List(Data);
}

struct GpuUse {
  run @0 :Model.RunId;
  busy @1 :Int64;
  memory @2 :Int64;
  measured @3 :Bool;
  worked @4 :Bool;
  watched @5 :Int64;
}

struct Suspend {
  run @0 :Model.RunId;
}

struct Continue {
  run @0 :Model.RunId;
  bound @1 :CpuSet;
  cpus @2 :List(Cpu);
}

struct Instruction {
  body :union {
    assignment @0 :Assignment;
    stopRun @1 :Link.StopRun;
    signalRun @2 :Link.SignalRun;
    setTimeLimit @3 :Link.SetTimeLimit;
    closeStep @4 :Link.CloseStep;
    stepBytes @5 :Link.StepBytes;
    gpuUse @6 :GpuUse;
    suspend @7 :Suspend;
    resume @8 :Continue;
  }
}

struct SupervisorHello {
  version @0 :UInt32;
  running @1 :RunRecord;
  capabilities @2 :UInt64 = Model.unstatedCapabilities;
}

struct Usage {
  sample @0 :Link.Sample;
  memory @1 :Int64;
  gpuIdle @2 :Model.Number;
}

struct Finished {
  end @0 :Link.RunEnded;
  fault @1 :NodeFault;
  reusable @2 :Bool;
}

struct Report {
  body :union {
    hello @0 :SupervisorHello;
    usage @1 :Usage;
    finished @2 :Finished;
    stepBytes @3 :Link.StepBytes;
  }
}
