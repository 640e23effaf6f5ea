#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/library/task_rows.h"

namespace allot {

// A task, or a whole array, in one line.
struct JobSummary {
  std::string id;
  std::string name;
  std::string user;
  std::string queue;
  std::string tier;
  std::string account;
  std::int32_t priority = 0;
  State state = State::pending;
  std::string reason;              // of an array: why some of it waits, or else what went wrong
  Resources resources;             // of one task: what it holds, or else what it asks for
  std::vector<std::string> nodes;  // of an array: those of the tasks that were listed
  std::optional<Duration> time_limit;
  Time submitted;
  std::optional<Time> started;
  std::optional<Time> ended;
  Labels labels;
  // An array has none of the rest.
  std::optional<std::uint32_t> array_index;
  std::optional<Attempt> attempt;
  std::optional<std::int32_t> exit_code;
  std::optional<std::int32_t> signal;
  Consumption used;
  std::optional<Duration> gpu_idle;
  std::optional<Time> suspended_since;
  Duration suspended_for{};  // before that
  bool suspended = false;    // all that runs of it
};

JobSummary summary_of(const TaskRow& row);
JobSummary summary_of(const JobView& job);

}  // namespace allot
