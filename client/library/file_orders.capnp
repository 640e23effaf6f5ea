@0xc94e1b6a3f72d8e5;

# The twin of file_orders.h. Only ever add to it.

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::schema");

struct PackOrder {
  clusterDirectory @0 :Data;
  bundle @1 :Data;
  jobs @2 :List(Model.JobRequest);
  checkOnly @3 :Bool;
}

struct FetchOrder {
  clusterDirectory @0 :Data;
  job @1 :Model.Job;
  run @2 :Model.Run;
  patterns @3 :List(Data);
  into @4 :Data;
}

struct FileAnswer {
  error @0 :Model.Error;
  warnings @1 :List(Data);
}
