#include "master/scheduler/listings.h"

#include <algorithm>

#include "common/text/host_list.h"
#include "master/scheduler/shares/report.h"

namespace allot::scheduling {
namespace {

std::pair<NodeState, std::string> state_of(const Inventory& inventory, NodeIndex index, Time now) {
  const Node& node = inventory[index];
  if (!node.joined) {
    return {NodeState::expected, ""};
  }
  const OverflowWorker* worker = node.overflow();
  if (worker != nullptr && worker->presence != Presence::joined) {
    return {NodeState::expected, worker->status};
  }
  if (!node.joined->connected) {
    return {NodeState::down, node.joined->drained};
  }
  if (!node.joined->drained.empty()) {
    return {node.used.cpus ? NodeState::draining : NodeState::drained, node.joined->drained};
  }
  if (const Window* window = inventory.window_in_the_way(index, now, now + Duration{1})) {
    return {NodeState::maintenance, window->reason};
  }
  const NodeState busy = node.free.cpus >= node.chunk.cpus ? NodeState::mixed : NodeState::full;
  return {node.used.cpus ? busy : NodeState::idle, worker != nullptr ? worker->status : ""};
}

NodeView view_of(const Inventory& inventory, NodeIndex index, Time now) {
  const Node& node = inventory[index];
  auto [state, reason] = state_of(inventory, index, now);
  auto [features, attributes] = node.stated_traits();
  return {.name = node.name,
          .state = state,
          .reason = std::move(reason),
          .hardware = node.hardware,
          .free = node.unseen ? Resources{} : node.free.resources(),
          .counted = node.capacity.counted,
          .free_counted = node.free.counted,
          .features = std::move(features),
          .attributes = std::move(attributes)};
}

// Without the appetites, so that no job need be looked at.
std::vector<Activity> tasks_by_leaf(const Cluster& cluster) {
  std::vector<Activity> by_leaf(cluster.ledger.tree().size());
  for (const auto& [name, person] : cluster.ledger.people()) {
    for (const auto& [account_name, account] : person.accounts) {
      by_leaf[account->leaf].running += account->running;
    }
  }
  for (const auto& [leaf, contender] : cluster.backlog.contenders()) {
    for (const auto& [shape, lane] : contender.lanes) {
      by_leaf[leaf].waiting += lane.pending + lane.held;
    }
  }
  return by_leaf;
}

std::vector<Activity> activity_under(const Cluster& cluster, const FairShare& policy, ShareTree& tree) {
  const Resources& total = cluster.inventory.total();
  const auto cpus = static_cast<double>(std::max<std::int64_t>(total.cpus.value, 1));
  std::unordered_map<const Account*, Activity> by_account;
  for (const auto& [task, run] : cluster.runs) {
    Activity& activity = by_account[run.account];
    ++activity.running;
    activity.appetite += charge_rate(run.placement.total(), total, policy) / cpus;
  }
  for (const auto& [id, job] : cluster.jobs.entries()) {
    Activity& activity = by_account[job.account];
    activity.waiting += job.pending.task_count() + job.held.task_count();
    if (const auto routes = cluster.shapes.routes_of(job.lane->shape_index); !routes.empty()) {
      activity.appetite +=
          static_cast<double>(job.startable(job.pending)) * charge_rate(routes.front().least, total, policy) / cpus;
    }
  }
  std::vector<Activity> by_leaf;
  for (const auto& [account, activity] : by_account) {
    const BranchIndex leaf = tree.leaf_for(account->person->user, account->name);
    by_leaf.resize(std::max<std::size_t>(by_leaf.size(), leaf + 1));
    by_leaf[leaf] += activity;
  }
  return by_leaf;
}

}  // namespace

std::vector<NodeView> list_nodes(const Cluster& cluster, Time now) {
  const Inventory& inventory = cluster.inventory;
  std::unordered_map<NodeIndex, NodeView> views;
  for (const NodeIndex index : inventory.known()) {
    views.emplace(index, view_of(inventory, index, now));
  }
  const std::vector<SiteQueue> only_implicit{{.name = std::string(implicit_queue)}};
  for (const SiteQueue& queue : cluster.site.queues.empty() ? only_implicit : cluster.site.queues) {
    for (const NodeIndex index : inventory.matching(queue.nodes) & inventory.compute()) {
      views.at(index).queues.push_back(queue.name);
    }
  }
  for (const auto& [task, run] : cluster.runs) {
    for (std::size_t i = 0; i < run.placement.nodes.size(); ++i) {
      if (const auto view = views.find(run.placement.nodes[i]); view != views.end()) {
        view->second.tenants.push_back(
            {run.job->id, task, run.account->person->user.name, run.placement.allotments[i].resources});
      }
    }
  }
  std::vector<NodeView> sorted;
  sorted.reserve(views.size());
  for (auto& [index, view] : views) {
    // A worker that nobody has sent for is no node yet.
    if (const OverflowWorker* worker = inventory[index].overflow();
        worker == nullptr || worker->presence >= Presence::sent_for) {
      sorted.push_back(std::move(view));
    }
  }
  std::ranges::sort(sorted, host_order, &NodeView::name);
  return sorted;
}

std::vector<Workload> list_workloads(const Cluster& cluster) {
  std::map<std::pair<std::string_view, std::string_view>, Workload> rows;
  for (const auto& [user, person] : cluster.ledger.people()) {
    for (const auto& [queue, load] : person.loads) {
      if (load.runs > 0) {
        rows[{user, queue}].running = load.runs;
      }
    }
  }
  for (const auto& [leaf, contender] : cluster.backlog.contenders()) {
    for (const auto& [shape, lane] : contender.lanes) {
      if (lane.pending + lane.held == 0) {
        continue;
      }
      Workload& row = rows[{contender.account->person->user.name, cluster.shapes.resolve(*lane.shape).queue}];
      row.pending += lane.pending;
      row.held += lane.held;
      if (!lane.ready.empty()) {
        row.ready_since = std::min(lane.head_since, row.ready_since.value_or(never));
      }
    }
  }
  std::vector<Workload> workloads;
  for (auto& [key, row] : rows) {
    std::tie(row.user, row.queue) = key;
    workloads.push_back(std::move(row));
  }
  return workloads;
}

std::vector<ShareView> list_shares(const Cluster& cluster, Time now) {
  return report_shares(cluster.ledger.tree(), tasks_by_leaf(cluster), now);
}

std::vector<ShareView> forecast_under(const Cluster& cluster, const Site& site, Time now) {
  ShareTree tree = cluster.ledger.tree_under(site.fairshare, now);
  auto activity = activity_under(cluster, site.fairshare, tree);
  return forecast_shares(tree, std::move(activity), site.fairshare.zero_shares, cluster.inventory.total().cpus, now);
}

std::vector<Stranded> list_stranded(const Cluster& cluster, const Site& site) {
  Inventory inventory = cluster.inventory;
  inventory.configure(site);
  ShapeTable shapes(site, inventory);
  ShareTree tree(site.fairshare);
  const auto shut_out = [](const Site& under, const Branch& leaf) {
    return !leaf.entitled && under.fairshare.zero_shares == ZeroShares::wait;
  };
  // By shape and by account, since many jobs have the same.
  std::unordered_map<ShapeIndex, std::vector<std::pair<Standing, std::optional<Error>>>> refusals;
  std::unordered_map<const Account*, BranchIndex> leaves;
  std::vector<Stranded> stranded;
  for (const auto& [id, job] : cluster.jobs.entries()) {
    Shape& today = *job.lane->shape;
    if (!job.waiting() || cluster.shapes.resolve(today).refusal) {
      continue;
    }
    const User& owner = job.account->person->user;
    const Standing standing = shapes.rules().standing_of(owner, id);
    auto& known = refusals[today.index];
    auto verdict = std::ranges::find_if(known, [&](const auto& one) { return one.first == standing; });
    if (verdict == known.end()) {
      verdict = known.emplace(verdict, standing, shapes.resolve(shapes.intern(today.demand, standing)).refusal);
    }
    const auto [leaf, is_new] = leaves.try_emplace(job.account);
    if (is_new) {
      leaf->second = tree.leaf_for(owner, job.account->name);
    }
    if (const auto& refusal = verdict->second) {
      stranded.push_back({id, owner.name, refusal->cause});
    } else if (shut_out(site, tree[leaf->second]) &&
               !shut_out(cluster.site, cluster.ledger.tree()[job.account->leaf])) {
      stranded.push_back({id, owner.name, fmt::format("{} would have no shares", tree[leaf->second].path)});
    }
  }
  return stranded;
}

}  // namespace allot::scheduling
