#include "master/scheduler/plan/likely_ends.h"

#include <algorithm>
#include <span>

#include "master/scheduler/queue/backlog.h"

namespace allot::scheduling {
namespace {

// A run that has outlasted what was expected is taken to go on for half as long again.
Time likely_end_of(const Claim& claim, Time now) {
  const Time expected = claim.since + claim.job->group->expected;
  return std::max(now, std::min(claim.deadline, expected > now ? expected : now + ((now - claim.since) / 2)));
}

}  // namespace

void LikelyEnds::add(const Claim& claim) {
  for (std::size_t at = 0; at < claim.placement.nodes.size(); ++at) {
    const NodeIndex node = claim.placement.nodes[at];
    parts_.resize(std::max<std::size_t>(parts_.size(), node + 1));
    parts_[node].push_back({&claim, &claim.placement.allotments[at]});
  }
}

void LikelyEnds::remove(const Claim& claim) {
  for (const NodeIndex node : claim.placement.nodes) {
    std::erase_if(parts_[node], [&](const Part& part) { return part.claim == &claim; });
  }
}

std::vector<LikelyEnds::End> LikelyEnds::on(const NodeSet& nodes, Time now) const {
  std::vector<End> ends;
  for (const NodeIndex node : nodes) {
    for (const Part& part : parts_on(node)) {
      ends.push_back({likely_end_of(*part.claim, now), node, part.held});
    }
  }
  std::ranges::stable_sort(ends, {}, &End::time);
  return ends;
}

}  // namespace allot::scheduling
