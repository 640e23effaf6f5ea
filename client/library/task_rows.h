#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/model/views.h"

namespace allot {

std::string label_of(const JobRequest& request, const std::string& name, std::string_view otherwise = {});

// One line of a listing: a task, or several that are alike. It points into the JobView that it was made from.
struct TaskRow {
  const JobView* listed = nullptr;
  const TaskView* view = nullptr;
  TaskSet tasks;

  [[nodiscard]] const Job& job() const { return listed->job; }
  [[nodiscard]] const JobRequest& request() const { return listed->job.request; }
  [[nodiscard]] const Demand& demand() const {
    const std::optional<Demand>& own = view->run ? view->run->demand : view->demand;
    return own ? *own : request().demand;
  }
  [[nodiscard]] State state() const { return view->state; }
  [[nodiscard]] std::string label(const std::string& name) const { return label_of(request(), name); }
  [[nodiscard]] bool is_stopping() const { return view->stopping; }
  [[nodiscard]] bool is_suspended() const {
    return state() == State::running && view->run && view->run->suspended_since;
  }
  [[nodiscard]] bool is_folded() const { return tasks.task_count() > 1; }

  // "12", "12_3", "12_[4-9]"
  [[nodiscard]] std::string id() const;
  // The first task's own number, and its index in an array.
  [[nodiscard]] JobId task() const { return tasks.front(); }
  [[nodiscard]] std::optional<std::uint32_t> index() const { return job().index_of(task()); }
  // Of an array only.
  [[nodiscard]] Indices indices() const;
  // Names exactly these tasks.
  [[nodiscard]] JobRef ref() const;

  // The one that is charged: as named, or else its owner's project.
  [[nodiscard]] const std::string& account() const;
  [[nodiscard]] std::uint32_t restarts() const;
  // What the site gives each cpu of a part that names no memory.
  [[nodiscard]] std::optional<Megabytes> default_memory_of(const Part& part) const;
  // What one task asks for, with that memory.
  [[nodiscard]] Totals asked() const;
  // For one task: as allocated once it has run, and as asked for until then.
  [[nodiscard]] Resources resources() const;
  [[nodiscard]] std::uint32_t node_count() const;
  // Empty until it has run.
  [[nodiscard]] std::span<const Allotment> placement() const;
  [[nodiscard]] std::vector<std::string> nodes() const;
  [[nodiscard]] const std::string& queue() const;
  [[nodiscard]] std::string tier() const;
  [[nodiscard]] std::optional<Duration> time_limit() const;

  [[nodiscard]] std::optional<Time> started() const;
  // These two make up the time from its start to its end, or to now.
  [[nodiscard]] Duration elapsed(Time now) const;
  [[nodiscard]] Duration suspended_time(Time now) const;
  [[nodiscard]] const Consumption& used() const { return view->outcome ? view->outcome->used : view->used; }
  // Why it waits, or why it ended other than well.
  [[nodiscard]] std::string reason() const;
};

// What an edit of the listed tasks starts from: the demand that all the waiting ones have, or else their job's.
const Demand& demand_to_edit(const JobView& job);

enum class Rows {
  per_task,
  folded,  // tasks that wait alike, or ended together without running, share a row
};

// In the order of task numbers. for_each_row holds one row at a time, so it suits an array of millions.
void for_each_row(const JobView& job, Rows rows, const std::function<void(const TaskRow&)>& visit);
std::vector<TaskRow> rows_of(std::span<const JobView> jobs, Rows rows);

// The absolute path that a task which has started writes to.
Result<std::string> output_path(const TaskRow& row, Stream stream = Stream::output);
Result<std::string> output_path(const Job& job, const Run& run, Stream stream);

}  // namespace allot
