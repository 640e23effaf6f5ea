#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "master/scheduler/plan/likely_ends.h"
#include "master/scheduler/plan/timeline.h"

namespace allot::scheduling {

// What would be free if some runs had ended.
struct Freed {
  std::unordered_map<NodeIndex, NodeResources> nodes;  // those that they are on
  NodeResources shared;

  void add(const Placement& held, const Inventory& inventory);
  void add_cpus(const Placement& held, const Inventory& inventory);
};

// Keeps the reservations of one round of matching, and says what may start in spite of them. It remembers them
// between rounds, so that draining nodes stay the same ones and a long search is not repeated at every event.
class Planner {
 public:
  // How a drain will probably go. It has no time that could be guaranteed, and would otherwise let nothing pass.
  struct Guess {
    Time start;
    std::unordered_map<NodeIndex, NodeResources> spare;  // for runs that are expected to outlast that
    std::int64_t lasts_for = 0;                          // so many more starts and ends
  };

  struct CachedReservation {
    JobId job{};
    Reservation reservation;

    NodeSet pool;         // the nodes that the job could use
    bool scarce = false;  // it needs GPUs or counted resources, so its nodes are not all that it waits for
    std::uint64_t service_version = 0;
    std::uint64_t effort = 0;   // that the search took
    std::uint64_t changes = 0;  // since then

    // For a drain: the cpus that others have started on in the pool, how many is too many, and the nodes given up.
    Cpus overtaken;
    Cpus tolerance;
    NodeSet stuck;
    std::optional<Guess> guess;
    Time overdue_since = never;  // when it was first made for a job that is

    void note_change() {
      ++changes;
      if (guess) {
        --guess->lasts_for;
      }
    }
  };

  Planner(const Inventory& inventory, const Timeline& timeline, const LikelyEnds& likely_ends)
      : inventory_(inventory), timeline_(timeline), likely_ends_(likely_ends) {}
  // For a trial, which must leave the original as it is. The round is not copied.
  Planner(const Planner& other)
      : inventory_(other.inventory_),
        timeline_(other.timeline_),
        likely_ends_(other.likely_ends_),
        cache_(other.cache_) {}
  Planner& operator=(const Planner&) = delete;

  void begin_round();
  // Null if it has a rival, or its nodes are out of service. It shares nodes with other reservations only if it must.
  const CachedReservation* reserve(JobId job, const Need& need, bool overdue, Time now);
  // The time that an overdue job is given, if its nodes are sure to be free at `earliest`.
  [[nodiscard]] Time overdue_start(const Reservation& earliest, const Need& need) const;
  // The job has started, gone or changed. Its reservation lasts until the round's end.
  void forget(JobId job);

  void note_taken(const Placement& run, Time deadline);
  void note_given(const Placement& run, Time deadline);

  // On some of `nodes`, and without delaying any reservation of this round.
  [[nodiscard]] std::optional<Placement> place_now(const Need& need, const NodeSet& nodes, Time now);
  [[nodiscard]] std::optional<Placement> place_after(const Freed& freed, const Need& need, const NodeSet& nodes,
                                                     Time now, std::optional<Time> likely_end = {});
  // Likewise, but on draining nodes too if a run that ends at `likely_end` would probably not delay the drain.
  [[nodiscard]] std::optional<Placement> place_by_guess(const Need& need, Time likely_end, Time now);
  // When the last of this round's drains will probably be over. None if there is none.
  [[nodiscard]] std::optional<Time> latest_guess() const;
  [[nodiscard]] std::optional<Placement> place_regardless(const Need& need, Time now) const;
  // The reservation of this round, if any, that competes for the very same nodes.
  [[nodiscard]] const CachedReservation* rival_of(const Need& need) const;
  // False only if a need that place_now() fails to place would not fit without the reservations either.
  [[nodiscard]] bool might_be_hindering(const Need& need);
  [[nodiscard]] const std::vector<const CachedReservation*>& in_force() const { return in_force_; }

 private:
  // What a run that lasts until `end` may take of a node. Null if the node is closed to it.
  struct Opening {
    const NodeResources* available = nullptr;
    Time outlasting = Time::min();  // a run that ends after this gets no more
  };

  void keep_tightest(const Need& need, NodeSet& open, Time now, Time end) const;
  [[nodiscard]] Opening opening_on(NodeIndex node, const Need& need, Time now, Time end) {
    return opening_on(node, inventory_[node].free, need, now, end);
  }
  [[nodiscard]] Opening opening_on(NodeIndex node, const NodeResources& free, const Need& need, Time now, Time end,
                                   std::optional<Time> likely_end = {});
  [[nodiscard]] NodeResources unreserved_of(NodeResources shared, Time end) const;
  [[nodiscard]] bool too_large(const Need& need, const NodeSet& nodes, Time now, Time end);
  [[nodiscard]] bool has_a_slot(const MinimumNeed& minimum, const NodeSet& nodes, const auto& has_slot_on);
  [[nodiscard]] NodeSet nodes_to_reserve(const CachedReservation& cached, const Need& need) const;
  [[nodiscard]] bool still_holds(const CachedReservation& cached, const NodeSet& nodes) const;
  [[nodiscard]] bool renew(CachedReservation& cached, const Need& need, const NodeSet& nodes, bool overdue,
                           Time now) const;
  [[nodiscard]] NodeSet nodes_with_room_for(const Reservation& drain, const NodeSet& nodes) const;
  [[nodiscard]] bool renew_drain(CachedReservation& cached, const Need& need, const NodeSet& nodes, Time now) const;
  [[nodiscard]] Guess guess_for(const Reservation& drain, bool overdue, Time now) const;

  const Inventory& inventory_;
  const Timeline& timeline_;
  const LikelyEnds& likely_ends_;
  std::list<CachedReservation> cache_;  // the most recently used first
  std::vector<const CachedReservation*> in_force_;
  NodeSet reserved_;
  NoFitCache no_fit_;              // in this round
  NoFitCache no_fit_on_any_node_;  // on any one node, even without the reservations

  // Kept only for their memory, since these are needed for every shape.
  mutable NodeSet pool_;
  NodeResources unreserved_;
};

}  // namespace allot::scheduling
