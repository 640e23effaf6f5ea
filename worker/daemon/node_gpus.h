#pragma once

#include <functional>
#include <optional>
#include <string>

#include "worker/core/card_table.h"
#include "worker/daemon/gpu_monitor.h"
#include "worker/hardware/hardware_probe.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

// The table of cards, kept on disk and up to date. On a host that has never had a GPU's driver, it does nothing.
class NodeGpus {
 public:
  NodeGpus(EventLoop& loop, const StateDirectory& state, Role role, std::function<void()> on_surveyed);

  // Returns when it next wants calling.
  std::optional<Time> advance(Time now);
  // Brings the last survey into the table. True if the node's hardware must be detected again.
  bool update(const GpuChoice& choice, bool any_is_held);

  [[nodiscard]] bool is_watching() const { return monitor_.has_value(); }
  [[nodiscard]] bool is_surveyed() const { return survey_.has_value(); }
  [[nodiscard]] const CardTable& table() const { return table_; }

 private:
  std::string path_;
  std::vector<Card> saved_;
  CardTable table_;
  std::optional<GpuSurvey> survey_;
  std::optional<GpuMonitor> monitor_;
};

}  // namespace allot::worker
