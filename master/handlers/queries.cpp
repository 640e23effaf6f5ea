#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/units.h"
#include "master/handlers/job_view.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

Explanation explain_running(const Call& call, const LiveRun& live) {
  const Run& run = live.run();
  Explanation why{
      .state = State::running,
      .summary = fmt::format("running on {} since {}", compress_hosts(run.node_names()), format_time(run.started))};
  if (const std::string reason = view_of(call.state, live).reason; !reason.empty()) {
    why.details.push_back(reason);
  }
  extend(why.details, call.state.lost_nodes.prospects_of(live));
  if (run.time_limit) {
    why.details.push_back(fmt::format("its time limit of {} ends at {}", format_duration(*run.time_limit),
                                      format_time(run.started + *run.time_limit)));
  }
  return why;
}

std::string account_of_run(const Ended& ended) {
  if (!ended.run) {
    return "it ended without running, at " + format_time(ended.time);
  }
  return fmt::format("it ran for {} on {}, until {}", format_duration_roughly(ended.time - ended.run->started),
                     compress_hosts(ended.run->node_names()), format_time(ended.time));
}

// Of several tasks, the first that did not complete is the one worth explaining.
Explanation explain_finished(const Call& call, const FoundJob& found) {
  const Records& records = call.state.records;
  const Job& job = found.job();
  std::optional<JobId> failed;
  for (const auto* range = found.tasks.begin(); range != found.tasks.end() && !failed; ++range) {
    records.each_failure(*range, [&](TaskRange tasks) { return failed = tasks.first, false; });
  }
  const auto shown = records.ending_of(failed.value_or(found.tasks.front()));
  if (!shown) {
    throw StoreFailure{fmt::format("job {} has a task in no state", job.id)};
  }
  const Outcome& outcome = shown->outcome;
  Explanation why{.state = outcome.final_state(),
                  .summary = outcome.succeeded() ? "completed with exit code 0" : outcome.reason(),
                  .details = {account_of_run(*shown)}};
  if (const auto finished = call.state.records.finished(job.id); finished && found.tasks.task_count() > 1) {
    why.details.front() = fmt::format("that is task {}; {}", job.task_name(shown->tasks.first), why.details.front());
    why.details.push_back(fmt::format("of the array's tasks, {} completed, {} failed and {} were cancelled",
                                      finished->tally.completed, finished->tally.failed, finished->tally.cancelled));
  }
  return why;
}

}  // namespace

Result<> answer(const WaitingCall& call, const api::Await& request) {
  if (request.timeout && *request.timeout != Duration{}) {
    TRY(validate_span(*request.timeout, "the timeout"));
  }
  TRY(check_breadth(request.jobs));
  std::vector<NamedTasks> wanted;
  JobFinder finder(call);
  for (const JobRef& ref : request.jobs) {
    const FoundJob* found = TRY(finder.find(ref));
    wanted.push_back({found->job().id, found->tasks});
  }
  call.waits.add(call.caller.id, std::move(wanted), request, call.now);
  return {};
}

Result<Explanation> answer(const Call& call, const api::Explain& request) {
  const MasterState& state = call.state;
  const FoundJob found = TRY(find_job(call, request.job));
  const TaskSet waiting = state.scheduler.waiting_among(found.job().id, found.tasks);
  const auto running = state.runs.among(found.tasks, 1);
  const JobId task = !waiting.empty() ? waiting.front() : !running.empty() ? running.front() : found.tasks.front();
  Explanation why = !waiting.empty()   ? state.scheduler.explain(found.job().id, task, call.now)
                    : !running.empty() ? explain_running(call, *state.runs.find(task))
                                       : explain_finished(call, found);
  if (const auto earlier = state.records.last_requeued_attempt(task)) {
    const std::string reason = earlier->outcome.reason();
    why.details.push_back(
        fmt::format("attempt {} was requeued{}{}", earlier->run->id.attempt, reason.empty() ? "" : ": ", reason));
  }
  return why;
}

Result<Payload> answer(const Call& call, const api::ReadPayload& request) {
  const FoundJob found = TRY(find_own_job(call, {.id = request.job}));
  return call.state.records.payload_of(found.stored);
}

Result<api::ClusterInfo> answer(const Call& call, const api::DescribeCluster& /*request*/) {
  return api::ClusterInfo{.name = call.state.scheduler.site().name,
                          .master_host = call.state.host.facts().name,
                          .caller = call.caller.user,
                          .caller_is_admin = call.caller.admin,
                          .windows = call.state.maintenance.windows(),
                          .now = call.now};
}

Result<api::NodeList> answer(const Call& call, const api::ListNodes& /*request*/) {
  const Scheduler& scheduler = call.state.scheduler;
  api::NodeList list{.nodes = scheduler.nodes(call.now),
                     .counted = scheduler.site().resources,
                     .free_counted = scheduler.free_counted()};
  for (NodeView& view : list.nodes) {
    if (const Node* node = call.state.nodes.find(view.name)) {
      view.confinement = node->stored.confinement;
    }
  }
  return list;
}

Result<api::ShareList> answer(const Call& call, const api::ListShares& request) {
  if (!request.what_if) {
    return api::ShareList{call.state.scheduler.shares(call.now)};
  }
  const Site site = TRY(parse_site(*request.what_if));
  return api::ShareList{call.state.scheduler.forecast(site, call.now)};
}

Result<api::SiteText> answer(const Call& call, const api::ReadSite& /*request*/) {
  auto site = call.state.records.setting<StoredSite>();
  return api::SiteText{.text = std::move(site.text), .revision = site.revision};
}

}  // namespace allot
