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

// `leaf_of` gives an account's place in the tree.
std::vector<Activity> activity_of(const Cluster& cluster, const FairShare& policy,
                                  const std::function<BranchIndex(const Account&)>& leaf_of) {
  const Resources& total = cluster.inventory.total();
  const auto cpus = static_cast<double>(std::max<std::int64_t>(total.cpus.value, 1));
  std::unordered_map<const Account*, Activity> by_account;
  for (const auto& [task, run] : cluster.runs) {
    Activity& activity = by_account[run.account];
    ++activity.running;
    activity.appetite += charge_rate(run.placement.total(), total, policy) / cpus;
  }
  for (const auto& [id, job] : cluster.jobs.entries()) {
    const Tally tally = job.tally();
    Activity& activity = by_account[job.account];
    activity.waiting += tally.pending + tally.held;
    if (const auto& routes = cluster.shapes.resolve(*job.lane->shape).routes; !routes.empty()) {
      const std::uint32_t limit = std::max(job.extra().array_limit.value_or(job.task_count), job.running);
      activity.appetite +=
          std::min(tally.pending, limit - job.running) * charge_rate(routes.front().least, total, policy) / cpus;
    }
  }
  std::vector<Activity> by_leaf;
  for (const auto& [account, activity] : by_account) {
    const BranchIndex leaf = leaf_of(*account);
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
  std::map<std::pair<std::string, std::string>, Workload> rows;
  for (const auto& [task, run] : cluster.runs) {
    ++rows[{run.account->person->user.name, run.queue}].running;
  }
  for (const auto& [id, job] : cluster.jobs.entries()) {
    if (job.waiting()) {
      Workload& row = rows[{job.account->person->user.name, cluster.shapes.resolve(*job.lane->shape).queue}];
      row.pending += job.pending.task_count();
      row.held += job.held.task_count();
      if (job.ready && &job.lane->head() == &job) {
        row.ready_since = std::min(job.seniority.since, row.ready_since.value_or(never));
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
  return report_shares(cluster.ledger.tree(), activity_of(cluster, cluster.site.fairshare, &Account::leaf), now);
}

std::vector<ShareView> forecast_under(const Cluster& cluster, const Site& site, Time now) {
  ShareTree tree = cluster.ledger.tree_under(site.fairshare, now);
  auto activity = activity_of(cluster, site.fairshare, [&](const Account& account) {
    return tree.leaf_for(account.person->user, account.name);
  });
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
  std::vector<Stranded> stranded;
  for (const auto& [id, job] : cluster.jobs.entries()) {
    Shape& today = *job.lane->shape;
    if (!job.waiting() || cluster.shapes.resolve(today).refusal) {
      continue;
    }
    const User& owner = job.account->person->user;
    if (const auto& refusal =
            shapes.resolve(shapes.intern(today.demand, shapes.rules().standing_of(owner, id))).refusal) {
      stranded.push_back({id, owner.name, refusal->cause});
    } else if (const Branch& leaf = tree[tree.leaf_for(owner, job.account->name)];
               shut_out(site, leaf) && !shut_out(cluster.site, cluster.ledger.tree()[job.account->leaf])) {
      stranded.push_back({id, owner.name, fmt::format("{} would have no shares", leaf.path)});
    }
  }
  return stranded;
}

}  // namespace allot::scheduling
