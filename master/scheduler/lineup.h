#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "master/scheduler/cluster.h"
#include "master/scheduler/shares/turns.h"

namespace allot::scheduling {

// The order in which jobs get their chance: first each user's foremost job if it is overdue, then each user's jobs
// in their turn by fair share, and last those of users without shares, if the site lets them run at all.
class Lineup {
 public:
  Lineup(Cluster& cluster, Time now);

  // The next lane whose head should be looked at: every one of a hopeful shape, and a few of the others, which
  // may be worth a reservation. It comes again only after started(). The hopeful shapes are asked for when a
  // user's turn begins, so within a turn only those that have had their chance may cease to be.
  using Hopeful = std::function<ShapeSet(const Contender&)>;
  Lane* next(const Hopeful& hopeful_for);
  // The head of the last lane has started and been charged.
  void started();

  [[nodiscard]] bool may_reserve() const { return stage_ != Stage::without_shares; }
  [[nodiscard]] bool overdue() const { return stage_ == Stage::overdue; }
  // Against what is due to the user among those who wait: what they run, and by what fraction of all they are ahead.
  [[nodiscard]] bool runs_full_share(const Contender& contender);
  [[nodiscard]] double lead_of(const Contender& contender);
  // When the next job may become overdue.
  [[nodiscard]] Time next_overdue() const { return next_overdue_; }

 private:
  enum class Stage { overdue, by_share, without_shares };

  // How far a user has come.
  struct Cursor {
    Rank from{.inverse_priority = INT64_MIN};
    int blocked_seen = 0;
  };

  // One user's, until they start a job or have no more.
  struct Turn {
    const Contender* contender = nullptr;
    Cursor* cursor = nullptr;
    FlatMap<Rank, Contender::Place>::Iterator place;
    ShapeSet hopeful;
  };

  void count_contest();
  [[nodiscard]] double share_of(BranchIndex leaf);
  [[nodiscard]] bool is_overdue(const Lane& lane);
  [[nodiscard]] bool is_curious(const Cursor& cursor) const;
  void begin_turn(const Contender& contender, ShapeSet hopeful);
  Lane* next_in_turn();
  void begin(Stage stage);

  Cluster& cluster_;
  Time now_;
  Stage stage_ = Stage::overdue;
  std::vector<Lane*> overdue_;  // the longest waiting last
  Time next_overdue_ = never;
  std::vector<double> contested_;  // by project: the shares of its children that wait
  double contestants_usage_ = 0;
  std::optional<Turns> turns_;
  std::optional<Turn> turn_;
  std::vector<Cursor> cursors_;  // by leaf
  int blocked_seen_ = 0;
};

}  // namespace allot::scheduling
