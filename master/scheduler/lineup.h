#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "master/scheduler/cluster.h"
#include "master/scheduler/shares/turns.h"

namespace allot::scheduling {

// The order in which jobs get their chance: first the foremost job of each user who is overdue, then each user's jobs
// in their turn by fair share, and last those of users without shares, if the site lets them run at all.
class Lineup {
 public:
  Lineup(Cluster& cluster, Time now);

  // The next lane whose head should be looked at: every one of the `hopeful` shapes, and a few of the others, which
  // may be worth a reservation. It comes again only after started().
  Lane* next(const ShapeSet& hopeful);
  // The head of the last lane has started and been charged.
  void started();

  [[nodiscard]] bool may_reserve() const { return stage_ != Stage::without_shares; }
  [[nodiscard]] bool overdue() const { return stage_ == Stage::overdue; }
  // When the next user will become overdue.
  [[nodiscard]] Time next_overdue() const { return next_overdue_; }

 private:
  enum class Stage { overdue, by_share, without_shares };

  struct Cursor {
    std::optional<Rank> last;
    bool again = false;
    int blocked_seen = 0;
  };

  Lane* next_of(Contender& contender, const ShapeSet& hopeful);
  void begin(Stage stage);

  Cluster& cluster_;
  Time now_;
  Stage stage_ = Stage::overdue;
  std::vector<Lane*> overdue_;  // the longest waiting last
  Time next_overdue_ = never;
  std::optional<Turns> turns_;
  std::unordered_map<BranchIndex, Cursor> cursors_;
  int blocked_seen_ = 0;
};

// The user's first job that no queue's limit holds back.
Lane* foremost_lane(const Contender& contender);

}  // namespace allot::scheduling
