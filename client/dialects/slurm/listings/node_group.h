#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "client/dialects/slurm/output/text.h"
#include "common/model/views.h"
#include "common/site/site.h"

namespace allot::slurm {

// Of nodes, or of their cpus.
struct StateCounts {
  std::int64_t allocated = 0;
  std::int64_t idle = 0;
  std::int64_t total = 0;

  [[nodiscard]] std::int64_t other() const { return total - allocated - idle; }
  [[nodiscard]] std::string text() const { return fmt::format("{}/{}/{}/{}", allocated, idle, other(), total); }
};

// A line of sinfo: nodes that look alike in the fields shown. A partition that has none of the nodes asked for has a
// line too.
struct NodeGroup {
  const SiteQueue* queue = nullptr;
  std::vector<const NodeView*> nodes;

  // What they share.
  template <class Read>
  [[nodiscard]] std::string text(Read read, std::string_view absent = "(null)") const {
    return nodes.empty() ? "n/a" : or_else(std::string{read(*nodes.front())}, absent);
  }

  // Just 0 if there are no nodes.
  template <class Read>
  [[nodiscard]] std::set<std::int64_t> values(Read read) const {
    std::set<std::int64_t> found;
    for (const NodeView* node : nodes) {
      found.insert(read(*node));
    }
    return found.empty() ? std::set<std::int64_t>{0} : found;
  }

  // With a + if some have more.
  template <class Read>
  [[nodiscard]] std::string least(Read read) const {
    const std::set<std::int64_t> found = values(read);
    return fmt::format("{}{}", *found.begin(), found.size() > 1 ? "+" : "");
  }

  [[nodiscard]] std::vector<std::string> sorted_names() const;
  // "n[1-4]"
  [[nodiscard]] std::string names() const;
  [[nodiscard]] StateCounts counts_by_state(bool of_cpus) const;
  [[nodiscard]] std::string partition(std::string_view default_mark) const;
  [[nodiscard]] std::string limit(std::optional<Duration> SiteQueue::* which, std::string_view absent) const;
};

}  // namespace allot::slurm
