@0x8057010bffa0f133;

# The twin of common/steps/messages.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::steps::schema");

struct Packet {
  sent @0 :UInt64;
  received @1 :UInt64;
  released @2 :UInt64;
  probe @3 :Bool;
  repeat @4 :Bool;
  message @5 :Data;
  socket @6 :Data;
}

struct Resize {
  rows @0 :UInt32;
  columns @1 :UInt32;
}

enum BindTo {
  nothing @0;
  ownCpus @1;
  cores @2;
  numaNodes @3;
  sockets @4;
  masks @5;
}

struct CpuMask {
  cpus @0 :List(UInt32);
}

struct Binding {
  to @0 :BindTo;
  masks @1 :List(CpuMask);
  oneThreadPerCore @2 :Bool;
  acrossSockets @3 :Bool;
  cardsPerTask @4 :UInt32;
}

struct Start {
  layout @0 :Model.StepLayout;
  arguments @1 :List(Data);
  directory @2 :Data;
  context @3 :Model.Context;
  variables @4 :List(Model.Label);
  input @5 :Data;
  output @6 :Data;
  error @7 :Data;
  errorJoinsOutput @8 :Bool;
  append @9 :Bool;
  firstFed @10 :UInt32;
  fedCount @11 :UInt32;
  terminal @12 :Resize;
  world @13 :Data;
  ofLauncher @14 :Bool;
  binding @15 :Binding;
  container @16 :Model.Container;
  onHost @17 :Bool;
}

struct Input {
  bytes @0 :Data;
}

struct Signal {
  number @0 :UInt32;
}

struct Terminate {
  atOnce @0 :Bool;
}

struct Gathered {
  bytes @0 :Data;
  last @1 :Bool;
}

struct Down {
  body :union {
    start @0 :Start;
    input @1 :Input;
    signal @2 :Signal;
    resize @3 :Resize;
    terminate @4 :Terminate;
    gathered @5 :Gathered;
  }
}

struct Output {
  rank @0 :UInt32;
  isError @1 :Bool;
  bytes @2 :Data;
}

struct Exited {
  rank @0 :UInt32;
  outcome @1 :Model.Outcome;
}

struct Contribution {
  bytes @0 :Data;
}

struct Abort {
  outcome @0 :Model.Outcome;
}

struct Stopping {
  outcome @0 :Model.Outcome;
}

struct Drained {
  used @0 :Model.Consumption;
}

struct Up {
  body :union {
    output @0 :Output;
    exited @1 :Exited;
    contribution @2 :Contribution;
    abort @3 :Abort;
    stopping @4 :Stopping;
    drained @5 :Drained;
  }
}

struct World {
  name @0 :Data;
  layout @1 :Model.StepLayout;
  node @2 :UInt32;
}

struct MpiEvent {
  body :union {
    world @0 :World;
    gathered @1 :Gathered;
    exited @2 :Exited;
  }
}
