#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "master/scheduler/lineup.h"

namespace allot::scheduling {

struct Start {
  Entry* job = nullptr;
  const Route* route = nullptr;
  Placement placement;
};

// One round of matching. It goes down the lineup: a job that fits starts, unless it would delay one that is ahead of
// it, and a job that does not fit reserves what it needs. It only chooses, so a round can be run as a trial.
class Matchmaker {
 public:
  Matchmaker(Cluster& cluster, Planner& planner, Time now);

  // The caller carries out each start before it asks for the next.
  std::optional<Start> next();

  // Goes down the lineup as far as `lane` without starting anything. Yields the jobs that were ahead.
  struct Ahead {
    const Entry* job = nullptr;
    bool overdue = false;
  };
  std::vector<Ahead> advance_to(const Lane& lane);

  // When a job that was kept from free room might get it, although nothing else happens.
  [[nodiscard]] Time reconsider_at() const { return held_back_ ? lineup_.next_overdue() : never; }

 private:
  // From best to worst. The last two hold for every job of the shape.
  enum class Verdict { starts, limited, rounded_past_limit, crowded_out, held_back, no_room };

  // Only the first job in line has a reservation. Past a crowd behind it, narrow jobs could take far more than their
  // owner's share, cpu by cpu. So there a user who has their share may start only jobs that end before the
  // reservation, and one who is well ahead only on the reserved nodes, which would stand idle anyway.
  enum class Leeway { full, short_jobs, gap_only };

  // What waits ahead for the nodes that a reservation competes for.
  struct Crowd {
    Cpus waiting;
    Cpus capacity;
    Cpus free;

    // Where half of the cpus are idle, it is waiting for something else.
    [[nodiscard]] bool pressing() const { return waiting > capacity * 2 && free * 2 < capacity; }
  };

  [[nodiscard]] ShapeSet hopeful_for(const Contender& user);
  [[nodiscard]] Leeway leeway_of(const Contender& user);
  std::optional<Start> consider(Lane& lane);
  Verdict try_route(const Lane& lane, const Route& route, Placement& placement);
  [[nodiscard]] const Reservation* crowded_reservation(const Need& need) const;
  void wait_for(const Lane& lane, const Route& route);

  Cluster& cluster_;
  Planner& planner_;
  Time now_;
  ShapeSet hopeful_;
  std::uint32_t hopeful_left_;
  Lineup lineup_;
  std::map<const Planner::Booking*, Crowd> crowds_;
  std::map<Leeway, ShapeSet> crowded_out_;  // so that no other user with as little leeway tries them
  std::optional<std::pair<const Contender*, Leeway>> last_leeway_;  // until the next start
  bool just_started_ = false;
  bool held_back_ = false;
};

// The queue's limit that keeps the person from taking `more` by this route.
std::optional<std::string> limit_in_the_way(const Person& person, const Route& route, const Resources& more);

}  // namespace allot::scheduling
