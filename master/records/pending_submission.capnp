@0xb46ba13028774a09;

# The twin of master/records/pending_submission.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Stored = import "/master/records/stored.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::schema");

struct AlikeJobs {
  jobs @0 :UInt32;
  tasksEach @1 :UInt32;
}

struct PendingSubmission {
  key @0 :Data;
  model @1 :Stored.StoredJob;
  queue @2 :Data;
  jobs @3 :UInt32;
  received @4 :UInt32;
  enqueued @5 :UInt32;
  sizes @6 :List(AlikeJobs);
  nextId @7 :Model.Number;
}
