#include "stream/services.h"

#include <poll.h>

#include <array>
#include <functional>
#include <thread>

#include "common/local/stream_servers.h"
#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/stopwatch.h"
#include "worker/host/identity.h"
#include "worker/host/user_cache.h"

namespace allot::stream {
namespace {

// A supervisor that has only just been given the run has yet to make its directories.
std::string await_path(const std::function<std::string()>& find) {
  std::string path = find();
  for (const Stopwatch waiting; path.empty() && waiting.elapsed() < std::chrono::seconds{5}; path = find()) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return path;
}

std::string tmp_directory_of(const link::StreamAssignment& assignment) {
  const auto& run = assignment.order.run;
  if (assignment.workspace_note.empty() || !run) {
    return "";
  }
  const std::string workspace = await_path([&] { return read_file(assignment.workspace_note).value_or(""); });
  return workspace.empty() ? "" : fmt::format("{}/{}.{}", workspace, run->id.task, run->id.attempt);
}

Result<Serving> become_owner(const link::StreamAssignment& assignment) {
  const link::Serve& order = assignment.order;
  Serving serving{.job = order.job,
                  .run = order.run,
                  .cluster = ClusterDirectory{assignment.cluster_directory},
                  .node = assignment.node,
                  .running = assignment.running,
                  .tmp_directory = tmp_directory_of(assignment)};
  if (!serving.node.empty()) {
    const worker::StateDirectory state{serving.cluster.worker_state(serving.node)};
    const auto find_cache = [&] { return worker::find_user_cache(state, order.job.owner.uid); };
    serving.cache = serving.running && order.job.request.launch.transfer ? await_path(find_cache) : find_cache();
  }
  if (!TRY(worker::Identity::of(order.job.owner)).assume()) {
    return fail_errno("become", order.job.owner.name);
  }
  return serving;
}

Result<> serve_caller(const link::StreamAssignment& assignment, Caller& caller) {
  const Serving serving = TRY(become_owner(assignment));
  return std::visit(
      Overloaded{[](const api::ReleaseFiles& /*service*/) -> Result<> { return fail("it has no caller"); },
                 [&](const auto& service) { return serve(service, serving, caller); }},
      assignment.order.service.body);
}

}  // namespace

Result<SecureStream*> Caller::accept(std::uint64_t offset) {
  answered_ = true;
  TRY(stream_.answer({.offset = offset}));
  return &stream_;
}

void Caller::refuse(const Error& error) {
  if (!std::exchange(answered_, true)) {
    std::ignore = stream_.answer({.error = error});
  }
}

Result<> serve(const link::StreamAssignment& assignment) {
  const link::Serve& order = assignment.order;
  if (const auto* release = std::get_if<api::ReleaseFiles>(&order.service.body)) {
    return serve(*release, TRY(become_owner(assignment)));
  }
  if (!order.pass || !order.run || order.run->placement.empty()) {
    return fail("the order for a stream is malformed");
  }
  Caller caller{TRY(SecureStream::serve(*order.pass, ClusterDirectory{assignment.cluster_directory}))};
  // From here on a failure is the caller's to report, and nothing for the daemon's log.
  if (const auto served = serve_caller(assignment, caller); !served) {
    caller.refuse(served.error());
  }
  return {};
}

Result<bool> await_run_end(const Serving& serving, int caller, Duration longest) {
  if (!serving.running) {
    return true;
  }
  std::array watched{pollfd{.fd = run_end_descriptor, .events = POLLIN}, pollfd{.fd = caller, .events = POLLIN}};
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(longest);
  if (::poll(watched.data(), watched.size(), static_cast<int>(timeout.count())) <= 0) {
    return false;
  }
  if ((watched[0].revents & POLLIN) == 0) {
    return fail({.cause = "the worker or the caller has gone", .fault = Fault::unavailable});
  }
  return true;
}

}  // namespace allot::stream
