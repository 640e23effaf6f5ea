@0xd3b7a51c9e4f2a86;

# The twin of master/replication/messages.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::replication::schema");

struct Position {
  epoch @0 :UInt64;
  sequence @1 :UInt64;
  writer @2 :UInt64;
  time @3 :Int64;
}

struct Agreement {
  term @0 :Model.Term;
  failover @1 :Model.SiteFailover;
  failoverIsChanging @2 :Bool;
  formerKeys @3 :List(Data);
}

struct Member {
  host @0 :Data;
  endpoint @1 :Data;
  key @2 :Data;
}

struct Membership {
  seat @0 :UInt32;
  epoch @1 :UInt64;
  self @2 :Member;
  peer @3 :Member;
  secretKey @4 :Data;
  clusterKey @5 :Data;
  listen @6 :Data;
  hasCopy @7 :Bool;
  masterStopped @8 :Bool;
  dismissed @9 :Bool;
}

struct Row {
  table @0 :UInt8;
  key @1 :Data;
  value @2 :Data;
  erased @3 :Bool;
}

struct Report {
  position @0 :Position;
  wantsToLead @1 :Bool;
  leaving @2 :Bool;
  term @3 :Model.Term;
  masterHadIt @4 :Bool;
}

struct Open {
  copy @0 :Bool;
}

struct Rows {
  rows @0 :List(Row);
  incomplete @1 :Bool;
}

struct Copied {}

struct Beat {
  term @0 :Model.Term;
}

struct Goodbye {}

struct Dismissed {}

struct Envelope {
  epoch @0 :UInt64;
  nonce @1 :UInt64;
  session @2 :UInt64;
  stream @3 :UInt64;
  number @4 :UInt64;
  body :union {
    report @5 :Report;
    open @6 :Open;
    rows @7 :Rows;
    copied @8 :Copied;
    beat @9 :Beat;
    goodbye @10 :Goodbye;
    dismissed @11 :Dismissed;
  }
}

struct Enrol {
  self @0 :Member;
  masterEndpoint @1 :Data;
  uid @2 :UInt32;
  servesEveryone @3 :Bool;
  release @4 :Data;
  workerKey @5 :Data;
}

struct Enrolment {
  refusal @0 :Model.Error;
  membership @1 :Membership;
}
