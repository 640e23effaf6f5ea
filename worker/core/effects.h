#pragma once

#include <string>
#include <variant>
#include <vector>

#include "common/protocol/link.h"
#include "worker/protocol/messages.h"

// What the worker's core asks of its shell, to be done in order.
namespace allot::worker {

// Answer with Core::on_hardware_detected().
struct DetectHardware {
  link::Settings settings;
};

// Give it to a free supervisor. Answer with a Finished in the end, or with Core::on_abandoned().
struct Assign {
  Assignment assignment;
};

// For the run's supervisor, if it still has one.
struct Instruct {
  RunId run;
  Instruction instruction;
};

struct Save {
  RunRecord record;
};

struct Erase {
  std::uint32_t page = 0;
};

// Answer with Core::on_health_checked().
struct CheckHealth {
  std::string command;
  Duration timeout{};
};

// Answer with Core::on_probed().
struct Probe {
  diagnostics::Probe probe;
  std::string scratch_directory;
};

// Start the serving end of a stream.
struct ServeStream {
  link::Serve order;
  bool running = false;  // its run is, here
};

// The master has been sent an Inventory.
struct SessionOpened {};

// Close every local client.
struct SessionEnded {};

// From now on, link::Up goes to this endpoint.
struct Follow {
  std::string endpoint;
};

// For an endpoint that is not the one followed.
struct Ask {
  std::string endpoint;
  link::Up message;
};

// Save it for the next worker, and keep a connection to each of them.
struct KnownMasters {
  std::vector<std::string> masters;
  Term term;

  bool operator==(const KnownMasters&) const = default;
};

// link::Up goes to the master, and Relayed and RelayClosed to a local client. Answer LookForUse with
// Core::on_use_found().
using Effect = std::variant<link::Up, DetectHardware, Assign, Instruct, Save, Erase, CheckHealth, Probe, link::Relayed,
                            link::RelayClosed, SessionOpened, SessionEnded, ServeStream, Follow, Ask, KnownMasters,
                            link::LookForUse>;

}  // namespace allot::worker
