@0xd3a71c52e8b46f09;

# The twin of common/protocol/streams.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::api::schema");

struct ConnectToJob {
  port @0 :UInt32;
  socket @1 :Data;
}

struct ReadOutput {
  stream @0 :Model.Stream;
  offset @1 :UInt64;
  tail @2 :UInt64;
  follow @3 :Bool;
}

struct ExchangeFiles {}

struct PlaceFile {
  path @0 :Data;
  size @1 :UInt64;
  mode @2 :UInt32;
  modified @3 :Model.Number;
  replace @4 :Bool;
}

struct FetchKept {
  patterns @0 :List(Data);
}

struct ReleaseFiles {
  bundle @0 :Data;
  keep @1 :Bool;
  inUse @2 :List(Data);
  listsAll @3 :Bool;
}

struct Service {
  body :union {
    connectToJob @0 :ConnectToJob;
    readOutput @1 :ReadOutput;
    exchangeFiles @2 :ExchangeFiles;
    fetchKept @3 :FetchKept;
    releaseFiles @4 :ReleaseFiles;
    placeFile @5 :PlaceFile;
  }
}

struct StreamPass {
  address @0 :Data;
  ticket @1 :Data;
  key @2 :Data;
}

struct OpenStream {
  task @0 :UInt64;
  node @1 :Data;
  service @2 :Service;
}

struct StreamOpened {
  error @0 :Model.Error;
  offset @1 :UInt64;
}
