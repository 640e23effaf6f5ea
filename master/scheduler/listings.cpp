#include "master/scheduler/listings.h"

#include <algorithm>

#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "master/scheduler/plan/claims.h"
#include "master/scheduler/shares/report.h"

namespace allot::scheduling {
namespace {

std::pair<NodeState, std::string> state_of(const Inventory& inventory, NodeIndex index, Time now) {
  const Node& node = inventory[index];
  const std::string status = node.provided() != nullptr ? node.provided()->status : "";
  if (!node.has_joined()) {
    return {NodeState::expected, status};
  }
  if (node.offer->is_stopped()) {
    const std::string& drained = node.offer->drained;
    return {node.provided()->presence == Presence::failing ? NodeState::down : NodeState::asleep,
            drained.empty() ? status : fmt::format("{}; drained: {}", status, drained)};
  }
  if (!node.offer->connected) {
    return {NodeState::down, node.offer->drained};
  }
  if (!node.offer->drained.empty()) {
    return {node.used.cpus ? NodeState::draining : NodeState::drained, node.offer->drained};
  }
  if (const Window* window =
          inventory.window_in_the_way(index, now, now + Duration{1}, {.enters = Pass::Enters::all})) {
    return {NodeState::maintenance, window->reason};
  }
  const NodeState busy = node.free.cpus >= node.chunk.cpus ? NodeState::mixed : NodeState::full;
  return {node.used.cpus ? busy : NodeState::idle, status};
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
          .attributes = std::move(attributes),
          .gpu_fault = node.offer ? node.offer->gpu_fault : GpuFault{}};
}

// Cpus that it has lent count for the job that has them.
Resources in_use(const SchedulerState& state, const Claim& claim, Resources held) {
  held.cpus = state.lending.contains(claim.run.task) ? Cpus{} : held.cpus;
  return held;
}

// Without the wanted shares, so that no job need be looked at.
std::vector<Activity> tasks_by_leaf(const SchedulerState& state) {
  std::vector<Activity> by_leaf(state.usage_tracker.tree().size());
  for (const auto& [name, principal] : state.usage_tracker.principals()) {
    for (const auto& [account_name, account] : principal.accounts) {
      by_leaf[account.leaf].running += account.running;
    }
  }
  for (const auto& [leaf, user_queue] : state.backlog.user_queues()) {
    for (const auto& [shape, group] : user_queue.groups) {
      by_leaf[leaf].waiting += group.pending + group.held;
    }
  }
  return by_leaf;
}

std::vector<Activity> activity_under(const SchedulerState& state, const FairShare& policy, ShareTree& tree) {
  const Resources& total = state.inventory.total();
  const auto cpus = static_cast<double>(std::max<std::int64_t>(total.cpus.value, 1));
  std::unordered_map<const Account*, Activity> by_account;
  for (const auto& [task, claim] : state.claims) {
    Activity& activity = by_account[claim.account];
    ++activity.running;
    activity.wanted_share += charge_rate(claim.placement.total(), total, policy) / cpus;
  }
  for (const auto& [id, job] : state.jobs.entries()) {
    Activity& activity = by_account[job.account];
    activity.waiting += job.pending.task_count() + job.held.task_count();
    if (const auto routes = state.shapes.routes_of(job.group->shape_index); !routes.empty()) {
      activity.wanted_share +=
          static_cast<double>(job.startable(job.pending)) * charge_rate(routes.front().least, total, policy) / cpus;
    }
  }
  std::vector<Activity> by_leaf;
  for (const auto& [account, activity] : by_account) {  // NOLINT(*-pointer-iteration-order): it only adds up
    const BranchIndex leaf = tree.leaf_for(account->principal->user, account->name);
    by_leaf.resize(std::max<std::size_t>(by_leaf.size(), leaf + 1));
    by_leaf[leaf] += activity;
  }
  return by_leaf;
}

}  // namespace

std::vector<NodeView> list_nodes(const SchedulerState& state, Time now) {
  const Inventory& inventory = state.inventory;
  std::unordered_map<NodeIndex, NodeView> views;
  for (const NodeIndex index : inventory.known()) {
    views.emplace(index, view_of(inventory, index, now));
  }
  // What is kept for a deferred start is not in use yet, and cpus that are lent are in use once.
  Freed freed = free_without_deferred(state);
  for (const JobId task : state.lending) {
    freed.add_cpus(state.claims.at(task).placement, inventory);
  }
  for (const auto& [index, free] : freed.nodes) {
    if (const auto view = views.find(index); view != views.end()) {
      view->second.free = free.resources();
      view->second.free_counted = free.counted;
    }
  }
  const std::vector<SiteQueue> only_implicit{{.name = std::string(implicit_queue)}};
  for (const SiteQueue& queue : state.site.queues.empty() ? only_implicit : state.site.queues) {
    for (const NodeIndex index : inventory.matching(queue.nodes) & inventory.compute()) {
      views.at(index).queues.push_back(queue.name);
    }
  }
  for (const auto& [task, claim] : state.claims) {
    for (std::size_t i = 0; i < claim.placement.nodes.size(); ++i) {
      if (const auto view = views.find(claim.placement.nodes[i]); view != views.end()) {
        view->second.tasks.push_back({.job = claim.job->id,
                                      .task = task,
                                      .user = claim.account->principal->user.name,
                                      .resources = in_use(state, claim, claim.placement.allotments[i].resources),
                                      .tier = claim.tier,
                                      .suspended = claim.is_suspended});
      }
    }
  }
  std::vector<NodeView> sorted;
  sorted.reserve(views.size());
  for (auto& [index, view] : views) {
    // One that nobody has asked its provider for is no node yet.
    const Node& node = inventory[index];
    if (node.provided() == nullptr || node.has_joined() || node.provided()->presence == Presence::requested) {
      sorted.push_back(std::move(view));
    }
  }
  std::ranges::sort(sorted, host_order, &NodeView::name);
  return sorted;
}

std::vector<Workload> list_workloads(const SchedulerState& state) {
  std::map<std::pair<std::string_view, std::string_view>, Workload> rows;
  std::unordered_map<const Load*, std::uint64_t> suspended;
  for (const auto& [task, claim] : state.claims) {
    if (claim.is_suspended) {
      ++suspended[claim.load];
    }
  }
  for (const auto& [user, principal] : state.usage_tracker.principals()) {
    for (const auto* loads : {&principal.loads, &principal.spare_loads}) {
      for (const auto& [queue, load] : *loads) {
        const auto is_of_it = [&](const DeferredStart& start) { return start.claim.load == &load; };
        if (const std::int64_t running = load.runs - std::ranges::count_if(state.deferred, is_of_it); running > 0) {
          rows[{user, queue}].running += running;
          rows[{user, queue}].suspended += suspended[&load];
        }
      }
    }
  }
  for (const auto& [leaf, user_queue] : state.backlog.user_queues()) {
    for (const auto& [shape, group] : user_queue.groups) {
      if (group.pending + group.held == 0) {
        continue;
      }
      Workload& row = rows[{user_queue.account->principal->user.name, state.shapes.resolve(*group.shape).queue}];
      row.pending += group.pending;
      row.held += group.held;
      if (!group.ready.empty()) {
        row.ready_since = std::min(group.head_since, row.ready_since.value_or(never));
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

std::vector<TierLoad> list_tier_loads(const SchedulerState& state) {
  std::vector<SiteTier> tiers = state.site.tiers;
  std::ranges::stable_sort(tiers, std::greater{}, &SiteTier::rank);
  auto loads = transformed(tiers, [](const SiteTier& tier) { return TierLoad{.tier = tier.name}; });
  // A job may have a tier that the site has since dropped.
  const auto load_of = [&](const std::string& tier) -> TierLoad& {
    const auto found = std::ranges::find(loads, tier, &TierLoad::tier);
    return found != loads.end() ? *found : loads.emplace_back(TierLoad{.tier = tier});
  };
  for (const auto& [task, claim] : state.claims) {
    TierLoad& load = load_of(claim.tier);
    ++load.running;
    load.suspended += claim.is_suspended ? 1 : 0;
    load.allocated += in_use(state, claim, claim.placement.total());
  }
  for (const auto& [leaf, user_queue] : state.backlog.user_queues()) {
    for (const auto& [shape, group] : user_queue.groups) {
      if (group.pending + group.held > 0) {
        const SiteTier* tier = state.shapes.rules().tier_of(group.shape->demand);
        TierLoad& load = load_of(tier != nullptr ? tier->name : group.shape->demand.tier);
        load.pending += group.pending;
        load.held += group.held;
      }
    }
  }
  return loads;
}

std::vector<ShareView> list_shares(const SchedulerState& state, Time now) {
  return report_shares(state.usage_tracker.tree(), tasks_by_leaf(state), now);
}

std::vector<ShareView> forecast_under(const SchedulerState& state, const Site& site, Time now) {
  ShareTree tree = state.usage_tracker.tree_under(site.fairshare, now);
  auto activity = activity_under(state, site.fairshare, tree);
  return forecast_shares(tree, std::move(activity), site.fairshare.zero_shares, state.inventory.total().cpus, now);
}

StrandedJobs list_stranded(const SchedulerState& state, const Site& site) {
  Inventory inventory = state.inventory;
  inventory.configure(site);
  ShapeTable shapes(site, inventory);
  ShareTree tree(site.fairshare);
  const auto shut_out = [](const Site& under, const Branch& leaf) {
    return !leaf.entitled && under.fairshare.zero_shares == ZeroShares::wait;
  };
  // By shape and by account, since many jobs have the same.
  std::unordered_map<ShapeIndex, std::vector<std::pair<Eligibility, std::optional<Error>>>> refusals;
  std::unordered_map<const Account*, BranchIndex> leaves;
  StrandedJobs stranded;
  std::size_t room = 256U << 10U;
  const auto add = [&](JobId job, const std::string& user, const std::string& reason) {
    if (room == 0) {
      ++stranded.more;
    } else {
      stranded.first.push_back({job, user, reason});
      room -= std::min(room, sizeof(Stranded) + reason.size());
    }
  };
  for (const auto& [id, job] : state.jobs.entries()) {
    Shape& today = *job.group->shape;
    if (!job.waiting() || state.shapes.resolve(today).refusal) {
      continue;
    }
    const User& owner = job.account->principal->user;
    const Eligibility eligibility = shapes.rules().eligibility_of(owner, today.eligibility.needs, id);
    auto& known = refusals[today.index];
    auto verdict = std::ranges::find_if(known, [&](const auto& one) { return one.first == eligibility; });
    if (verdict == known.end()) {
      verdict = known.emplace(verdict, eligibility, shapes.resolve(shapes.intern(today.demand, eligibility)).refusal);
    }
    const auto [leaf, is_new] = leaves.try_emplace(job.account);
    if (is_new) {
      leaf->second = tree.leaf_for(owner, job.account->name);
    }
    if (const auto& refusal = verdict->second) {
      add(id, owner.name, refusal->cause);
    } else if (shut_out(site, tree[leaf->second]) &&
               !shut_out(state.site, state.usage_tracker.tree()[job.account->leaf])) {
      add(id, owner.name, fmt::format("{} would have no shares", tree[leaf->second].path));
    }
  }
  return stranded;
}

}  // namespace allot::scheduling
