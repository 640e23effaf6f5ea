#include "master/scheduler/nodes/planner.h"

#include <algorithm>

namespace allot::scheduling {
namespace {

constexpr std::size_t most_reservations = 8;
constexpr std::size_t most_remembered = 2 * most_reservations;
// A run that ends early may allow an earlier reservation. Each start or end pays for this much of a new search, so
// small clusters search every time, and large ones keep a reservation that is safe but perhaps late.
constexpr std::uint64_t effort_per_change = 512;

bool takes_the_tightest_of_like_nodes(const Need& need) {
  const PartNeed& part = need.parts.front();
  return need.outline.plain && part.part.tasks == 1 && need.preferred.empty() && part.required.empty() &&
         part.groups.empty();
}

}  // namespace

void Planner::begin_round() {
  in_force_.clear();
  reserved_.clear();
  misfits_.clear();
  seatless_.clear();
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
    booking = bookings_.insert(booking, {.job = job, .pool = need.nodes, .scarce = need.outline.scarce});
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

std::optional<Placement> Planner::place_now(const Need& need, const NodeSet& nodes, Time now) {
  const Time end = deadline_of(now, need.time_limit);
  if (need.cpus > inventory_.vacant_cpus() || too_bulky(need.outline, nodes, now, end)) {
    return std::nullopt;
  }
  Room shared = inventory_.shared_free();
  NodeSet open = nodes & inventory_.vacant();
  for (const Booking* booking : in_force_) {
    if (booking->reservation.outlasted_by(end)) {
      shared.limit_to(booking->reservation.shared_spare);
      open -= booking->reservation.exhausted;
    }
  }
  open &= *need.outline.nodes;
  const Bulk& bulk = need.outline.bulk;
  if (takes_the_tightest_of_like_nodes(need)) {
    keep_tightest(bulk, open, now, end);
  }
  for (const NodeIndex node : open) {
    if (need.parts.size() == 1 && !bulk.might_use(inventory_.vacancy(node))) {
      open.erase(node);
    }
  }
  const auto room_on = [&](NodeIndex node) { return opening_on(node, now, end).room; };
  return place(need, {open, std::cref(room_on), shared.counted}, inventory_);
}

// So that place() need not weigh each of a thousand like nodes for the commonest kind of job.
void Planner::keep_tightest(const Bulk& bulk, NodeSet& open, Time now, Time end) {
  pool_ = open;
  pool_ &= inventory_.with_holes();
  pool_ -= reserved_;
  open -= pool_;
  const Holes& holes = inventory_.holes();
  for (auto place = pool_.empty() ? holes.end() : holes.begin(); place != holes.end();) {
    const auto [memory, cpus, node] = place->key;
    if (cpus < bulk.on_each_node.cpus) {
      place = holes.lower_bound({memory, bulk.on_each_node.cpus});
    } else if (pool_.contains(node) && bulk.might_use(inventory_.vacancy(node)) &&
               opening_on(node, now, end).room != nullptr && has_free_seat(bulk, inventory_[node])) {
      open.insert(node);
      place = holes.lower_bound({memory + Megabytes{1}});
    } else {
      ++place;
    }
  }
}

Planner::Opening Planner::opening_on(NodeIndex node, Time now, Time end) {
  for (const Booking* booking : in_force_) {
    if (const Reservation& reservation = booking->reservation;
        reservation.exhausted.contains(node) && reservation.outlasted_by(end)) {
      return {nullptr, reservation.start.value_or(Time::min())};
    }
  }
  if (const Window* window = inventory_.window_in_the_way(node, now, end)) {
    return {nullptr, window->start};
  }
  for (const Booking* booking : in_force_) {
    if (const Reservation& reservation = booking->reservation;
        reservation.nodes.contains(node) && reservation.outlasted_by(end)) {
      unreserved_ = inventory_[node].free;
      unreserved_.limit_to(reservation.spare.at(node));
      return {&unreserved_, reservation.start.value_or(Time::min())};
    }
  }
  return {&inventory_[node].free};
}

bool Planner::too_bulky(const Outline& outline, const NodeSet& nodes, Time now, Time end) {
  const Bulk& bulk = outline.bulk;
  pool_ = *outline.nodes;
  pool_ &= nodes;
  if (misfits_.rule_out(bulk, pool_, end)) {
    return true;
  }
  std::uint64_t seats = 0;
  std::uint32_t usable = 0;
  Time outlasting = Time::min();
  for (const NodeIndex node : pool_& inventory_.vacant()) {
    if (!bulk.might_use(inventory_.vacancy(node))) {
      continue;
    }
    const Opening opening = opening_on(node, now, end);
    outlasting = std::max(outlasting, opening.outlasting);
    if (const Vacancy vacancy = opening.room == nullptr ? Vacancy{} : inventory_[node].vacancy_of(*opening.room);
        bulk.might_use(vacancy)) {
      seats += bulk.most_seats(vacancy);
      if (++usable >= bulk.nodes && seats >= bulk.tasks) {
        return false;
      }
    }
  }
  misfits_.add(bulk, pool_, outlasting);
  return true;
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
    return other->scarce == need.outline.scarce && other->pool == *need.outline.nodes;
  });
  return rival == in_force_.end() ? nullptr : *rival;
}

bool Planner::has_a_seat(const Bulk& bulk, const NodeSet& nodes, const auto& is_seated_on) {
  if (seatless_.rule_out(bulk.on_one_node(), nodes)) {
    return false;
  }
  bool might_have = false;
  // Room that stands free is most likely to be reserved.
  for (const NodeSet* among : {&std::as_const(reserved_), &nodes}) {
    pool_ = *among;
    pool_ &= inventory_.vacant();
    for (const NodeIndex node : pool_) {
      if (bulk.might_use(inventory_.vacancy(node)) && nodes.contains(node)) {
        might_have = true;
        if (is_seated_on(inventory_[node])) {
          return true;
        }
      }
    }
  }
  if (!might_have) {
    seatless_.add(bulk.on_one_node(), nodes);
  }
  return false;
}

bool Planner::might_be_hindering(const Need& need) {
  const Outline& outline = need.outline;
  if (in_force_.empty() || need.cpus > inventory_.vacant_cpus() ||
      (!outline.nodes->intersects(reserved_) && need.shared.empty())) {
    return false;
  }
  if (outline.plain) {
    return has_a_seat(outline.bulk, *outline.nodes,
                      [&](const Node& node) { return has_free_seat(outline.bulk, node); });
  }
  return std::ranges::all_of(need.parts, [this](const PartNeed& part) {
    return has_a_seat(part.bulk, part.nodes, [&](const Node& node) { return seats_for(part, node, node.free) > 0; });
  });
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
