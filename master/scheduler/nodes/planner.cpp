#include "master/scheduler/nodes/planner.h"

#include <algorithm>

namespace allot::scheduling {
namespace {

constexpr std::size_t most_reservations = 8;
constexpr std::size_t most_remembered = 2 * most_reservations;
// A run that ends early may allow an earlier reservation. Each start or end pays for this much of a new search, so
// small clusters search every time, and large ones keep a reservation that is safe but perhaps late.
constexpr std::uint64_t effort_per_change = 512;

bool needs_scarce(const Need& need) {
  return !need.shared.empty() ||
         std::ranges::any_of(need.parts, [](const PartNeed& part) { return part.part.gpus || !part.counted.empty(); });
}

}  // namespace

void Planner::begin_round() {
  in_force_.clear();
  reserved_.clear();
  bookings_.remove_if([](const Booking& booking) { return booking.job == JobId{}; });
  while (bookings_.size() > most_remembered) {
    bookings_.pop_back();
  }
}

void Planner::reserve(JobId job, const Need& need, Time now) {
  if (in_force_.size() >= most_reservations || rival_of(need) != nullptr ||
      std::ranges::count(in_force_, job, &Booking::job) > 0) {
    return;
  }
  const NodeSet nodes = (need.nodes & inventory_.available()) - reserved_;
  if (nodes.empty()) {
    return;
  }
  auto booking = std::ranges::find_if(bookings_, [&](auto& old) { return old.job == job && old.pool == need.nodes; });
  if (booking == bookings_.end()) {
    booking = bookings_.insert(booking, {.job = job, .pool = need.nodes, .scarce = needs_scarce(need)});
  }
  if (!renew(*booking, need, nodes, now)) {
    bookings_.erase(booking);
    return;
  }
  bookings_.splice(bookings_.begin(), bookings_, booking);
  in_force_.push_back(&*booking);
  reserved_ |= booking->reservation.nodes;
}

void Planner::forget(JobId job) {
  for (Booking& booking : bookings_) {
    if (booking.job == job) {
      booking.job = {};
    }
  }
}

void Planner::note_taken(const Placement& run, Time deadline) {
  for (Booking& booking : bookings_) {
    booking.reservation.note_taken(run, deadline);
    ++booking.changes;
    for (std::size_t i = 0; i < run.nodes.size(); ++i) {
      if (booking.pool.contains(run.nodes[i])) {
        booking.overtaken += run.allotments[i].resources.cpus;
      }
    }
  }
}

void Planner::note_given(const Placement& run, Time deadline) {
  for (Booking& booking : bookings_) {
    booking.reservation.note_given(run, deadline);
    ++booking.changes;
  }
}

std::optional<Placement> Planner::place_now(const Need& need, NodeSet nodes, Time now) const {
  if (need.cpus > inventory_.vacant_cpus()) {
    return std::nullopt;
  }
  const Time end = deadline_of(now, need.time_limit);
  Room shared = inventory_.shared_free();
  nodes &= inventory_.vacant();
  for (const Booking* booking : in_force_) {
    if (booking->reservation.outlasted_by(end)) {
      shared.limit_to(booking->reservation.shared_spare);
      nodes -= booking->reservation.exhausted;
    }
  }
  Room unreserved;
  const auto room_on = [&](NodeIndex node) -> const Room* {
    if (inventory_.window_in_the_way(node, now, end) != nullptr) {
      return nullptr;
    }
    for (const Booking* booking : in_force_) {
      if (booking->reservation.nodes.contains(node) && booking->reservation.outlasted_by(end)) {
        unreserved = inventory_[node].free;
        unreserved.limit_to(booking->reservation.spare.at(node));
        return &unreserved;
      }
    }
    return &inventory_[node].free;
  };
  return place(need, {nodes, std::cref(room_on), shared.counted}, inventory_);
}

std::optional<Placement> Planner::place_regardless(const Need& need, Time now) const {
  const Time end = deadline_of(now, need.time_limit);
  const auto room_on = [&](NodeIndex node) {
    return inventory_.window_in_the_way(node, now, end) == nullptr ? &inventory_[node].free : nullptr;
  };
  return place(need, {inventory_.vacant(), std::cref(room_on), inventory_.shared_free().counted}, inventory_);
}

const Planner::Booking* Planner::rival_of(const Need& need) const {
  const auto rival = std::ranges::find_if(in_force_, [&](const Booking* other) {
    return other->scarce == needs_scarce(need) && other->pool == need.nodes;
  });
  return rival == in_force_.end() ? nullptr : *rival;
}

bool Planner::might_be_hindering(const Need& need) const {
  const auto has_a_seat = [&](const PartNeed& part) {
    for (const NodeIndex node : part.nodes & inventory_.vacant()) {
      if (seats_for(part, inventory_[node], inventory_[node].free) > 0) {
        return true;
      }
    }
    return false;
  };
  return !in_force_.empty() && (!need.shared.empty() || need.nodes.intersects(reserved_)) &&
         need.cpus <= inventory_.vacant_cpus() && std::ranges::all_of(need.parts, has_a_seat);
}

bool Planner::still_holds(const Booking& booking, const NodeSet& nodes) const {
  return booking.service_version == inventory_.service_version() && booking.reservation.nodes.within(nodes) &&
         !booking.reservation.broken();
}

bool Planner::renew(Booking& booking, const Need& need, const NodeSet& nodes, Time now) const {
  const bool drain = !booking.reservation.start;
  if (still_holds(booking, nodes) && booking.changes * effort_per_change < booking.effort) {
    return !drain || renew_drain(booking, need, nodes, now);
  }
  Timeline::Search search = timeline_.earliest(need, nodes, now);
  if (search.found) {
    booking.reservation = *std::move(search.found);
  } else if (!renew_drain(booking, need, nodes, now)) {
    return false;
  }
  booking.service_version = inventory_.service_version();
  booking.effort = search.effort;
  booking.changes = 0;
  return true;
}

// Nobody knows when a run without a limit ends, and the chosen nodes may hold one that never does. So once the rest
// of the pool has turned over twice, other nodes are drained instead, and those are given twice as long.
bool Planner::renew_drain(Booking& booking, const Need& need, const NodeSet& nodes, Time now) const {
  Reservation& current = booking.reservation;
  // While the nodes drained, it may have become too late to finish before they close.
  const auto stays_open = [&](NodeIndex node) {
    return inventory_.window_in_the_way(node, now, deadline_of(now, need.time_limit)) == nullptr;
  };
  const bool draining =
      !current.start && still_holds(booking, nodes) && std::ranges::all_of(current.placement.nodes, stays_open);
  if (draining && booking.overtaken <= booking.tolerance) {
    return true;
  }
  if (draining) {
    for (std::size_t i = 0; i < current.placement.nodes.size(); ++i) {
      const NodeIndex node = current.placement.nodes[i];
      if (current.spare.at(node).overdrawn_for(current.placement.allotments[i])) {
        booking.stuck.insert(node);
      }
    }
    booking.tolerance += booking.tolerance;
    booking.overtaken = {};
  } else if (!booking.tolerance) {
    for (const NodeIndex node : nodes) {
      booking.tolerance += inventory_[node].capacity.cpus * 2;
    }
    booking.overtaken = {};
  }
  auto drain = timeline_.drain(need, nodes - booking.stuck, now);
  if (!drain && !booking.stuck.empty()) {
    booking.stuck.clear();
    drain = timeline_.drain(need, nodes, now);
  }
  if (!drain) {
    return false;
  }
  current = *std::move(drain);
  return true;
}

}  // namespace allot::scheduling
