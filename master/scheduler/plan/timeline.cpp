#include "master/scheduler/plan/timeline.h"

#include <algorithm>
#include <vector>

namespace allot::scheduling {
namespace {

// Placing is tried at each promising moment until it has failed this often, and then ever more rarely.
constexpr std::uint64_t exact_attempts = 64;

Resources room_for(Gpus gpus, const Resources& for_a_card) {
  return {.cpus = {for_a_card.cpus.value * gpus.value / one_gpu.value},
          .memory = {for_a_card.memory.value * gpus.value / one_gpu.value}};
}

// Its cards, and as much as it has of the room that they would be left if they were free.
Allotment within_room(const Allotment& held, const Resources& for_a_card) {
  const Resources room = room_for(held.resources.gpus, for_a_card);
  return {.resources = {std::min(held.resources.cpus, room.cpus), std::min(held.resources.memory, room.memory),
                        held.resources.gpus},
          .cards = held.cards};
}

Allotment beyond_room(const Allotment& held, const Resources& for_a_card) {
  return {.resources = held.resources - within_room(held, for_a_card).resources, .counted = held.counted};
}

void adjust_spare(Reservation& reservation, NodeIndex node, const Allotment& held,
                  void (NodeResources::*change)(const Allotment&)) {
  NodeResources& spare = reservation.spare.at(node);
  if (const auto room = reservation.room.find(node); room != reservation.room.end()) {
    (spare.*change)(beyond_room(held, room->second));
  } else {
    (spare.*change)(held);
    reservation.exhausted.put(node, spare.cpus <= Cpus{});
  }
}

Reservation reservation_of(const Need& need, Placement placement, std::optional<Time> start,
                           const std::function<const NodeResources&(NodeIndex)>& available_on,
                           const NodeResources& shared, const Inventory& inventory) {
  Reservation reservation{.start = start, .nodes = placement.node_set(), .shared_spare = shared};
  for (const NodeIndex node : placement.nodes) {
    NodeResources& spare = reservation.spare.emplace(node, available_on(node)).first->second;
    if (need.parts.front().leaves_room && !inventory[node].hardware.gpus.empty()) {
      spare.without_spare = {};
      spare.take({.resources = inventory[node].kept_for_cards(spare)});
      spare.cards.clear();
      reservation.room.emplace(node, inventory[node].room_for_a_card());
    }
  }
  reservation.note_taken(placement, never);
  reservation.placement = std::move(placement);
  return reservation;
}

// The cluster as runs end one by one. It counts task slots as it goes, so that hopeless moments cost nothing.
class FutureResources {
 public:
  FutureResources(const Need& need, NodeSet nodes, const Inventory& inventory)
      : need_(need),
        nodes_(std::move(nodes)),
        inventory_(inventory),
        shared_(inventory.shared_free()),
        slots_(inventory.size()),
        slots_on_(inventory.size() * need.parts.size()),
        slots_in_all_(need.parts.size()) {
    for (const NodeIndex node : nodes_&(inventory.vacant() | inventory.asleep())) {
      count_slots(node, inventory.available(node));
    }
  }

  // A run with GPUs may end early, and more is then kept for them. So for a job that leaves such room, every card
  // counts as free from the start, and only what the run holds beyond their room comes at its end.
  void free_cards_of(const Timeline::Release& run) {
    if (has_cards_at_stake(run)) {
      const Allotment held = within_room(*run.itemised, inventory_[run.node].room_for_a_card());
      give({run.node, false, held.resources, &held});
    }
  }

  void release(const Timeline::Release& run) {
    if (has_cards_at_stake(run)) {
      const Allotment rest = beyond_room(*run.itemised, inventory_[run.node].room_for_a_card());
      give({run.node, run.first, rest.resources, &rest});
    } else {
      give(run);
    }
  }

  void give(const Timeline::Release& release) {
    if (release.first && release.itemised != nullptr) {
      shared_.give(*release.itemised);
    }
    if (!nodes_.contains(release.node)) {
      return;
    }
    Slot& slot = slots_[release.node];
    if (slot.place == 0) {
      available_.push_back(inventory_[release.node].free);
      slot = {.place = available_.size(),
              .shortfall = least_cpus_on(inventory_[release.node]) - available_.back().cpus};
    }
    NodeResources& available = available_[slot.place - 1];
    if (release.itemised == nullptr) {
      slot.gained += release.resources;
    } else {
      available.give(*release.itemised);
    }
    slot.shortfall -= release.resources.cpus;
    if (slot.shortfall <= Cpus{} && !std::exchange(slot.is_changed, true)) {
      changed_.push_back(release.node);
    }
  }

  // Many runs may end at one moment, so a node's slots are counted only here.
  [[nodiscard]] bool promising() {
    for (const NodeIndex node : changed_) {
      Slot& slot = slots_[node];
      NodeResources& available = available_[slot.place - 1];
      available.give(std::exchange(slot.gained, {}));
      count_slots(node, inventory_[node].free_resources_of(available));
      slot.is_changed = false;
    }
    changed_.clear();
    for (std::size_t part = 0; part < slots_in_all_.size(); ++part) {
      if (slots_in_all_[part] < need_.parts[part].part.tasks) {
        return false;
      }
    }
    return covers(shared_.counted, need_.shared);
  }

  [[nodiscard]] std::optional<Reservation> reserve_at(Time start) const {
    const Time end = deadline_of(start, need_.time_limit);
    const auto open_on = [&](NodeIndex node) {
      return inventory_.unbooked(node, available_on(node), start, end, need_.pass).available;
    };
    auto placement = place(need_, {with_slots_, open_on, shared_.counted}, inventory_);
    if (!placement) {
      return std::nullopt;
    }
    return reservation_of(
        need_, *std::move(placement), start, [&](NodeIndex node) -> const NodeResources& { return available_on(node); },
        shared_, inventory_);
  }

 private:
  // Until a node has cpus enough for a task slot, what it gains is only added up here.
  struct Slot {
    std::size_t place = 0;  // its place in available_, from 1
    Cpus shortfall;
    Resources gained;
    bool is_changed = false;
  };

  [[nodiscard]] bool has_cards_at_stake(const Timeline::Release& run) const {
    return run.resources.gpus && need_.parts.front().leaves_room && run.itemised != nullptr;
  }

  [[nodiscard]] Cpus least_cpus_on(const Node& node) const {
    Cpus least = node.capacity.cpus;
    for (const PartNeed& part : need_.parts) {
      least = part.minimum.whole_nodes ? least : std::min(least, part.minimum.on_each_node.cpus);
    }
    return least;
  }

  [[nodiscard]] const NodeResources& available_on(NodeIndex node) const {
    return slots_[node].place == 0 ? inventory_[node].free : available_[slots_[node].place - 1];
  }

  void count_slots(NodeIndex node, const FreeResources& available) {
    for (std::size_t index = 0; index < slots_in_all_.size(); ++index) {
      if (const PartNeed& part = need_.parts[index]; part.minimum.might_use(available) && part.nodes.contains(node)) {
        const std::uint32_t slots = task_slots(part, inventory_[node], available_on(node));
        slots_in_all_[index] +=
            std::int64_t{slots} - std::exchange(slots_on_[(node * slots_in_all_.size()) + index], slots);
        with_slots_.insert(node);
      }
    }
  }

  const Need& need_;
  NodeSet nodes_;
  const Inventory& inventory_;
  NodeResources shared_;
  std::vector<NodeResources> available_;    // of the nodes on which a run has ended
  std::vector<NodeIndex> changed_;          // since their slots were counted
  std::vector<Slot> slots_;                 // by node
  std::vector<std::uint32_t> slots_on_;     // by node and part
  std::vector<std::int64_t> slots_in_all_;  // by part
  NodeSet with_slots_;                      // no other node has a task slot
};

Time next_window_end(const Inventory& inventory, Time after) {
  Time next = never;
  for (const Window& window : inventory.windows()) {
    if (window.end > after) {
      next = std::min(next, window.end);
    }
  }
  return next;
}

void adjust_spare(Reservation& reservation, const Placement& run, void (NodeResources::*change)(const Allotment&)) {
  for (std::size_t i = 0; i < run.nodes.size(); ++i) {
    if (reservation.nodes.contains(run.nodes[i])) {
      adjust_spare(reservation, run.nodes[i], run.allotments[i], change);
    }
  }
  if (!run.allotments.empty()) {
    (reservation.shared_spare.*change)(run.allotments.front());
  }
}

}  // namespace

void Reservation::note_taken(const Placement& run, Time deadline) {
  if (deadline != at_will && outlasted_by(deadline)) {
    adjust_spare(*this, run, &NodeResources::take);
  }
}

void Reservation::note_given(const Placement& run, Time deadline) {
  if (deadline != at_will && outlasted_by(deadline)) {
    adjust_spare(*this, run, &NodeResources::give);
  }
}

void Reservation::limit(NodeResources& free, NodeIndex index, const Node& node, const MinimumNeed& run) const {
  const auto for_a_card = room.find(index);
  if (for_a_card == room.end()) {
    free.limit_to(spare.at(index));
    return;
  }
  NodeResources most = spare.at(index);
  most.cpus = std::max(most.cpus, Cpus{});
  most.memory = std::max(most.memory, Megabytes{});
  // One that leaves room itself will take that off again.
  most.give(run.leaves_room ? node.kept_for_cards(free) : room_for(run.on_each_node.gpus, for_a_card->second));
  const Resources without_spare = free.without_spare;
  const Resources before{free.cpus, free.memory};
  free.limit_to(most);
  free.without_spare = without_spare - (before - Resources{free.cpus, free.memory});
}

bool Reservation::broken() const {
  for (std::size_t i = 0; start && i < placement.nodes.size(); ++i) {
    if (spare.at(placement.nodes[i]).overdrawn_for(placement.allotments[i])) {
      return true;
    }
  }
  return start && shared_spare.overdrawn_for({.counted = placement.allotments.front().counted});
}

Timeline::Ticket Timeline::add(const Placement& placement, Time deadline) {
  const Ticket ticket{deadline, next_number_};
  for (std::size_t i = 0; i < placement.nodes.size(); ++i) {
    const Allotment& allotment = placement.allotments[i];
    const bool plain = allotment.cards.empty() && allotment.counted.empty();
    releases_.insert({deadline, next_number_++},
                     {placement.nodes[i], i == 0, allotment.resources, plain ? nullptr : &allotment});
  }
  return ticket;
}

void Timeline::remove(const Placement& placement, Ticket ticket) {
  for (std::size_t i = 0; i < placement.nodes.size(); ++i) {
    releases_.erase({ticket.first, ticket.second + i});
  }
}

Timeline::Search Timeline::earliest(const Need& need, const NodeSet& nodes, Time now) const {
  const NodeSet usable = need.nodes & nodes;
  FutureResources future(need, usable, inventory_);
  for (auto run = releases_.begin(); need.parts.front().leaves_room && run != releases_.end(); ++run) {
    future.free_cards_of(run->value);
  }
  Search search{.effort = usable.count()};
  std::uint64_t attempts = 0;
  std::uint64_t to_skip = 0;
  auto release = releases_.begin();
  for (Time moment = now; moment != never;) {
    for (; release != releases_.end() && release->key.first <= moment; ++release) {
      future.release(release->value);
      search.effort += release->value.first ? 1 : 0;
    }
    const Time window_end = next_window_end(inventory_, moment);
    const Time next = std::min(release == releases_.end() ? never : release->key.first, window_end);
    if (future.promising() && (to_skip == 0 || next == window_end)) {
      search.effort += usable.count();
      search.found = future.reserve_at(moment);
      if (search.found) {
        break;
      }
      to_skip =
          std::uint64_t{1} << std::min<std::uint64_t>(++attempts > exact_attempts ? attempts - exact_attempts : 0, 32);
    }
    to_skip -= to_skip > 0 ? 1 : 0;
    moment = next;
  }
  return search;
}

std::optional<Reservation> Timeline::drain(const Need& need, const NodeSet& nodes, Time now) const {
  const Time end = deadline_of(now, need.time_limit);
  const auto idle_on = [&](NodeIndex node) {
    return inventory_.unbooked(node, inventory_[node].idle, now, end, need.pass).available;
  };
  auto placement = place(need, {nodes, idle_on, inventory_.shared_capacity().counted, true}, inventory_);
  if (!placement) {
    return std::nullopt;
  }
  Reservation reservation = reservation_of(
      need, *std::move(placement), std::nullopt,
      [&](NodeIndex node) -> const NodeResources& { return inventory_[node].free; }, inventory_.shared_free(),
      inventory_);
  for (auto at = releases_.begin(); at != releases_.end() && at->key.first == at_will; ++at) {
    const Release& release = at->value;
    if (release.first && release.itemised != nullptr) {
      reservation.shared_spare.give(*release.itemised);
    }
    if (reservation.nodes.contains(release.node)) {
      adjust_spare(reservation, release.node,
                   release.itemised == nullptr ? Allotment{.resources = release.resources} : *release.itemised,
                   &NodeResources::give);
    }
  }
  return reservation;
}

}  // namespace allot::scheduling
