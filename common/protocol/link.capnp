@0xca80fd9893fd5647;

# The twin of common/protocol/link.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Api = import "/common/protocol/api.capnp";
using Diagnostics = import "/common/protocol/diagnostics.capnp";
using Model = import "/common/protocol/model.capnp";
using Streams = import "/common/protocol/streams.capnp";

$Cxx.namespace("allot::link::schema");

struct Join {
  node @0 :Data;
  key @1 :Data;
  uid @2 :UInt32;
}

struct Hello {
  uid @0 :UInt32;
  nonce @1 :UInt64;
}

struct RunEnded {
  run @0 :Model.RunId;
  time @1 :Int64;
  outcome @2 :Model.Outcome;
  ranFor @3 :Int64;
  undelivered @4 :Data;
}

struct Health {
  fault @0 :Data;
  busyCards @1 :List(UInt32);
  gpuFault @2 :Model.GpuFault;
}

struct OlderRun {
  run @0 :Model.RunId;
  capabilities @1 :UInt64;
}

struct OwnerSign {
  ago @0 :Model.Number;
  sign @1 :Data;
  fault @2 :Data;
  owners @3 :Model.People;
}

struct IdleCards {
  run @0 :Model.RunId;
  idle @1 :Int64;
}

struct Inventory {
  bootId @0 :Data;
  hardware @1 :Model.Hardware;
  confinement @2 :Data;
  health @3 :Health;
  running @4 :List(Model.RunId);
  ended @5 :List(RunEnded);
  timeLeft @6 :Model.Number;
  older @7 :List(OlderRun);
  idleCards @8 :List(IdleCards);
  ownerSign @9 :OwnerSign;
  masterHost @10 :Data;
}

struct StepSample {
  step @0 :UInt32;
  used @1 :Model.Consumption;
}

struct PresentUse {
  age @0 :Int64;
  memory @1 :Int64;
  gpus @2 :Float64;
  gpuMemory @3 :Int64;
}

struct Sample {
  run @0 :Model.RunId;
  used @1 :Model.Consumption;
  steps @2 :List(StepSample);
  activity @3 :Data;
  present @4 :PresentUse;
}

struct Heartbeat {
  samples @0 :List(Sample);
  idleCards @1 :List(IdleCards);
  ownerSign @2 :OwnerSign;
}

struct Relayed {
  connection @0 :UInt64;
  uid @1 :Model.Number;
  gid @2 :UInt32;
  frame @3 :Data;
}

struct RelayClosed {
  connection @0 :UInt64;
}

struct StepBytes {
  run @0 :Model.RunId;
  step @1 :UInt32;
  bytes @2 :Data;
}

struct Joined {}

struct Refused {
  error @0 :Model.Error;
}

struct Reset {}

struct Settings {
  cluster @0 :Data;
  declared @1 :Model.Hardware;
  reservedMemory @2 :Model.Number;
  heartbeatInterval @3 :Int64;
  killGrace @4 :Int64;
  hooks @5 :Model.Hooks;
  scratchDirectory @6 :Data;
  nodeLogin @7 :Model.NodeLogin;
  admins @8 :Model.People;
  gpus @9 :Model.GpuChoice;
  watchedOwners @10 :Model.People;
  lendWhenIdle @11 :Int64;
  masters @12 :List(Data);
}

struct Welcome {
  nonce @0 :UInt64;
  settings @1 :Settings;
  capabilities @2 :UInt64 = Model.unstatedCapabilities;
}

struct StartRun {
  job @0 :Model.Job;
  run @1 :Model.Run;
  payload @2 :Model.Payload;
  needs @3 :UInt64;
  restored @4 :Bool;
}

struct StopRun {
  run @0 :Model.RunId;
  outcome @1 :Model.Outcome;
}

struct SignalRun {
  run @0 :Model.RunId;
  signal @1 :UInt32;
  target @2 :Api.SignalTarget;
  step @3 :Model.Number;
  ending @4 :Model.Outcome;
}

struct SetTimeLimit {
  run @0 :Model.RunId;
  timeLimit @1 :Model.Number;
}

struct SetSuspended {
  run @0 :Model.RunId;
  suspended @1 :Bool;
}

struct Forget {
  run @0 :Model.RunId;
}

struct CloseStep {
  run @0 :Model.RunId;
  step @1 :UInt32;
}

struct Serve {
  job @0 :Model.Job;
  run @1 :Model.Run;
  pass @2 :Streams.StreamPass;
  service @3 :Streams.Service;
}

struct StreamAssignment {
  order @0 :Serve;
  clusterDirectory @1 :Data;
  node @2 :Data;
  running @3 :Bool;
  workspaceNote @4 :Data;
}

struct Recheck {}

struct Leaving {}

struct Dismissed {}

struct LookForUse {
  span @0 :Int64;
}

struct UseFound {
  use @0 :Data;
}

struct Ping {}

struct Up {
  version @0 :UInt32;
  session @1 :UInt64;
  sequence @2 :UInt64;
  body :union {
    join @3 :Join;
    hello @4 :Hello;
    inventory @5 :Inventory;
    runEnded @6 :RunEnded;
    health @7 :Health;
    heartbeat @8 :Heartbeat;
    relayed @9 :Relayed;
    relayClosed @10 :RelayClosed;
    stepBytes @11 :StepBytes;
    probed @12 :Diagnostics.Probed;
    leaving @13 :Leaving;
    useFound @15 :UseFound;
  }
  term @14 :Model.Term;
}

struct Down {
  version @0 :UInt32;
  session @1 :UInt64;
  sequence @2 :UInt64;
  body :union {
    joined @3 :Joined;
    refused @4 :Refused;
    reset @5 :Reset;
    welcome @6 :Welcome;
    settings @7 :Settings;
    startRun @8 :StartRun;
    stopRun @9 :StopRun;
    signalRun @10 :SignalRun;
    setTimeLimit @11 :SetTimeLimit;
    forget @12 :Forget;
    closeStep @13 :CloseStep;
    recheck @14 :Recheck;
    heartbeat @15 :Heartbeat;
    relayed @16 :Relayed;
    relayClosed @17 :RelayClosed;
    stepBytes @18 :StepBytes;
    probe @19 :Diagnostics.Probe;
    dismissed @20 :Dismissed;
    setSuspended @21 :SetSuspended;
    serve @22 :Serve;
    lookForUse @24 :LookForUse;
    ping @25 :Ping;
  }
  term @23 :Model.Term;
}
