#include "master/scheduler/overflow.h"

#include <algorithm>
#include <unordered_map>

namespace allot::scheduling {
namespace {

// Hands out room that need not exist yet. It ends when every worker has a use, so a long queue costs no more than that.
class Rehearsal {
 public:
  Rehearsal(const Inventory& inventory, Time now)
      : inventory_(inventory),
        now_(now),
        shared_(inventory.shared_free()),
        paid_for_(inventory.overflow() & inventory.vacant()) {
    for (const NodeIndex node : inventory.overflow()) {
      const Presence presence = inventory[node].joined->overflow->presence;
      if (presence == Presence::sent_for) {
        paid_for_.insert(node);
      } else if (presence == Presence::on_call) {
        on_call_.insert(node);
      }
    }
  }

  // The worker that is being filled is tried first, so that most tasks cost a look at one node. One more worker comes
  // after those that are paid for, and a job that spans workers and the cluster's own nodes is the last resort.
  std::optional<Placement> seat(const Need& need) {
    if (!need.nodes.intersects(inventory_.overflow())) {
      return std::nullopt;
    }
    auto placement = seat_on(need, filling_);
    NodeSet nodes;
    for (const NodeSet* more : std::initializer_list<const NodeSet*>{&paid_for_, &on_call_, &inventory_.vacant()}) {
      if (!placement) {
        placement = seat_on(need, nodes |= *more);
      }
    }
    return placement;
  }

  void take(const Placement& placement) {
    for (std::size_t i = 0; i < placement.nodes.size(); ++i) {
      room_on(placement.nodes[i]).take(placement.allotments[i]);
    }
    shared_.take(placement.allotments.front());
    filling_ = placement.node_set() & inventory_.overflow();
    used_ |= filling_;
    paid_for_ |= filling_;
  }

  [[nodiscard]] bool done() const { return paid_for_.within(used_) && on_call_.within(used_); }
  [[nodiscard]] const NodeSet& used() const { return used_; }

 private:
  std::optional<Placement> seat_on(const Need& need, const NodeSet& nodes) {
    const Time end = deadline_of(now_, need.time_limit);
    const auto open_room = [&](NodeIndex node) {
      return inventory_.window_in_the_way(node, now_, end) == nullptr ? &room_on(node) : nullptr;
    };
    auto placement = place(need, {nodes, std::cref(open_room), shared_.counted}, inventory_);
    return placement && placement->node_set().intersects(inventory_.overflow()) ? placement : std::nullopt;
  }

  Room& room_on(NodeIndex node) { return rooms_.try_emplace(node, inventory_[node].free).first->second; }

  const Inventory& inventory_;
  Time now_;
  Room shared_;
  NodeSet paid_for_;
  NodeSet on_call_;
  NodeSet filling_;
  NodeSet used_;
  std::unordered_map<NodeIndex, Room> rooms_;
};

using Loads = decltype(Person::loads);

bool seat_one(const Resolution& resolution, Loads& loads, Rehearsal& rehearsal) {
  for (const Route& route : resolution.routes) {
    Load& load = loads[route.queue->name];
    const auto placement = rehearsal.seat(route.need);
    if (placement && !limit_exceeded(*route.queue, load, placement->total())) {
      rehearsal.take(*placement);
      ++load.runs;
      load.resources += placement->total();
      return true;
    }
  }
  return false;
}

void seat_lane(const Lane& lane, const Resolution& resolution, Loads& loads, Rehearsal& rehearsal) {
  for (const auto& [rank, job] : lane.ready) {
    for (std::uint64_t left = job->startable(job->unblocked()); left > 0; --left) {
      if (rehearsal.done() || !seat_one(resolution, loads, rehearsal)) {
        return;
      }
    }
  }
}

}  // namespace

NodeSet wanted_workers(Cluster& cluster, Time now) {
  Rehearsal rehearsal(cluster.inventory, now);
  std::unordered_map<const Person*, Loads> loads;
  for (const BranchIndex leaf : cluster.backlog.waiting_leaves()) {
    if (!cluster.ledger.tree()[leaf].entitled && cluster.site.fairshare.zero_shares == ZeroShares::wait) {
      continue;
    }
    const Contender& user = cluster.backlog.contender(leaf);
    Loads& theirs = loads.try_emplace(user.account->person, user.account->person->loads).first->second;
    for (const auto& [rank, place] : user.order) {
      if (rehearsal.done()) {
        return rehearsal.used();
      }
      seat_lane(*place.lane, cluster.shapes.resolve(*place.lane->shape), theirs, rehearsal);
    }
  }
  return rehearsal.used();
}

std::optional<std::string> awaited_worker(const Need& need, const Inventory& inventory) {
  const OverflowWorker* paused = nullptr;
  for (const NodeIndex node : need.nodes & inventory.overflow()) {
    const OverflowWorker& worker = *inventory[node].joined->overflow;
    if (worker.presence == Presence::sent_for) {
      return fmt::format("waiting for overflow worker {}, {}", inventory[node].name, worker.status);
    }
    paused = paused == nullptr && worker.presence == Presence::paused ? &worker : paused;
  }
  return paused == nullptr ? std::nullopt : std::optional{"waiting for overflow, which is " + paused->status};
}

}  // namespace allot::scheduling
