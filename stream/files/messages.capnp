@0xe5b7c2a94d1f8036;

# The twin of messages.h. The two ends may be of different releases, and spools outlive an upgrade: only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::stream::schema");

struct Entry {
  name @0 :Data;
  isFolder @1 :Bool;
  mode @2 :UInt32;
  size @3 :UInt64;
  modified @4 :Int64;
  hash @5 :Data;
}

struct Listing {
  entries @0 :List(Entry);
}

struct UseUmask {
  mask @0 :UInt32;
}

struct ListSent {
  source @0 :UInt32;
}

struct ReadContent {
  hash @0 :Data;
  offset @1 :UInt64;
  size @2 :UInt64;
}

struct ReadContents {
  contents @0 :List(ReadContent);
}

struct PutResult {
  pick @0 :UInt32;
  entry @1 :Entry;
}

struct CommitResults {}

struct PutOutput {
  stream @0 :Model.Stream;
  size @1 :UInt64;
}

struct WriteNotes {
  outcome @0 :Model.Outcome;
}

struct Farewell {
  failure @0 :Data;
}

struct FileRequest {
  body :union {
    listSent @0 :ListSent;
    readContents @1 :ReadContents;
    putResult @2 :PutResult;
    commitResults @3 :CommitResults;
    putOutput @4 :PutOutput;
    writeNotes @5 :WriteNotes;
    farewell @6 :Farewell;
    useUmask @7 :UseUmask;
  }
}

struct FileReply {
  error @0 :Model.Error;
  listing @1 :Listing;
}
