#include "common/model/overloaded.h"
#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/text/strings.h"
#include "master/handlers/call.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

std::optional<Run> latest_run(const MasterState& state, JobId task) {
  if (const LiveRun* live = state.runs.find(task)) {
    return live->run();
  }
  auto ended = state.records.ending_of(task);
  if (!ended || !ended->run) {
    ended = state.records.last_requeued_attempt(task);
  }
  return ended ? ended->run : std::nullopt;
}

// The serving end acts as the owner, so not even an admin may. Root's own run gets its files on any node.
Result<> check_may_open_stream(const Call& call, const Job& job, const api::OpenStream& request) {
  const Caller& caller = call.caller;
  const bool is_owner = caller.user.uid == job.owner.uid && caller.may_manage_jobs_of(job.owner.uid);
  if (std::holds_alternative<api::ExchangeFiles>(request.service.body)) {
    const LiveRun* live = call.state.runs.find(request.task);
    const bool is_its_node = live != nullptr && (caller.trusted || live->run().on(caller.id.via) != nullptr);
    if (is_its_node && caller.user.uid == job.owner.uid) {
      return {};
    }
    return fail(
        {.cause = fmt::format("job {} is not running here", job.task_name(request.task)), .fault = Fault::denied});
  }
  if (!is_owner) {
    return fail({.cause = fmt::format("job {} belongs to {}", job.task_name(request.task), job.owner.name),
                 .remedy = "only its owner may reach into it",
                 .fault = Fault::denied});
  }
  return {};
}

Result<std::string> serving_host(const Call& call, const StoredJob& stored, const Run& run,
                                 const api::OpenStream& request) {
  const std::string& node = request.node.empty() ? run.placement.front().node : request.node;
  if (run.on(node) == nullptr) {
    return fail("job {} has no part on {}", stored.job.task_name(request.task), printable(node));
  }
  const bool is_running = call.state.runs.find(request.task) != nullptr;
  using Found = Result<std::string>;
  const Found while_running = is_running ? Found{node} : has_finished({.id = stored.job.shown_number(request.task)});
  return std::visit(
      Overloaded{[&](const api::ConnectToJob& /*service*/) { return while_running; },
                 [&](const api::PlaceFile& /*service*/) { return while_running; },
                 [&](const api::ReadOutput& /*service*/) -> Found {
                   // A command comes here for a file that it cannot see. A page does for any, and so wakes no node.
                   const bool is_there = !stored.job.request.launch.transfer &&
                                         (call.state.streams.check_host(node, stored.job.owner.uid).has_value() ||
                                          (call.caller.token.empty() && call.state.power.is_asleep(node)));
                   return is_running || is_there || !request.node.empty() ? Found{node}
                                                                          : call.state.pair.submit_host_of(stored);
                 },
                 [&](const api::ExchangeFiles& /*service*/) -> Found {
                   const auto& transfer = stored.job.request.launch.transfer;
                   return transfer && transfer->bundle == through_shared_disk ? Found{run.placement.front().node}
                                                                              : call.state.pair.submit_host_of(stored);
                 },
                 [&](const api::FetchKept& /*service*/) -> Found { return node; },
                 [](const api::ReleaseFiles& /*service*/) -> Found { return fail("only the master releases files"); }},
      request.service.body);
}

}  // namespace

Result<> answer(const WaitingCall& call, const api::OpenStream& request) {
  FoundJob found = TRY(find_job(call, {.id = request.task}));
  TRY(check_may_open_stream(call, found.job(), request));
  std::optional<Run> run = latest_run(call.state, request.task);
  if (!run) {
    return fail("job {} has not started", found.job().task_name(request.task));
  }
  const std::string host = TRY(serving_host(call, found.stored, *run, request));
  if (call.state.power.is_asleep(host)) {
    call.power.wake(host, call.now);
    call.clients.send(call.caller.id, {Error{.cause = fmt::format("{} is asleep, and is now being woken", host),
                                             .remedy = "try again once `allot nodes` shows it up",
                                             .fault = Fault::unavailable}});
    return {};
  }
  return call.streams.open(call.caller.id, host,
                           {.job = std::move(found.stored.job), .run = std::move(run), .service = request.service});
}

}  // namespace allot
