#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "master/scheduler/plan/state.h"
#include "master/scheduler/shares/fair_share_heap.h"

namespace allot::scheduling {

// The order in which the jobs of one rank get their chance: first each user's foremost job if it is overdue, then each
// user's jobs in their turn by fair share, and last those of users without shares, if the site lets them run at all.
// Spare jobs are not charged, so among them the turn goes to whoever runs least of them.
class JobOrder {
 public:
  JobOrder(SchedulerState& state, RankedShapes of_rank, Time now);

  // The next group whose head should be looked at: every one of a candidate shape, and a few of the others, which
  // may be worth a reservation. It comes again only after started(). The candidate shapes are asked for when a
  // user's turn begins, so within a turn only those that have had their chance may cease to be.
  using Candidates = std::function<ShapeSet(const UserQueue&)>;
  JobGroup* next(const Candidates& candidates_for);
  // The head of the last group has started and been charged.
  void started();

  [[nodiscard]] bool may_reserve() const { return stage_ != Stage::without_shares; }
  [[nodiscard]] bool overdue() const { return stage_ == Stage::overdue; }
  // Against what is due to the user among those who wait: what they run, and by what fraction of all they are ahead.
  [[nodiscard]] bool runs_full_share(const UserQueue& user_queue);
  [[nodiscard]] double lead_of(const UserQueue& user_queue);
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
    const UserQueue* user_queue = nullptr;
    Cursor* cursor = nullptr;
    FlatMap<Rank, UserQueue::Place>::Iterator place;
    ShapeSet candidates;
  };

  [[nodiscard]] ShapeSet open_shapes(const UserQueue& user_queue) const;
  [[nodiscard]] JobGroup* first_open_group(const UserQueue& user_queue) const;
  void sum_waiting_shares();
  [[nodiscard]] double share_of(BranchIndex leaf);
  [[nodiscard]] bool is_overdue(const JobGroup& group);
  [[nodiscard]] bool looks_at_blocked(const Cursor& cursor) const;
  [[nodiscard]] std::optional<BranchIndex> whose_turn();
  void begin_turn(const UserQueue& user_queue, ShapeSet candidates);
  JobGroup* next_in_turn();
  void begin(Stage stage);

  SchedulerState& state_;
  ShapeSet of_rank_;
  bool is_spare_;
  BitSet yet_to_come_;  // in place of the heap, for spare jobs
  BitSet waiting_;      // the leaves with such jobs
  Time now_;
  Stage stage_ = Stage::overdue;
  std::vector<JobGroup*> overdue_;  // the longest waiting last
  Time next_overdue_ = never;
  std::vector<double> waiting_shares_;  // by project: the shares of its children that wait
  double waiting_usage_ = 0;
  std::optional<FairShareHeap> heap_;
  std::optional<Turn> turn_;
  std::vector<Cursor> cursors_;  // by leaf
  int blocked_seen_ = 0;
};

}  // namespace allot::scheduling
