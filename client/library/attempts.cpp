#include "client/library/attempts.h"

#include <algorithm>

#include "common/model/try.h"

namespace allot {

void AttemptTotals::add(const TaskRow& row, Time now) {
  if (row.view->run) {
    ++count;
    run_time += row.elapsed(now);
    core_time += row.elapsed(now) * row.resources().cpus.value;
    cpu_time += row.used().cpu_time;
    peak_memory = std::max(peak_memory, row.used().peak_memory);
  }
}

Result<> EarlierAttempts::turn_to(RunId from, JobId end) {
  if (!asked_ || asked_->end != end || from < asked_->from || (page_.more_from && from >= *page_.more_from)) {
    const api::ListAttempts request{.from = from, .end = end};
    page_ = TRY(client_.call(request));
    asked_ = request;
  }
  return {};
}

Result<> EarlierAttempts::for_each(const TaskRow& row, const std::function<void(const TaskRow&)>& visit) {
  if (row.view->tasks.task_count() > 1 || row.is_folded() ? !row.listed->first_started : row.restarts() == 0) {
    return {};
  }
  const auto id_of = [](const TaskView& attempt) { return attempt.run->id; };
  for (const TaskRange& range : row.tasks) {
    // The row's own attempt may have been requeued since it was listed.
    const RunId end = row.view->run ? row.view->run->id : RunId{.task = range.end()};
    for (RunId from{.task = range.first}; from < end; from = page_.more_from.value_or(end)) {
      TRY(turn_to(from, row.job().tasks().end()));
      for (auto at = std::ranges::lower_bound(page_.attempts, from, {}, id_of);
           at != page_.attempts.end() && id_of(*at) < end; ++at) {
        visit({.listed = row.listed, .view = &*at, .tasks = at->tasks});
      }
    }
  }
  return {};
}

Result<AttemptTotals> EarlierAttempts::totals_with(const TaskRow& row, Time now) {
  AttemptTotals totals;
  TRY(for_each(row, [&](const TaskRow& attempt) { totals.add(attempt, now); }));
  totals.add(row, now);
  return totals;
}

}  // namespace allot
