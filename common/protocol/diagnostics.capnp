@0x9641efd5aefcbe63;

# The twin of common/protocol/diagnostics.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::diagnostics::schema");

struct Login {
  name @0 :Data;
  uid @1 :Model.Number;
}

struct Questions {
  logins @0 :List(Login);
  directory @1 :Data;
  marker @2 :Data;
}

enum DirectoryAccess {
  unchecked @0;
  shared @1;
  present @2;
  separate @3;
  missing @4;
  denied @5;
}

struct NodeAnswers {
  release @0 :Data;
  differing @1 :List(Login);
  directory @2 :DirectoryAccess;
  freeForRecords @3 :Int64;
  freeScratch @4 :Int64;
  failure @5 :Data;
  relayFailure @6 :Data;
  reached @7 :List(Data);
}

struct Probe {
  id @0 :UInt64;
  asker @1 :Model.User;
  questions @2 :Questions;
  relay @3 :Data;
}

struct Probed {
  id @0 :UInt64;
  clock @1 :Int64;
  answers @2 :NodeAnswers;
}

struct NodeReport {
  node @0 :Data;
  answers @1 :NodeAnswers;
  clockLead @2 :Int64;
}

enum DiskSpace {
  ample @0;
  low @1;
  none @2;
}

struct FailingDeliveries {
  webhook @0 :UInt32;
  since @1 :Int64;
  waiting @2 :UInt64;
  cause @3 :Data;
}

struct Diagnosis {
  release @0 :Data;
  differing @1 :List(Login);
  diskSpace @2 :DiskSpace;
  nodes @3 :List(NodeReport);
  accountsFailure @4 :Data;
  failingDeliveries @5 :List(FailingDeliveries);
}

struct Diagnose {
  questions @0 :Questions;
}
