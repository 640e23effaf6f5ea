#include "common/vocabulary/task_set.h"

#include <algorithm>
#include <iterator>

namespace allot {

namespace {

TaskRange range_between(JobId first, JobId end) { return {first, end - first}; }

}  // namespace

void TaskSet::insert(TaskRange range) {
  if (range.count == 0) {
    return;
  }
  const auto from = std::ranges::lower_bound(ranges_, range.first, {}, &TaskRange::end);
  const auto to = std::ranges::upper_bound(from, ranges_.end(), range.end(), {}, &TaskRange::first);
  if (from == to) {
    ranges_.insert(from, range);
    return;
  }
  *from = range_between(std::min(from->first, range.first), std::max(std::prev(to)->end(), range.end()));
  ranges_.erase(std::next(from), to);
}

void TaskSet::erase(TaskRange range) {
  auto from = std::ranges::upper_bound(ranges_, range.first, {}, &TaskRange::end);
  auto to = std::ranges::lower_bound(from, ranges_.end(), range.end(), {}, &TaskRange::first);
  if (range.count == 0 || from == to) {
    return;
  }
  const JobId end = std::prev(to)->end();
  if (from->first < range.first) {
    from->count = range.first - from->first;
    ++from;
  }
  if (end > range.end()) {
    if (from == to) {
      ranges_.insert(from, range_between(range.end(), end));
      return;
    }
    *--to = range_between(range.end(), end);
  }
  ranges_.erase(from, to);
}

bool TaskSet::contains(JobId task) const {
  const auto found = std::ranges::upper_bound(ranges_, task, {}, &TaskRange::end);
  return found != ranges_.end() && found->contains(task);
}

std::uint64_t TaskSet::task_count() const {
  std::uint64_t count = 0;
  for (const TaskRange& range : ranges_) {
    count += range.count;
  }
  return count;
}

TaskSet operator|(const TaskSet& a, const TaskSet& b) {
  std::vector<TaskRange> merged;
  std::ranges::merge(a, b, std::back_inserter(merged), {}, &TaskRange::first, &TaskRange::first);
  TaskSet either;
  for (const TaskRange& range : merged) {
    either.insert(range);
  }
  return either;
}

TaskSet operator&(const TaskSet& a, const TaskSet& b) {
  const bool a_is_shorter = a.ranges_.size() < b.ranges_.size();
  const TaskSet& longer = a_is_shorter ? b : a;
  TaskSet both;
  for (const TaskRange& range : a_is_shorter ? a : b) {
    auto other = std::ranges::upper_bound(longer, range.first, {}, &TaskRange::end);
    for (; other != longer.end() && other->first < range.end(); ++other) {
      both.ranges_.push_back(range_between(std::max(range.first, other->first), std::min(range.end(), other->end())));
    }
  }
  return both;
}

TaskSet operator-(const TaskSet& a, const TaskSet& b) {
  TaskSet rest;
  for (const TaskRange& range : a) {
    rest.ranges_.push_back(range);
    auto other = std::ranges::upper_bound(b, range.first, {}, &TaskRange::end);
    for (; other != b.end() && other->first < range.end(); ++other) {
      rest.erase(*other);
    }
  }
  return rest;
}

}  // namespace allot
