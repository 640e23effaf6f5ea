#include "sdk/client/job_spec.h"

#include <algorithm>

#include "client/library/context.h"
#include "client/library/submission.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/units.h"

namespace allot {
namespace {

Result<Demand> demand_of(const JobSpec& spec) {
  Part part{.tasks = spec.tasks > 0 ? spec.tasks : std::max(spec.nodes, 1U),
            .cpus_per_task = Cpus{spec.cpus},
            .scratch = Megabytes{spec.scratch_mb},
            .selector = spec.on};
  if (spec.nodes > 0) {
    part.min_nodes = part.max_nodes = spec.nodes;
  }
  if (spec.memory_mb != 0) {
    part.memory = Megabytes{spec.memory_mb};
  }
  // As text, so that what does not fit our types is refused rather than wrapped.
  part.gpus = TRY(parse_gpus(fmt::format("{:.6g}", spec.gpus)));
  Demand demand{.parts = {std::move(part)}};
  if (spec.time_limit.count() != 0) {
    demand.time_limit = TRY(parse_duration(fmt::format("{}s", spec.time_limit.count())));
  }
  if (!spec.queue.empty()) {
    demand.queues = {spec.queue};
  }
  return demand;
}

void place_files(Launch& launch, const JobSpec& spec) {
  if (!spec.directory.empty()) {
    launch.directory = path_from(launch.directory, spec.directory);
  }
  if (!spec.output.empty()) {
    launch.output = native_file_pattern(spec.output, native_output_name);
  }
  launch.error = native_file_pattern(spec.error, native_error_name);
}

}  // namespace

Result<Submission> submission_of(const JobSpec& spec) {
  if (spec.command.empty()) {
    return fail("the job has no command");
  }
  Submission submission = TRY(native_submission(Program::command, spec.command));
  JobRequest& job = submission.jobs.front();
  job.name = spec.name.empty() ? base_name(spec.command.front()) : spec.name;
  job.account = spec.account;
  job.demand = TRY(demand_of(spec));
  job.hold = spec.hold;
  job.requeue = spec.requeue;
  if (!spec.array.empty()) {
    job.array = TRY(parse_array(spec.array));
  }
  for (const std::string& other : spec.after) {
    JobRef ref = TRY(parse_job_ref(other));
    job.dependencies.push_back({.any_of = {{.after = After::success, .job = std::move(ref)}}});
  }
  place_files(job.launch, spec);
  for (const auto& [name, value] : spec.environment) {
    if (name.empty() || name.contains('=')) {
      return fail("'{}' cannot name a variable", name);
    }
    set_variable(submission.payload.context, name, value);
  }
  declare_modules(submission);
  return submission;
}

}  // namespace allot
