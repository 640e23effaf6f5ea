#pragma once

#include <optional>
#include <span>
#include <vector>

#include "master/records/stored.h"
#include "master/store/tables.h"

// Cancelling every other task of an array ends as many ranges as tasks, and a row for each would cost seconds. So those
// that lie in one block of task numbers share a row, and a reader finds a task's by looking through its block.
namespace allot {

// `endings` ascend, and differ only in their tasks, none of which has run. Returns those that still need a row each.
std::vector<Ended> save_scattered(Tables& tables, std::span<const Ended> endings);

// The endings in those rows that overlap some tasks, in order.
class ScatteredEndings {
 public:
  ScatteredEndings(const Tables& tables, TaskRange tasks);

  // The next, if it begins before `task`.
  std::optional<Ended> take_before(JobId task);

 private:
  struct Found {
    TaskRange tasks;
    std::size_t row = 0;
  };

  void read_next_block();

  const Tables& tables_;
  TaskRange tasks_;
  JobId unread_;
  std::vector<ScatteredEnding> rows_;  // of one block
  std::vector<Found> found_;           // in them, the last first
};

}  // namespace allot
