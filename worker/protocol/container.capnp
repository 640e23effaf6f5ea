@0x9ae7031f9a087b4a;

using Cxx = import "/capnp/c++.capnp";
using Model = import "/common/protocol/model.capnp";

$Cxx.namespace("allot::worker::schema");

struct ContainerOrder {
  container @0 :Model.Container;
  usualMounts @1 :List(Data);
  runtime @2 :Data;
  cache @3 :Data;
  cgroup @4 :Data;
  nvidia @5 :Bool;
  amd @6 :Bool;
}

struct ContainerReport {
  failure @0 :Data;
  image @1 :Data;
  shell @2 :Int32;
  mountNamespace @3 :UInt64;
  environment @4 :List(Data);
}
