#pragma once

#include <cstdint>
#include <optional>

#include "client/dialects/slurm/output/job_row.h"
#include "common/text/json.h"

// Values in the shapes that Slurm's --json gives them.
namespace allot::slurm {

// {"set": true, "infinite": false, "number": 4}
Json json_number(std::optional<std::int64_t> number);
// The same in minutes. None is infinite.
Json json_limit(std::optional<Duration> limit);
// Unix seconds, or 0.
std::int64_t epoch_seconds(std::optional<Time> time);
// Slurm calls a time that has not come set, and 0.
inline Json json_moment(std::optional<Time> time) { return json_number(epoch_seconds(time)); }

// ["RUNNING"]
inline Json json_state(const JobState& state) { return Json::array({state.name}); }
Json json_exit_status(ExitStatus status);

// The request's memory if it counts it for each cpu, or else if it does not. Unset otherwise.
Json json_memory_per_cpu(const JobRow& row);
Json json_memory_per_node(const JobRow& row);

}  // namespace allot::slurm
