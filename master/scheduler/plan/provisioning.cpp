#include "master/scheduler/plan/provisioning.h"

#include <map>
#include <set>

#include "master/scheduler/plan/matchmaker.h"
#include "master/scheduler/plan/trial_placement.h"

namespace allot::scheduling {
namespace {

// What users would be running, under each limit of the queues and the site.
class TrialLoads {
 public:
  explicit TrialLoads(const UsageTracker& users) : users_(users) {}

  bool allows(const Principal& principal, const Route& route, const Resources& more) {
    return !limit_exceeded(*route.queue, in_queue(principal, route), more) &&
           std::ranges::none_of(route.limits, [&](const SiteLimit* limit) {
             return limit_exceeded(*limit, under(*limit, principal), more).has_value();
           });
  }

  void add(const Principal& principal, const Route& route, const Resources& more) {
    in_queue(principal, route) += {1, more};
    for (const SiteLimit* limit : route.limits) {
      under(*limit, principal) += {1, more};
    }
  }

 private:
  Load& in_queue(const Principal& principal, const Route& route) {
    return in_queues_.try_emplace(&principal, principal.loads).first->second[route.queue->name];
  }

  Load& under(const SiteLimit& limit, const Principal& principal) {
    const auto [entry, is_new] = under_limits_.try_emplace({&limit, limit.together ? nullptr : &principal});
    if (is_new) {
      entry->second = load_under(limit, principal, users_);
    }
    return entry->second;
  }

  const UsageTracker& users_;
  std::map<const Principal*, decltype(Principal::loads)> in_queues_;
  std::map<std::pair<const SiteLimit*, const Principal*>, Load> under_limits_;
};

// Goes through the jobs that wait only for resources.
class QueueTrial {
 public:
  QueueTrial(SchedulerState& state, TrialPlacement::Choice choice, Time now)
      : state_(state), now_(now), nodes_(state, choice, now), loads_(state.usage_tracker) {
    for (const BranchIndex leaf : state.backlog.waiting_leaves()) {
      if (!state.usage_tracker.tree()[leaf].entitled && state.site.fairshare.zero_shares == ZeroShares::wait) {
        continue;
      }
      const UserQueue& user = state.backlog.user_queue(leaf);
      for (const auto& [rank, place] : user.order) {
        if (nodes_.done()) {
          return;
        }
        place_group(*place.group, *user.account->principal);
      }
    }
  }

  [[nodiscard]] const TrialPlacement& nodes() const { return nodes_; }

  [[nodiscard]] bool is_thriftier_than(const QueueTrial& other) const {
    return placed_ >= other.placed_ && nodes_.own_started() < other.nodes_.own_started();
  }

 private:
  void place_group(const JobGroup& group, const Principal& owner) {
    const std::span<const Route> routes = state_.shapes.routes_of(group.shape_index);
    if (routes.empty() || routes.front().is_spare) {
      return;  // no node is started for a spare job
    }
    for (const auto& [rank, job] : group.ready) {
      for (std::uint64_t left = job->startable(job->unblocked()); left > 0; --left) {
        if (nodes_.done() || !place_task(*job, owner, routes)) {
          return;
        }
      }
    }
  }

  bool place_task(const ActiveJob& job, const Principal& owner, std::span<const Route> routes) {
    std::vector<const Route*> unplaced;
    for (const Route& route : routes) {
      if (placeless_.contains(&route) || !nodes_.is_concerned(route.need) ||
          !loads_.allows(owner, route, route.least)) {
        continue;
      }
      const auto placement = nodes_.place_soon(job.id, route);
      if (!placement) {
        unplaced.push_back(&route);
      } else if (loads_.allows(owner, route, placement->total())) {
        nodes_.take(*placement);
        loads_.add(owner, route, placement->total());
        ++placed_;
        return true;
      }
    }
    bool has_a_place = false;
    for (const Route* route : unplaced) {
      placeless_.insert(route);
      // A licence may be long in coming.
      if (nodes_.has_shared_for(route->need) || now_ >= job.ready_since + overdue_after) {
        has_a_place = has_a_place || provide_for_later(owner, *route);
      }
    }
    return false;
  }

  bool provide_for_later(const Principal& owner, const Route& route) {
    const auto is_allowed = [&](const std::optional<Placement>& placement) {
      return placement && loads_.allows(owner, route, placement->total());
    };
    if (const auto placement = nodes_.place_on_failing(route); is_allowed(placement)) {
      nodes_.retry(*placement);
    }
    const auto placement = nodes_.place_later(route);
    if (!is_allowed(placement)) {
      return false;
    }
    nodes_.keep(*placement);
    ++placed_;
    return true;
  }

  SchedulerState& state_;
  Time now_;
  TrialPlacement nodes_;
  TrialLoads loads_;
  std::set<const Route*> placeless_;  // many users have the same
  std::uint64_t placed_ = 0;
};

}  // namespace

// The tightest fit spares GPUs and large memory, but many small nodes may be started where one large one would do.
NodeSet wanted_nodes(SchedulerState& state, Time now) {
  const QueueTrial tightest(state, TrialPlacement::Choice::tightest, now);
  if (tightest.nodes().own_started() > 1) {
    if (const QueueTrial roomiest(state, TrialPlacement::Choice::roomiest, now); roomiest.is_thriftier_than(tightest)) {
      return roomiest.nodes().wanted();
    }
  }
  return tightest.nodes().wanted();
}

const ProvidedNode* awaited_node(const Need& need, bool has_its_nodes, const Inventory& inventory) {
  for (const Presence presence : {Presence::requested, Presence::paused, Presence::failing}) {
    for (const NodeIndex node : need.nodes & inventory.provided()) {
      const bool matters = presence != Presence::failing || !has_its_nodes;
      if (inventory[node].provided()->presence == presence && inventory[node].offer->drained.empty() && matters) {
        return inventory[node].provided();
      }
    }
  }
  const NodeSet absent = need.nodes - inventory.available_or_asleep();
  return !has_its_nodes && !absent.empty() && absent.within(inventory.borrowed())
             ? inventory[*absent.begin()].provided()
             : nullptr;
}

}  // namespace allot::scheduling
