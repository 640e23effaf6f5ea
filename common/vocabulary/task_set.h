#pragma once

#include <cstdint>
#include <vector>

#include "common/vocabulary/ids.h"

namespace allot {

struct TaskRange {
  JobId first{};
  std::uint64_t count = 0;

  [[nodiscard]] JobId end() const { return first + count; }
  [[nodiscard]] bool contains(JobId task) const { return task >= first && task < end(); }
  bool operator==(const TaskRange&) const = default;
};

// Task numbers as sorted ranges that neither touch nor overlap, so a million waiting tasks cost as much as one.
class TaskSet {
 public:
  TaskSet() = default;
  explicit TaskSet(TaskRange range) { insert(range); }

  void insert(TaskRange range);
  void insert(JobId task) { insert(TaskRange{task, 1}); }
  void erase(TaskRange range);
  void erase(JobId task) { erase(TaskRange{task, 1}); }

  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  [[nodiscard]] bool contains(JobId task) const;
  [[nodiscard]] JobId front() const { return ranges_.front().first; }
  [[nodiscard]] std::uint64_t task_count() const;

  [[nodiscard]] auto begin() const { return ranges_.begin(); }
  [[nodiscard]] auto end() const { return ranges_.end(); }

  bool operator==(const TaskSet&) const = default;
  friend TaskSet operator|(const TaskSet& a, const TaskSet& b);
  friend TaskSet operator&(const TaskSet& a, const TaskSet& b);
  friend TaskSet operator-(const TaskSet& a, const TaskSet& b);

 private:
  std::vector<TaskRange> ranges_;
};

}  // namespace allot
