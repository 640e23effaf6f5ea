#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "common/model/ids.h"

namespace allot {

struct TaskRange {
  JobId first{};
  std::uint64_t count = 0;

  [[nodiscard]] JobId end() const { return first + count; }
  [[nodiscard]] bool contains(JobId task) const { return task >= first && task < end(); }
  bool operator==(const TaskRange&) const = default;
};

// The numbers are cut into blocks of `size`, from zero.
inline TaskRange block_with(JobId task, std::uint64_t size) {
  return {JobId{std::to_underlying(task) / size * size}, size};
}

inline constexpr JobId past_every_task{UINT64_MAX};

// Task numbers as sorted ranges that neither touch nor overlap, so a million waiting tasks cost as much as one. Tasks
// mostly leave from the front and come back near it, so a change near either end takes constant time.
class TaskSet {
 public:
  TaskSet() = default;
  explicit TaskSet(TaskRange range) { insert(range); }
  TaskSet(const TaskSet& other);
  TaskSet(TaskSet&& other) noexcept { swap(other); }
  TaskSet& operator=(TaskSet other) noexcept {
    swap(other);
    return *this;
  }
  ~TaskSet() = default;

  void insert(TaskRange range);
  void insert(JobId task) { insert(TaskRange{task, 1}); }
  void erase(TaskRange range);
  void erase(JobId task) { erase(TaskRange{task, 1}); }

  [[nodiscard]] bool empty() const { return begin() == end(); }
  [[nodiscard]] bool contains(JobId task) const;
  [[nodiscard]] bool intersects(const TaskSet& other) const;
  // Where the tasks from `from` on must be cut to leave at most `ranges` ranges. Past every task if they need not be.
  [[nodiscard]] JobId cut_after(JobId from, std::size_t ranges) const;
  // Its first task that is not before `from`, or else past every task.
  [[nodiscard]] JobId first_from(JobId from) const { return std::max(cut_after(from, 0), from); }
  [[nodiscard]] TaskSet between(JobId from, JobId before) const;
  [[nodiscard]] JobId front() const { return begin()->first; }
  // From its first task to its last, with the gaps. It must not be empty.
  [[nodiscard]] TaskRange extent() const { return {front(), slots_.back().end() - front()}; }
  [[nodiscard]] std::uint64_t task_count() const { return task_count_; }
  [[nodiscard]] std::size_t range_count() const { return slots_.size() - spare_; }

  [[nodiscard]] const TaskRange* begin() const { return slots_.data() + spare_; }
  [[nodiscard]] const TaskRange* end() const { return slots_.data() + slots_.size(); }

  // These two cost little when `other` is small or lies close together, however large this is.
  TaskSet& operator|=(const TaskSet& other);
  TaskSet& operator-=(const TaskSet& other);

  bool operator==(const TaskSet& other) const;
  friend TaskSet operator|(const TaskSet& a, const TaskSet& b);
  friend TaskSet operator&(const TaskSet& a, const TaskSet& b);
  friend TaskSet operator-(const TaskSet& a, const TaskSet& b);

 private:
  void swap(TaskSet& other) noexcept {
    slots_.swap(other.slots_);
    std::swap(spare_, other.spare_);
    std::swap(task_count_, other.task_count_);
  }
  [[nodiscard]] const TaskRange* first_ending_after(JobId task) const;
  void append(TaskRange range);
  void combine(const TaskSet& other, TaskSet (*operation)(const TaskSet&, const TaskSet&));
  void replace(const TaskRange* from, const TaskRange* to, std::span<const TaskRange> ranges);

  std::vector<TaskRange> slots_;
  std::size_t spare_ = 0;  // slots before the first range
  std::uint64_t task_count_ = 0;
};

}  // namespace allot
