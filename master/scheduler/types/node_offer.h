#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "common/model/views.h"

namespace allot {

enum class Presence {
  startable,  // its provider could start it
  paused,     // but not just now
  failing,    // it did not come when it was last started, so nothing counts on it
  requested,  // it is on its way
  joined,
};

// A node that a provider starts when jobs need it.
struct ProvidedNode {
  Presence presence = Presence::startable;
  // Another cluster's: its offer is only what can be expected until it joins, and no plan counts on it. Otherwise it is
  // one of this cluster's, also while it is off.
  bool is_borrowed = true;
  std::string kind;                     // in the plural: "overflow workers"
  std::string status;                   // for `allot nodes`: "submitted at 12:00"
  std::string wait_reason;              // for a job that waits for it
  std::optional<Duration> longest_job;  // that a new one could run
  std::optional<Time> leaves_at;        // no job may be running then

  bool operator==(const ProvidedNode&) const = default;
};

// A node that has joined, or that a provider could start. One that is only declared comes from the site file.
struct NodeOffer {
  std::string name;
  Hardware hardware;
  bool connected = false;                 // and reconciled
  std::string drained;                    // the reason, if it takes no new jobs
  std::vector<std::uint32_t> busy_cards;  // the failed ones too
  GpuFault gpu_fault;
  std::optional<Uid> only_user;
  std::optional<ProvidedNode> provided;

  [[nodiscard]] bool is_borrowed() const { return provided && provided->is_borrowed; }
  [[nodiscard]] bool is_stopped() const { return provided && provided->presence != Presence::joined; }
  [[nodiscard]] bool has_joined() const { return !is_borrowed() || !is_stopped(); }
  bool operator==(const NodeOffer&) const = default;
};

}  // namespace allot
