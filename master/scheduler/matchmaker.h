#pragma once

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
  std::optional<Start> consider(Lane& lane);

  Cluster& cluster_;
  Planner& planner_;
  Time now_;
  ShapeSet hopeful_;
  Lineup lineup_;
  bool just_started_ = false;
  bool held_back_ = false;
};

// The queue's limit that keeps the person from taking `more` by this route.
std::optional<std::string> limit_in_the_way(const Person& person, const Route& route, const Resources& more);

}  // namespace allot::scheduling
