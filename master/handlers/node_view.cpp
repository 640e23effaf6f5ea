#include "master/handlers/node_view.h"

namespace allot {

std::vector<NodeView> view_nodes(const Call& call) {
  const MasterState& state = call.state;
  std::vector<NodeView> views = state.scheduler.nodes(call.now);
  std::map<JobId, std::optional<Duration>> idle_times;  // so that a wide run is looked at once
  for (NodeView& view : views) {
    if (const Node* node = state.nodes.find(view.name)) {
      view.confinement = node->stored.confinement;
      state.power.describe(*node, view);
    }
    if (const SiteNode* entry = state.scheduler.site().node(view.name); entry != nullptr && entry->owners) {
      view.owners = entry->owners->names;
      view.lending = state.reclaims.describe(*entry);
    }
    for (NodeTask& task : view.tasks) {
      if (const LiveRun* live = task.resources.gpus ? state.runs.find(task.task) : nullptr) {
        const auto [known, is_new] = idle_times.try_emplace(task.task);
        task.gpu_idle = known->second = is_new ? state.idle_cards.idle_time_of(*live, call.now) : known->second;
      }
    }
  }
  return views;
}

}  // namespace allot
