#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/model/launch.h"
#include "common/model/run.h"
#include "common/model/step.h"

// What a step's client and the supervisor on each of its nodes say to each other, through a ReliableStream.
//
//   Start ->
//           <- Output..., Exited...      Input, Signal, Resize and Terminate go down meanwhile
//           <- Drained                   the last
//
// A fence is a Contribution from every node, which the client answers with all of them, joined, as Gathered.
namespace allot::steps {

// The most bytes in one Input, Output or Gathered.
inline constexpr std::size_t chunk_bytes = 64U << 10U;

struct Packet {
  std::uint64_t sent = 0;      // messages so far; the number of this one, if it has one
  std::uint64_t received = 0;  // the other end's messages so far
  std::uint64_t released = 0;  // the other end's chunks that have been consumed
  bool probe = false;          // answer this
  bool repeat = false;         // what follows `received` was lost
  std::optional<std::string> message;
  std::string socket;  // from a node: where it takes packets by a stream too
};

// From the client

struct Resize {
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
};

enum class BindTo { nothing, own_cpus, cores, numa_nodes, sockets, masks };

struct CpuMask {
  std::vector<std::uint32_t> cpus;
};

// How a step's cpus and cards on a node are divided among its tasks there.
struct Binding {
  BindTo to = BindTo::nothing;
  std::vector<CpuMask> masks;  // for the tasks in turn
  bool one_thread_per_core = false;
  bool across_sockets = false;       // tasks go to the sockets in turn
  std::uint32_t cards_per_task = 0;  // 0: each sees them all
};

// The same for every node. client/steps/step.h explains the fields.
struct Start {
  StepLayout layout;
  std::vector<std::string> arguments;
  std::string directory;
  std::optional<Context> context;
  Labels variables;
  std::string input;
  std::string output;
  std::string error;
  bool error_joins_output = false;
  bool append = false;
  std::uint32_t first_fed = 0;  // the ranks that get Input
  std::uint32_t fed_count = 0;
  std::optional<Resize> terminal;
  std::string world;  // the name of its MPI world, which is hard to guess; empty: no MPI is offered
  bool of_launcher = false;
  Binding binding;
  std::optional<Container> container;
  bool on_host = false;
};

// A chunk. An empty one is the end.
struct Input {
  std::string bytes;
};

struct Signal {
  std::uint32_t number = 0;
};

// SIGTERM, the grace period, SIGKILL.
struct Terminate {
  bool at_once = false;
};

struct Gathered {
  std::string bytes;
  bool last = false;
};

struct Down {
  std::variant<Start, Input, Signal, Resize, Terminate, Gathered> body;
};

// From a node

// A chunk. An empty one is the end of that stream.
struct Output {
  std::uint32_t rank = 0;
  bool is_error = false;
  std::string bytes;
};

// Some of its output may still follow.
struct Exited {
  std::uint32_t rank = 0;
  Outcome outcome;
};

struct Contribution {
  std::string bytes;
};

// The step cannot go on: end it on every node.
struct Abort {
  Outcome outcome;
};

// The job is being ended, and its tasks with it.
struct Stopping {
  Outcome outcome;
};

struct Drained {
  Consumption used;
};

struct Up {
  std::variant<Output, Exited, Contribution, Abort, Stopping, Drained> body;
};

// From a supervisor to allot-pmi, which answers with an Up that is a Contribution or an Abort.

struct World {
  std::string name;
  StepLayout layout;
  std::uint32_t node = 0;  // ours, in the layout
};

struct MpiEvent {
  std::variant<World, Gathered, Exited> body;
};

}  // namespace allot::steps
