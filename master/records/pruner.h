#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>

#include "master/records/accounts.h"
#include "master/records/records.h"

namespace allot {

// Removes the old past from the store, a few rows at a time. A job vanishes in one step, however large it is, and
// the rows of its tasks follow unseen. So a restart may come between any two steps.
class Pruner {
 public:
  using IsActive = std::function<bool(JobId)>;

  Pruner(Tables& tables, Records& records, Accounts& accounts, IsActive is_active)
      : tables_(tables), records_(records), accounts_(accounts), is_active_(std::move(is_active)) {}

  // Starts on all that ended before `cutoff`.
  void begin(Time cutoff);
  // Returns whether there is more to do.
  bool step();

 private:
  enum class Verdict { removed, needed, out_of_time };

  void scan_tasks(Table table, TaskRange tasks, const Tables::Visitor& visit) const;
  void prune_events();
  void prune_rows(Table table, TaskRange tasks);
  void prune_remains();
  void prune_spared_jobs();
  void prune_jobs();
  Verdict prune(const FinishedJob& finished);
  bool has_active_dependent(TaskRange tasks);
  void spend(std::size_t rows) { rows_left_ -= std::min(rows, rows_left_); }

  Tables& tables_;
  Records& records_;
  Accounts& accounts_;
  IsActive is_active_;

  Time cutoff_;
  RetentionMark mark_;
  std::size_t rows_left_ = 0;  // in this step
  std::string next_finish_;    // where to go on in finish_times, past the tombstones and the spared
  std::deque<JobId> spared_;   // old, but an active job names them
  std::size_t spared_to_check_ = 0;
};

}  // namespace allot
