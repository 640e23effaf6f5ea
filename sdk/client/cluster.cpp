#include <allot/client.h>

#include <algorithm>

#include "client/library/accounting.h"
#include "client/library/context.h"
#include "client/library/jobs.h"
#include "client/library/submission.h"
#include "client/library/task_rows.h"
#include "common/model/job.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/units.h"
#include "sdk/client/failure.h"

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

Result<Submission> submission_of(const JobSpec& spec) {
  if (spec.command.empty()) {
    return fail("the job has no command");
  }
  Submission submission = TRY(native_submission(Program::command, spec.command));
  JobRequest& job = submission.jobs.front();
  job.name = spec.name.empty() ? job_name_for_program(spec.command.front()) : spec.name;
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

JobState public_state(State state) {
  switch (state) {
    case State::pending:
      return JobState::pending;
    case State::held:
      return JobState::held;
    case State::running:
      return JobState::running;
    case State::completed:
      return JobState::completed;
    case State::failed:
      return JobState::failed;
    case State::cancelled:
      return JobState::cancelled;
  }
  std::unreachable();
}

std::vector<JobRef> named(const std::string& job) { return {or_throw(parse_job_ref(job))}; }

void control(Client& client, api::Action action, const std::string& job) {
  const api::Verdicts answer = or_throw(client.call(api::Control{.action = action, .jobs = named(job)}));
  for (const api::Verdict& verdict : answer.verdicts) {
    // A job that has ended by itself is as good as cancelled.
    if (verdict.error && (action != api::Action::cancel || verdict.error->fault != Fault::finished)) {
      throw_failure(*verdict.error);
    }
  }
}

JobStatus status_of(const TaskRow& row) {
  const Resources held = row.resources();
  return {.id = row.id(),
          .name = row.request().name,
          .user = row.job().owner.name,
          .state = public_state(row.state()),
          .reason = row.reason(),
          .nodes = row.nodes(),
          .cpus = held.cpus.value,
          .memory_mb = held.memory.value,
          .gpus = in_cards(held.gpus),
          .exit_code = row.view->outcome ? row.view->outcome->exit_code : std::nullopt,
          .submit_time = row.job().submitted,
          .start_time = row.started(),
          .end_time = row.view->ended};
}

std::vector<JobStatus> statuses_of(const std::vector<JobView>& jobs) {
  return transformed(rows_of(jobs, Rows::per_task), status_of);
}

NodeStatus node_status_of(const NodeView& node) {
  const Resources total = node.hardware.total();
  return {.name = node.name,
          .state = std::string{name_of(node.state)},
          .features = node.features,
          .cpus = total.cpus.value,
          .free_cpus = node.free.cpus.value,
          .memory_mb = total.memory.value,
          .free_memory_mb = node.free.memory.value,
          .gpus = in_cards(total.gpus),
          .free_gpus = in_cards(node.free.gpus)};
}

ClusterEvent event_of(const api::EventView& view) {
  return {.position = view.position,
          .time = view.time,
          .kind = view.kind,
          .id = view.job ? view.job->text() : "",
          .name = view.name,
          .user = view.user,
          .state = view.state,
          .attempt = view.attempt ? std::optional{std::to_underlying(*view.attempt)} : std::nullopt,
          .exit_code = view.exit_code,
          .nodes = view.nodes,
          .detail = view.detail};
}

Duration within_limits(std::chrono::milliseconds timeout) {
  constexpr std::chrono::milliseconds longest = std::chrono::years{99};
  return std::clamp(timeout, {}, longest);
}

}  // namespace

struct Cluster::Connection : Client {
  using Client::Client;
};

Cluster::Cluster() : connection_(std::make_unique<Connection>()) {}
Cluster::Cluster(const std::string& directory)
    : connection_(
          std::make_unique<Connection>(ClusterDirectory{path_from(current_directory().value_or("/"), directory)})) {}
Cluster::Cluster(Cluster&&) noexcept = default;
Cluster& Cluster::operator=(Cluster&&) noexcept = default;
Cluster::~Cluster() = default;

std::string Cluster::submit(const JobSpec& spec) {
  return fmt::format("{}", or_throw(connection_->submit(or_throw(submission_of(spec)))).ids.front());
}

void Cluster::cancel(const std::string& job) { control(*connection_, api::Action::cancel, job); }
void Cluster::hold(const std::string& job) { control(*connection_, api::Action::hold, job); }
void Cluster::release(const std::string& job) { control(*connection_, api::Action::release, job); }

int Cluster::wait(const std::string& job) { return or_throw(wait_for_jobs(*connection_, named(job))); }

bool Cluster::wait_for(const std::string& job, std::chrono::milliseconds timeout) {
  const api::Await request{.jobs = named(job), .timeout = within_limits(timeout)};
  return or_throw(connection_->call(request)).reached;
}

std::vector<JobStatus> Cluster::status() {
  std::vector<JobStatus> all;
  or_throw(for_each_row(*connection_, {}, Rows::per_task, [&](const TaskRow& row) { all.push_back(status_of(row)); }));
  return all;
}

std::vector<JobStatus> Cluster::status(const std::string& job) {
  return statuses_of(or_throw(find_jobs(*connection_, named(job))));
}

std::string Cluster::why(const std::string& job) {
  return or_throw(connection_->call(api::Explain{.job = named(job).front()})).summary;
}

std::vector<NodeStatus> Cluster::nodes() {
  return transformed(or_throw(connection_->call(api::ListNodes{})).nodes, node_status_of);
}

std::vector<ClusterEvent> Cluster::events(std::optional<std::uint64_t> after, std::chrono::milliseconds timeout) {
  api::ReadEvents query{.after = after, .wait = within_limits(timeout)};
  return transformed(or_throw(next_events(*connection_, query)), event_of);
}

}  // namespace allot
