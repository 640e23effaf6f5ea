#pragma once

#include <span>
#include <vector>

#include "master/scheduler/queue/claim.h"

namespace allot::scheduling {

// When the runs on some nodes will probably end. Unlike the timeline, it guarantees nothing.
class LikelyEnds {
 public:
  struct End {
    Time time;
    NodeIndex node = 0;
    const Allotment* held = nullptr;
  };

  struct Part {
    const Claim* claim = nullptr;
    const Allotment* held = nullptr;
  };

  // The claim must stay where it is until it is removed.
  void add(const Claim& claim);
  void remove(const Claim& claim);

  // The soonest first.
  [[nodiscard]] std::vector<End> on(const NodeSet& nodes, Time now) const;

  [[nodiscard]] std::span<const Part> parts_on(NodeIndex node) const {
    return node < parts_.size() ? parts_[node] : std::span<const Part>{};
  }

 private:
  std::vector<std::vector<Part>> parts_;  // by node
};

}  // namespace allot::scheduling
