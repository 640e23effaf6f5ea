#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/model/node.h"
#include "worker/protocol/cpu_set.h"
#include "worker/protocol/messages.h"

namespace allot::worker {

struct CardStatus {
  std::vector<CardReading> readings;  // as in Machine::cards
  std::string fault;                  // all that is wrong, in words
};

// The node, as far as the worker's decisions depend on it.
struct Machine {
  Hardware hardware;
  std::vector<Cpu> cpus;    // neighbours together; empty: jobs are not bound
  std::vector<Card> cards;  // as in hardware.gpus
  std::string confinement;
  std::string cgroup;                  // jobs get groups beneath it; empty: none
  std::vector<Device> denied_devices;  // to each job, except those of its own cards; empty: cards are only hidden
  bool has_nvidia = false;             // offered or not
  std::string scratch_directory;
  std::vector<std::string> container_runtimes;  // their programs, the preferred one first
};

}  // namespace allot::worker
