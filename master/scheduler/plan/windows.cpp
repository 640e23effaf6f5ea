#include "master/scheduler/plan/windows.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::scheduling {
namespace {

bool is_for(const Window& window, const Claim& claim) {
  return People{window.users}.include(claim.account->principal->user);
}

// Whether it is not let in, and may last until then.
bool runs_into(const Claim& claim, const Window& window, Time now) {
  const bool is_spare = claim.tier == spare_tier;
  if (is_for(window, claim) || (is_spare && window.is_booking() && !window.reclaims)) {
    return false;
  }
  return is_spare || window.start <= now || claim.deadline > window.start;
}

// Which of the node's shares is its owner's, at the time of `window`. Their number, if none is.
std::size_t own_share_of(const Claim& claim, const Node& node, const Window& window, const Inventory& inventory) {
  const auto is_own = [&](const BookedShare& share) {
    return are_at_once(window, inventory.windows()[share.window]) && is_for(inventory.windows()[share.window], claim);
  };
  return std::ranges::find_if(node.booked, is_own) - node.booked.begin();
}

// Adds up what runs hold of a node. A booking is of whole cards, so a part of one counts as all of it.
class HeldOnNode {
 public:
  [[nodiscard]] Resources more_for(const Allotment& held) const {
    Resources more = held.resources;
    more.gpus = one_gpu *
                std::ranges::count_if(held.cards, [&](const GpuShare& share) { return !cards_.contains(share.card); });
    return more;
  }

  void add(const Allotment& held) {
    total_ += more_for(held);
    std::ranges::for_each(held.cards, [&](const GpuShare& share) { cards_.insert(share.card); });
  }

  [[nodiscard]] const Resources& total() const { return total_; }

 private:
  Resources total_;
  BitSet cards_;
};

// What the other bookings leave of a node, in any week.
Resources left_beside(const Window& booking, const Node& node, const Inventory& inventory) {
  Resources left = node.working().resources();
  for (const std::size_t place : node.windows) {
    const Window& other = inventory.windows()[place];
    if (other.is_booking() && other.id != booking.id && first_overlap(booking, other)) {
      const auto share = std::ranges::find(node.booked, place, &BookedShare::window);
      left = share == node.booked.end() ? Resources{} : left - share->amount;
    }
  }
  return left;
}

// A booking is shared out in cards, or if it has none in cpus. Each comes with its even part of the rest.
class BookingUnits {
 public:
  explicit BookingUnits(const Resources& amount) : amount_(amount) {}

  [[nodiscard]] std::int64_t in(const Resources& some) const {
    return amount_.gpus ? some.gpus.value / one_gpu.value : some.cpus.value;
  }

  [[nodiscard]] Resources share_of(const Node& node, std::int64_t units) const {
    const Resources all = node.hardware.total();
    const std::int64_t asked_cpus = ((amount_.cpus.value * units) + in(amount_)-1) / in(amount_);
    return {.cpus = {amount_.cpus ? asked_cpus : std::max<std::int64_t>(all.cpus.value * units / in(all), 1)},
            .memory = {all.memory.value * units / in(all)},
            .gpus = amount_.gpus ? one_gpu * units : Gpus{}};
  }

  [[nodiscard]] std::int64_t most_within(const Resources& room, const Node& node) const {
    std::int64_t units = std::min({in(amount_), in(room), in(node.hardware.total())});
    while (units > 0 && !room.covers(share_of(node, units))) {
      --units;
    }
    return std::max<std::int64_t>(units, 0);
  }

 private:
  Resources amount_;
};

struct BookableNode {
  NodeIndex index = 0;
  std::int64_t units = 0;
  std::int64_t free_units = 0;  // with no run in the way
};

std::vector<BookableNode> bookable_nodes(const SchedulerState& state, const Window& booking) {
  const Inventory& inventory = state.inventory;
  std::map<NodeIndex, HeldOnNode> held;
  for (const auto& [task, claim] : state.claims) {
    for (std::size_t at = 0; at < claim.placement.nodes.size() && runs_into(claim, booking, inventory.now()); ++at) {
      held[claim.placement.nodes[at]].add(claim.placement.allotments[at]);
    }
  }
  NodeSet nodes = inventory.compute() - inventory.unseen() - inventory.borrowed();
  for (const OwnedNodes& owned : inventory.owned()) {
    nodes -= owned.nodes;
  }
  const BookingUnits units{booking.amount};
  std::vector<BookableNode> bookable;
  for (const NodeIndex index : booking.nodes.empty() ? nodes : nodes& inventory.named(booking.nodes)) {
    const Node& node = inventory[index];
    const Resources left = left_beside(booking, node, inventory);
    if (const std::int64_t most = units.most_within(left, node); most > 0) {
      bookable.push_back({index, most, units.most_within(left - held[index].total(), node)});
    }
  }
  return bookable;
}

// What a booking leaves of one of its nodes. A run that has a booking of its own there takes from that first.
class RoomBeside {
 public:
  RoomBeside(const Window& booking, const Resources& share, const Node& node, const Inventory& inventory)
      : booking_(booking),
        node_(node),
        inventory_(inventory),
        unbooked_(node.working().resources() - share),
        in_shares_(node.booked.size() + 1) {
    for (std::size_t at = 0; at < node.booked.size(); ++at) {
      if (const Window& other = inventory.windows()[node.booked[at].window];
          other.id != booking.id && are_at_once(booking, other)) {
        unbooked_ -= in_shares_[at] = node.booked[at].amount;
      }
    }
  }

  [[nodiscard]] bool fits(const Claim& run, const Allotment& held) const {
    const Resources more = held_.more_for(held);
    const Resources beyond = more - least_of_each(more, in_shares_[own_share_of(run, node_, booking_, inventory_)]);
    const auto within = [](auto amount, auto room) { return !amount || amount <= room; };
    return within(beyond.cpus, unbooked_.cpus) && within(beyond.memory, unbooked_.memory) &&
           within(beyond.gpus, unbooked_.gpus);
  }

  void keep(const Claim& run, const Allotment& held) {
    Resources& own = in_shares_[own_share_of(run, node_, booking_, inventory_)];
    const Resources more = held_.more_for(held);
    const Resources covered = least_of_each(more, own);
    own -= covered;
    unbooked_ -= more - covered;
    held_.add(held);
  }

 private:
  const Window& booking_;
  const Node& node_;
  const Inventory& inventory_;
  Resources unbooked_;
  std::vector<Resources> in_shares_;  // and nothing, for a run that has none
  HeldOnNode held_;
};

// The oldest stay, as far as they fit beside the booking.
std::vector<const Claim*> not_fitting_beside(const Window& booking, std::vector<const Claim*> runs,
                                             const Inventory& inventory) {
  std::map<NodeIndex, RoomBeside> rooms;
  for (std::size_t at = 0; at < booking.nodes.size(); ++at) {
    if (const auto index = inventory.find(booking.nodes[at])) {
      rooms.try_emplace(*index, booking, booking.shares[at], inventory[*index], inventory);
    }
  }
  std::ranges::stable_sort(runs, {}, &Claim::since);
  std::erase_if(runs, [&](const Claim* run) {
    const auto& [nodes, allotments] = run->placement;
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (rooms.contains(nodes[at]) && !rooms.at(nodes[at]).fits(*run, allotments[at])) {
        return false;
      }
    }
    for (std::size_t at = 0; at < nodes.size() && !run->is_stopping; ++at) {
      if (rooms.contains(nodes[at])) {
        rooms.at(nodes[at]).keep(*run, allotments[at]);
      }
    }
    return true;
  });
  return runs;
}

}  // namespace

Result<Window> place_booking(const SchedulerState& state, Window booking) {
  const Inventory& inventory = state.inventory;
  const BookingUnits units{booking.amount};
  std::vector<BookableNode> nodes = bookable_nodes(state, booking);
  std::map<std::string, Resources, decltype(&host_order)> shares{host_order};
  for (std::int64_t wanted = units.in(booking.amount); wanted > 0;) {
    const auto best = std::ranges::max_element(nodes, {}, [&](const BookableNode& node) {
      return std::tuple{inventory.available().contains(node.index), std::min(node.units, wanted),
                        std::min(node.free_units, wanted), inventory[node.index].hardware.gpus.empty()};
    });
    if (best == nodes.end()) {
      return fail(
          {.cause = fmt::format("only {} of the {} can be booked for that time", units.in(booking.amount) - wanted,
                                counted(units.in(booking.amount), booking.amount.gpus ? "GPU" : "cpu")),
           .remedy = "nodes that have owners do not count, nor does what `allot book list` shows"});
    }
    const Node& node = inventory[best->index];
    shares[node.name] = units.share_of(node, std::min(best->units, wanted));
    wanted -= best->units;
    nodes.erase(best);
  }
  booking.nodes = transformed(shares, [](const auto& share) { return share.first; });
  booking.shares = transformed(shares, [](const auto& share) { return share.second; });
  return booking;
}

std::vector<JobId> runs_in_the_way(const SchedulerState& state, const Window& window) {
  const auto is_covered = [&](const Allotment& allotment) { return window.covers(allotment.node); };
  std::vector<const Claim*> runs;
  for (const auto& [task, claim] : state.claims) {
    if (std::ranges::any_of(claim.placement.allotments, is_covered) &&
        runs_into(claim, window, state.inventory.now())) {
      runs.push_back(&claim);
    }
  }
  if (window.is_of_amount()) {
    runs = not_fitting_beside(window, std::move(runs), state.inventory);
  }
  return transformed(runs, [](const Claim* run) { return run->run.task; });
}

void count_use_of_booked_node(SchedulerState& state, NodeIndex node) {
  Inventory& inventory = state.inventory;
  const std::span<BookedShare> shares = inventory.booked_on(node);
  if (shares.empty()) {
    return;
  }
  for (BookedShare& share : shares) {
    share.held_by_others = {};
    share.held_within.assign(shares.size() + 1, {});
  }
  const auto count = [&](const Claim& claim, const Resources& held) {
    for (BookedShare& share : shares) {
      if (const Window& booking = inventory.windows()[share.window]; runs_into(claim, booking, inventory.now())) {
        share.held_by_others += held;
        share.held_within[own_share_of(claim, inventory[node], booking, inventory)] += held;
      }
    }
  };
  for (const auto& [claim, held] : state.likely_ends.parts_on(node)) {
    count(*claim, held->resources);
  }
  for (const DeferredStart& start : state.deferred) {
    const auto& [nodes, allotments] = start.claim.placement;
    if (const auto found = std::ranges::find(nodes, node); found != nodes.end()) {
      count(start.claim, allotments[found - nodes.begin()].resources);
    }
  }
}

void count_use_of_booked_nodes(SchedulerState& state) {
  for (const NodeIndex node : state.inventory.partly_booked()) {
    count_use_of_booked_node(state, node);
  }
}

}  // namespace allot::scheduling
