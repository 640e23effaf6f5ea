#pragma once

#include <optional>
#include <string>
#include <vector>

#include "master/scheduler/plan/job_order.h"
#include "master/scheduler/plan/victims.h"

namespace allot::scheduling {

struct Start {
  ActiveJob* job = nullptr;
  const Route* route = nullptr;
  Placement placement;
  std::vector<Victim> victims;  // that must yield first
};

// One round of matching. Rank by rank, the overdue jobs reserve what they need, and then it goes down the job order: a
// job that fits, or would if lower ranks yielded, starts, unless it would delay a reservation, and a job that does not
// fit reserves. It only chooses, so a round can be run as a trial.
class Matchmaker {
 public:
  Matchmaker(SchedulerState& state, Planner& planner, Time now);

  // The caller carries out each start before it asks for the next.
  std::optional<Start> next();

  // Goes down the job order as far as `group` without starting anything. Yields the jobs that were ahead.
  struct Ahead {
    const ActiveJob* job = nullptr;
    bool overdue = false;
  };
  std::vector<Ahead> advance_to(const JobGroup& group);
  // After that, for a user with jobs of its rank.
  [[nodiscard]] JobOrder::Stage stage_of(const UserQueue& user) { return order_->stage_of(user); }

  // When a job that was kept from free resources might get them, although nothing else happens.
  [[nodiscard]] Time reconsider_at() const { return held_back_ ? reconsider_at_ : never; }

 private:
  // From best to worst. The last two hold for every job of the shape.
  enum class Verdict { starts, limited, rounded_past_limit, over_share, held_back, no_fit };

  // Only the first job in line has a reservation, so narrow jobs behind it could take far more than their owner's
  // share, cpu by cpu. A very long queue therefore does not backfill around one that is further from its share.
  struct Contention {
    const Planner::CachedReservation* reservation = nullptr;
    double most_lead = 0;         // that a user may have and still backfill
    std::optional<bool> is_busy;  // where half of the cpus are idle, the job is waiting for something else
    ShapeSet closed;              // so that no other user with a greater lead tries them
  };

  void begin_round();
  void begin_rank();
  JobGroup* next_group();
  [[nodiscard]] bool has_candidates() const { return candidates_left_ > 0 || !held_by_drains_.empty(); }
  [[nodiscard]] ShapeSet candidates_for(const UserQueue& user);
  std::optional<Start> consider(JobGroup& group, bool overdue = false);
  Placement widest(Placement found, const Route& route, const Principal& principal, const NodeSet& nodes);
  Verdict try_route(const JobGroup& group, const Route& route, Start& start);
  Verdict try_among_others(const JobGroup& group, const Route& route, Start& start);
  Verdict try_by_guess(const JobGroup& group, const Route& route, Start& start);
  [[nodiscard]] const VictimSearch* victims_for(const Route& route);
  // Where it could go if some runs yielded. Those become the victims of `start`.
  std::optional<Placement> place_by_preemption(const Route& route, Start& start, std::optional<Time> likely_end = {});
  [[nodiscard]] Contention* contention_against(const UserQueue& user, const Need& need);
  void reserve(const JobGroup& group, const Route& route, bool overdue);

  SchedulerState& state_;
  Planner& planner_;
  Time now_;
  ShapeSet candidates_;
  ShapeSet held_by_drains_;  // no candidates, except for a user whose runs of them may be short enough
  std::uint32_t candidates_left_ = 0;
  std::vector<RankedShapes> ranks_;  // that are yet to come, the next last
  std::optional<JobOrder> order_;
  // An overdue job that fits. It waits for its turn like any other, so that jobs ahead of it which end before its
  // reservation may go first. After any start it may no longer fit, and the round begins again.
  std::optional<Start> overdue_start_;
  Time reconsider_at_ = never;
  std::optional<VictimSearch> victims_;  // until the next start
  std::vector<Contention> contentions_;
  bool just_started_ = false;
  bool held_back_ = false;
};

// What counts against the limit when this user asks for more.
Load load_under(const SiteLimit& limit, const Principal& principal, const UsageTracker& users);
// The limit of the queue or the site that keeps the user from taking `more` by this route.
std::optional<std::string> limit_in_the_way(const SchedulerState& state, const Principal& principal, const Route& route,
                                            const Resources& more);

}  // namespace allot::scheduling
