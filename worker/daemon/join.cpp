#include "common/local/frame_socket.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "worker/daemon/daemon.h"
#include "worker/daemon/master_link.h"

namespace allot::worker {
namespace {

constexpr std::chrono::seconds join_timeout{30};

Result<std::string> ask_for_local_token(const ClusterDirectory& cluster) {
  FrameSocket master{TRY(connect_unix(cluster.client_socket()))};
  TRY(master.send(encode(api::Request{.body = api::IssueToken{.local = true}})));
  const std::optional<std::string> frame = TRY(master.receive());
  const auto response = TRY(decode<api::Response>(frame.value_or("")));
  if (const auto* issued = std::get_if<api::IssuedToken>(&response.body)) {
    return issued->token;
  }
  const auto* refusal = std::get_if<Error>(&response.body);
  return refusal != nullptr ? fail(*refusal) : fail("the master's answer is no token");
}

}  // namespace

Result<std::string> token_for(const Options& options) {
  const StateDirectory state{options.cluster.worker_state(options.node)};
  if (!options.token.empty() || path_exists(state.credentials()) || options.cluster.master_host() != host_name()) {
    return options.token;
  }
  return ask_for_local_token(options.cluster);
}

Result<> enrol(const Options& options) {
  const std::string state = options.cluster.worker_state(options.node);
  TRY(options.cluster.create());
  TRY(make_directories(state, 0700));
  EventLoop loop;
  std::optional<Result<>> outcome;
  MasterLink master{
      loop,
      StateDirectory{state},
      options.node,
      {.on_connected = [&](const std::string& /*endpoint*/) { outcome.emplace(); },
       .on_disconnected = [](const std::string& /*endpoint*/) {},
       .on_message = [](const link::Down& /*none comes before Hello*/, const std::string& /*endpoint*/) {},
       .on_failed = [&](Error error) { outcome = fail(std::move(error)); }}};
  const std::string token = TRY(token_for(options));
  TRY(master.open(token));
  const Time deadline = wall_clock() + join_timeout;
  while (wall_clock() < deadline) {
    const std::optional<Time> wake_at = master.pump(wall_clock());
    if (outcome) {
      return *outcome;
    }
    loop.wait(sooner(wake_at, deadline));
  }
  return fail(
      {.cause = fmt::format("the master at {} does not answer", master.endpoint()),
       .remedy = "see that this host can reach that name and port; `allot token --host NAME` gives another name"});
}

}  // namespace allot::worker
