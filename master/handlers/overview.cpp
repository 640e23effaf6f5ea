#include <algorithm>

#include "common/model/try.h"
#include "common/site/sections.h"
#include "common/text/lists.h"
#include "master/handlers/lookup.h"
#include "master/handlers/node_view.h"

namespace allot {
namespace {

// Nodes that are at the same stage go together.
std::vector<api::RolloutView> rollouts_of(const Site& site) {
  std::vector<Rollout> stages;
  std::vector<api::RolloutView> views;
  for (const SiteNode& node : site.nodes) {
    if (!node.rollout) {
      continue;
    }
    const auto at = static_cast<std::size_t>(std::ranges::find(stages, *node.rollout) - stages.begin());
    if (at == stages.size()) {
      stages.push_back(*node.rollout);
      views.push_back({.phase = std::string{settings::phase_words.at(static_cast<std::size_t>(node.rollout->phase))},
                       .testers = node.rollout->testers.names,
                       .portion = node.rollout->portion});
    }
    views[at].nodes.push_back(node.name);
  }
  return views;
}

std::vector<std::string> queue_names_of(const Site& site) {
  return site.queues.empty() ? std::vector{std::string{implicit_queue}} : transformed(site.queues, &SiteQueue::name);
}

Result<api::Overview> overview_of(const Call& call) {
  const MasterState& state = call.state;
  const Site& site = state.scheduler.site();
  std::vector<NodeView> nodes = view_nodes(call);
  const Occupancy occupancy = occupancy_of(nodes);
  return api::Overview{.name = site.name,
                       .now = call.now,
                       .nodes = std::move(nodes),
                       .capacity = occupancy.capacity,
                       .allocated = occupancy.allocated,
                       .counted = site.resources,
                       .free_counted = state.scheduler.free_counted(),
                       .queues = queue_names_of(site),
                       .workloads = state.scheduler.workloads(),
                       .shares = state.scheduler.shares(call.now),
                       .rollouts = rollouts_of(site),
                       .windows = state.maintenance.windows(),
                       .statistics = state.monitor.statistics(),
                       .bookings = state.maintenance.bookings(),
                       .tiers = state.scheduler.tier_loads(),
                       .idle_gpus_after = site.idle_gpus.warn.value_or(
                           std::min<Duration>(std::chrono::hours{1}, site.idle_gpus.end.value_or(Duration::max()) / 2)),
                       .pair = state.pair.view()};
}

}  // namespace

Result<NowOrAside<api::Overview>> answer(const Call& call, const api::ReadOverview& /*request*/) {
  return aside_if<api::Overview>(is_large_cluster(call.state), call, {overview_of});
}

Result<api::History> answer(const Call& call, const api::ReadHistory& request) {
  return call.state.monitor.charts().read(request.span, call.now);
}

Result<api::JobUsage> answer(const Call& call, const api::ReadJobUsage& request) {
  return call.state.use_charts.read(TRY(find_job(call, request.job)).tasks);
}

}  // namespace allot
