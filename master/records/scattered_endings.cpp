#include "master/records/scattered_endings.h"

#include <algorithm>

#include "master/records/encoding.h"

namespace allot {
namespace {

constexpr std::uint64_t tasks_in_a_block = 1024;  // part of the store's format
constexpr std::ptrdiff_t fewest_ranges_in_a_row = 8;

}  // namespace

std::vector<Ended> save_scattered(Tables& tables, std::span<const Ended> endings) {
  std::vector<Ended> others;
  for (auto first = endings.begin(); first != endings.end();) {
    const JobId end_of_block = block_with(first->tasks.first, tasks_in_a_block).end();
    const auto end =
        std::find_if(first, endings.end(), [&](const Ended& ended) { return ended.tasks.end() > end_of_block; });
    if (end - first < fewest_ranges_in_a_row) {
      others.push_back(*first++);
      continue;
    }
    ScatteredEnding row{.job = first->job, .time = first->time, .outcome = first->outcome};
    for (; first != end; ++first) {
      row.tasks.insert(first->tasks);
    }
    tables.put(Table::scattered_endings, key_part(row.tasks.front()), encode(row));
  }
  return others;
}

ScatteredEndings::ScatteredEndings(const Tables& tables, TaskRange tasks)
    : tables_(tables), tasks_(tasks), unread_(block_with(tasks.first, tasks_in_a_block).first) {}

std::optional<Ended> ScatteredEndings::take_before(JobId task) {
  while (found_.empty() && unread_ < tasks_.end()) {
    read_next_block();
  }
  if (found_.empty() || found_.back().tasks.first >= task) {
    return std::nullopt;
  }
  const Found next = found_.back();
  found_.pop_back();
  const ScatteredEnding& row = rows_[next.row];
  return Ended{.job = row.job, .tasks = next.tasks, .time = row.time, .outcome = row.outcome};
}

void ScatteredEndings::read_next_block() {
  rows_.clear();
  const JobId from = std::exchange(unread_, tasks_.end());
  tables_.scan_between(Table::scattered_endings, key_part(from), key_part(tasks_.end()),
                       [&](std::string_view key, std::string_view value) {
                         const JobId first{number_in(key, 0)};
                         if (first >= unread_) {
                           return false;
                         }
                         unread_ = block_with(first, tasks_in_a_block).end();
                         rows_.push_back(decoded<ScatteredEnding>(value));
                         return true;
                       });
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    for (const TaskRange& range : rows_[row].tasks) {
      if (range.end() > tasks_.first && range.first < tasks_.end()) {
        found_.push_back({range, row});
      }
    }
  }
  std::ranges::sort(found_, std::greater<>{}, [](const Found& found) { return found.tasks.first; });
}

}  // namespace allot
