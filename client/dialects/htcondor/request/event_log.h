#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/job.h"

// The job event log. Nodes write what happens to a running job, and the commands write what they do to one that waits.
namespace allot::htcondor {

std::vector<Note> event_notes(const std::string& path_pattern);

struct Event {
  int number;
  std::string text;
};

// Appends the event for each task to the job's log, if it has one and is the caller's.
Result<> log_event(const Job& job, const TaskSet& tasks, const Event& event);

struct LoggedJob {
  JobId cluster{};
  std::uint64_t process = 0;

  auto operator<=>(const LoggedJob&) const = default;
};

// The job that a line begins an event of.
std::optional<LoggedJob> job_of_event(std::string_view line);

}  // namespace allot::htcondor
