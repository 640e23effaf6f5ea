#include "common/model/footprint.h"
#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/site/webhook.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/units.h"
#include "master/handlers/job_view.h"
#include "master/handlers/lookup.h"
#include "master/handlers/node_view.h"

namespace allot {
namespace {

Explanation explain_running(const Call& call, const Job& job, const LiveRun& live) {
  const Run& run = live.run();
  Explanation why{
      .state = State::running,
      .summary = fmt::format("running on {} since {}", compress_hosts(run.node_names()), format_time(run.started))};
  if (const std::string reason = view_of(call, live).reason; !reason.empty()) {
    why.details.push_back(reason);
  }
  extend(why.details, call.state.lost_nodes.prospects_of(live));
  if (run.suspended_since) {
    why.summary =
        fmt::format("suspended on {} since {}", compress_hosts(run.node_names()), format_time(*run.suspended_since));
    why.details.emplace_back(run.suspended_by.empty() ? "it goes on by itself when its cpus are free"
                                                      : "`allot continue` lets it go on");
  }
  if (const SiteTier* tier = call.state.scheduler.site().tier(run.tier.empty() ? normal_tier : run.tier);
      tier != nullptr && tier->yields_by != YieldsBy::never) {
    why.details.push_back(fmt::format("its tier is {}, so it yields to jobs of higher tiers", tier->name));
  }
  if (const std::optional<Time> end = run.limit_time()) {
    why.details.push_back(
        fmt::format("its time limit of {} ends at {}", format_duration(run.time_limit.value()), format_time(*end)));
  }
  for (const std::string& notice : call.state.run_watch.standing_notices(live, job, call.now)) {
    why.details.push_back("it " + notice);
  }
  return why;
}

std::string account_of_run(const Ended& ended) {
  if (!ended.run) {
    return "it ended without running, at " + format_time(ended.time);
  }
  return fmt::format("it ran for {} on {}, until {}", format_duration_roughly(ended.run->run_time(ended.time)),
                     compress_hosts(ended.run->node_names()), format_time(ended.time));
}

// Of several tasks, the first that did not complete is the one worth explaining.
Explanation explain_finished(const Call& call, const FoundJob& found) {
  const Records& records = call.state.records;
  const Job& job = found.job();
  const auto shown = records.ending_of(first_failure(records, found.tasks).value_or(found.tasks.front()));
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

Result<api::NodeList> node_list(const Call& call) {
  const Scheduler& scheduler = call.state.scheduler;
  return api::NodeList{.nodes = view_nodes(call),
                       .counted = scheduler.site().resources,
                       .free_counted = scheduler.free_counted(),
                       .pair = call.state.pair.view()};
}

}  // namespace

Result<> answer(const WaitingCall& call, const api::Await& request) {
  if (request.timeout && *request.timeout != Duration{}) {
    TRY(validate_span(*request.timeout, "the timeout"));
  }
  TRY(check_breadth(request.jobs));
  std::vector<NamedTasks> wanted;
  wanted.reserve(request.jobs.size());
  JobFinder finder(call);
  for (const JobRef& ref : request.jobs) {
    wanted.push_back(TRY(finder.find_tasks(ref)));
  }
  call.waits.add(call.caller.id, std::move(wanted), request, call.now);
  return {};
}

Result<NowOrAside<Explanation>> answer(const Call& call, const api::Explain& request) {
  const MasterState& state = call.state;
  const FoundJob found = TRY(find_job(call, request.job));
  const JobId job = found.job().id;
  const auto waiting = state.scheduler.first_waiting(job, found.tasks);
  const auto running = state.runs.among(found.tasks, 1);
  const JobId task = waiting ? *waiting : !running.empty() ? running.front() : found.tasks.front();
  std::vector<std::string> history;
  if (const auto earlier = state.records.last_requeued_attempt(task)) {
    const std::string reason = earlier->outcome.reason();
    history.push_back(
        fmt::format("attempt {} was requeued{}{}", earlier->run->id.attempt, reason.empty() ? "" : ": ", reason));
  }
  if (!waiting) {
    Explanation why =
        running.empty() ? explain_finished(call, found) : explain_running(call, found.job(), *state.runs.find(task));
    extend(why.details, history);
    return why;
  }
  const auto explain_waiting = [job, task, history](const Call& later) -> Result<Explanation> {
    if (!later.state.scheduler.is_active(job)) {
      return has_finished({.id = job});
    }
    Explanation why = later.state.scheduler.explain(job, task, later.now);
    extend(why.details, history);
    return why;
  };
  // A suggestion is found by trying the demand in a hundred or so variations.
  constexpr std::size_t bytes_of_a_usual_demand = 512;
  const bool is_long = footprint_of(found.job().request.demand) > bytes_of_a_usual_demand || is_large_cluster(state);
  return aside_if<Explanation>(is_long, call, {explain_waiting});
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
                          .now = call.now,
                          .bookings = call.state.maintenance.bookings()};
}

Result<NowOrAside<api::NodeList>> answer(const Call& call, const api::ListNodes& /*request*/) {
  return aside_if<api::NodeList>(is_large_cluster(call.state), call, {node_list});
}

Result<NowOrAside<api::ShareList>> answer(const Call& call, const api::ListShares& request) {
  if (!request.what_if) {
    return api::ShareList{call.state.scheduler.shares(call.now)};
  }
  const auto forecast = [text = *request.what_if](const Call& later) -> Result<api::ShareList> {
    const Site site = TRY(parse_site(text));
    return api::ShareList{later.state.scheduler.forecast(site, later.now)};
  };
  return Aside<api::ShareList>{forecast, request.what_if->size()};
}

Result<api::SiteText> answer(const Call& call, const api::ReadSite& /*request*/) {
  auto site = call.state.records.setting<StoredSite>();
  const bool sees_webhooks = call.caller.admin && call.caller.token.empty();  // the gateway never does
  return api::SiteText{
      .text = sees_webhooks ? std::move(site.text) : without_webhooks(site.text, call.state.scheduler.site()),
      .revision = site.revision};
}

}  // namespace allot
