#include "common/model/task_set.h"

#include <algorithm>
#include <array>
#include <iterator>

namespace allot {

namespace {

// Past so many changes in place, each of which may move half the ranges, it is quicker to make them as one.
constexpr std::size_t most_changes_in_place = 16;

TaskRange range_between(JobId first, JobId end) { return {first, end - first}; }

}  // namespace

TaskSet::TaskSet(const TaskSet& other) : slots_(other.begin(), other.end()), task_count_(other.task_count_) {}

void TaskSet::insert(TaskRange range) {
  if (range.count == 0) {
    return;
  }
  if (empty() || slots_.back().first <= range.first) {
    append(range);
    return;
  }
  const auto* from = std::ranges::lower_bound(*this, range.first, {}, &TaskRange::end);
  const auto* to = std::ranges::upper_bound(from, end(), range.end(), {}, &TaskRange::first);
  if (from != to) {
    range = range_between(std::min(from->first, range.first), std::max(std::prev(to)->end(), range.end()));
  }
  replace(from, to, {&range, 1});
}

void TaskSet::erase(TaskRange range) {
  const auto* from = first_ending_after(range.first);
  const auto* to = std::ranges::lower_bound(from, end(), range.end(), {}, &TaskRange::first);
  if (range.count == 0 || from == to) {
    return;
  }
  std::array<TaskRange, 2> rest;
  std::size_t kept = 0;
  if (from->first < range.first) {
    rest[kept++] = range_between(from->first, range.first);
  }
  if (std::prev(to)->end() > range.end()) {
    rest[kept++] = range_between(range.end(), std::prev(to)->end());
  }
  replace(from, to, {rest.data(), kept});
}

bool TaskSet::contains(JobId task) const {
  const auto* found = first_ending_after(task);
  return found != end() && found->contains(task);
}

bool TaskSet::intersects(const TaskSet& other) const {
  if (other.range_count() < range_count()) {
    return other.intersects(*this);
  }
  return std::ranges::any_of(*this, [&](const TaskRange& range) {
    const auto* found = other.first_ending_after(range.first);
    return found != other.end() && found->first < range.end();
  });
}

JobId TaskSet::cut_after(JobId from, std::size_t ranges) const {
  const auto* first = first_ending_after(from);
  return std::cmp_greater(end() - first, ranges) ? first[ranges].first : past_every_task;
}

TaskSet TaskSet::between(JobId from, JobId before) const {
  return from < before ? *this & TaskSet{range_between(from, before)} : TaskSet{};
}

TaskSet& TaskSet::operator|=(const TaskSet& other) {
  const bool follows = empty() || other.empty() || slots_.back().first <= other.front();
  if (&other == this || (!follows && other.range_count() > most_changes_in_place)) {
    combine(other, [](const TaskSet& a, const TaskSet& b) { return a | b; });
    return *this;
  }
  for (const TaskRange& range : other) {
    insert(range);
  }
  return *this;
}

TaskSet& TaskSet::operator-=(const TaskSet& other) {
  if (&other == this || other.range_count() > most_changes_in_place) {
    combine(other, [](const TaskSet& a, const TaskSet& b) { return a - b; });
    return *this;
  }
  for (const TaskRange& range : other) {
    erase(range);
  }
  return *this;
}

bool TaskSet::operator==(const TaskSet& other) const { return std::ranges::equal(*this, other); }

TaskSet operator|(const TaskSet& a, const TaskSet& b) {
  TaskSet either;
  for (const auto *left = a.begin(), *right = b.begin(); left != a.end() || right != b.end();) {
    either.append(right == b.end() || (left != a.end() && left->first < right->first) ? *left++ : *right++);
  }
  return either;
}

TaskSet operator&(const TaskSet& a, const TaskSet& b) {
  if (b.range_count() < a.range_count()) {
    return b & a;
  }
  TaskSet both;
  for (const TaskRange& range : a) {
    for (const auto* in_b = b.first_ending_after(range.first); in_b != b.end() && in_b->first < range.end(); ++in_b) {
      both.append(range_between(std::max(range.first, in_b->first), std::min(range.end(), in_b->end())));
    }
  }
  return both;
}

TaskSet operator-(const TaskSet& a, const TaskSet& b) {
  TaskSet rest;
  for (const TaskRange& range : a) {
    JobId first = range.first;
    for (const auto* gap = b.first_ending_after(first); gap != b.end() && gap->first < range.end(); ++gap) {
      if (first < gap->first) {
        rest.append(range_between(first, gap->first));
      }
      first = gap->end();
    }
    if (first < range.end()) {
      rest.append(range_between(first, range.end()));
    }
  }
  return rest;
}

const TaskRange* TaskSet::first_ending_after(JobId task) const {
  return std::ranges::upper_bound(*this, task, {}, &TaskRange::end);
}

// No range may begin after it.
void TaskSet::append(TaskRange range) {
  if (empty() || slots_.back().end() < range.first) {
    slots_.push_back(range);
    task_count_ += range.count;
  } else if (TaskRange& last = slots_.back(); last.end() < range.end()) {
    task_count_ += range.end() - last.end();
    last.count = range.end() - last.first;
  }
}

// Only the ranges that lie among `other`'s, or touch them, are built again.
void TaskSet::combine(const TaskSet& other, TaskSet (*operation)(const TaskSet&, const TaskSet&)) {
  if (other.empty()) {
    return;
  }
  const auto* from = std::ranges::lower_bound(*this, other.front(), {}, &TaskRange::end);
  const auto* to = std::ranges::upper_bound(from, end(), other.slots_.back().end(), {}, &TaskRange::first);
  TaskSet concerned;
  for (const TaskRange& range : std::span{from, to}) {
    concerned.append(range);
  }
  const TaskSet combined = operation(concerned, other);
  replace(from, to, {combined.begin(), combined.end()});
}

// Makes or closes the room for `ranges` by moving whichever side has fewer.
void TaskSet::replace(const TaskRange* from, const TaskRange* to, std::span<const TaskRange> ranges) {
  for (const TaskRange& range : std::span{from, to}) {
    task_count_ -= range.count;
  }
  for (const TaskRange& range : ranges) {
    task_count_ += range.count;
  }
  const auto before = from - begin();
  const auto growth = std::ssize(ranges) - (to - from);
  const auto first = [this] { return slots_.begin() + static_cast<std::ptrdiff_t>(spare_); };
  if (before >= end() - to) {
    growth > 0 ? slots_.insert(first() + before, growth, {})
               : slots_.erase(first() + before, first() + before - growth);
  } else if (growth > 0) {
    if (std::cmp_less(spare_, growth)) {
      const std::size_t more = (range_count() / 2) + growth;
      slots_.insert(slots_.begin(), more, {});
      spare_ += more;
    }
    std::copy(first(), first() + before, first() - growth);
    spare_ -= growth;
  } else if (growth < 0) {
    std::copy_backward(first(), first() + before, first() + before - growth);
    spare_ -= growth;
  }
  std::ranges::copy(ranges, first() + before);
  if (spare_ > 2 * range_count()) {
    slots_.erase(slots_.begin(), first());
    spare_ = 0;
  }
}

}  // namespace allot
