#include "client/commands/daemons/standby.h"

#include <sys/socket.h>

#include <thread>

#include "client/commands/daemons/daemons.h"
#include "client/commands/entries.h"
#include "client/output/console.h"
#include "common/local/frame_socket.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/system/stopwatch.h"
#include "common/text/strings.h"

namespace allot {
namespace {

// The two hosts speak several times a second, and connect anew every few.
constexpr std::chrono::seconds peer_timeout{15};

// Never through a worker, and without the probes of a Client, which only a master would answer.
template <class Request>
Result<typename Request::Reply> ask_own_daemon(const ClusterDirectory& directory, Request request) {
  Client client{[&] { return connect_unix(directory.master_socket(), SOCK_NONBLOCK); }};
  TRY(client.connect());
  TRY(client.send({.body = std::move(request)}));
  while (wait_readable(client.fd(), daemon_timeout)) {
    if (std::optional<api::Response> response = TRY(client.receive())) {
      return unpack_reply<Request>(*std::move(response));
    }
  }
  return fail({.cause = "the daemon on this host does not answer", .fault = Fault::unavailable});
}

class PromoteCommand : public Command {
  Usage usage() override {
    return {.description =
                "Run it on the standby's host, when the master's is lost. It refuses while the master answers, and "
                "if the copy may be behind. With --force, a master that answers hands over; a copy that may be behind "
                "is taken as it is, and its waiting jobs are held. The old master comes back as the standby.",
            .options = {honoured("--force", "", "Even so; on a master, go on without hearing from the standby",
                                 assign(request_.force, true))},
            .examples = {{"allot promote"}, {"allot promote --force", "Before the master's host is serviced"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    const ClusterDirectory directory = ClusterDirectory::locate();
    if (!path_exists(directory.peer_file())) {
      return fail({.cause = fmt::format("there is no standby in {}", directory.path()),
                   .remedy = "run this on the host that joined with `allot join --standby`"});
    }
    if (const auto socket = connect_unix(directory.master_socket());
        !socket && socket.error().fault == Fault::unavailable) {
      return fail({.cause = "the standby is not running", .remedy = "start it with `allot up`"});
    }
    print_line("{}", printable(TRY(ask_own_daemon(directory, request_)).account));
    return 0;
  }

  api::Promote request_;
};

}  // namespace

std::string peer_of(const ClusterDirectory& directory) {
  return printable(trim(read_file(directory.peer_file()).value_or("")));
}

bool is_idle_half_of_pair(const ClusterDirectory& directory) {
  return path_exists(directory.peer_file()) && !ask_own_daemon(directory, api::DescribeCluster{});
}

Result<std::string> start_standby(const Launcher& launcher, const std::string& token, const Words& options) {
  const ClusterDirectory& directory = launcher.directory();
  const Fd lock = TRY(launcher.lock_directory());
  const bool was_running = live_daemon(directory.master_files()).has_value();
  const Result<std::string> worker_token = launcher.enrol_standby(token, options);
  if (!worker_token) {
    if (was_running && !live_daemon(directory.master_files())) {
      TRY(launcher.ensure_master(false, std::nullopt));
    }
    return fail(worker_token.error());
  }
  TRY(launcher.ensure_master(false, std::nullopt));
  for (const Stopwatch waited; read_file(directory.standby_file()).value_or("").empty();) {
    if (waited.elapsed() > peer_timeout) {
      return fail({.cause = fmt::format("the master, {}, does not reach this host", peer_of(directory)),
                   .remedy = "open the port in the firewall; or join again with a new token, and --host NAME"});
    }
    std::this_thread::sleep_for(connection_check_interval);
  }
  return *worker_token;
}

Result<bool> await_role(const ClusterDirectory& directory) {
  for (const Stopwatch waited; !path_exists(directory.standby_file());) {
    const Result<api::ClusterInfo> answer = ask_own_daemon(directory, api::DescribeCluster{});
    if (answer) {
      return true;
    }
    if (answer.error().fault != Fault::unavailable || waited.elapsed() > peer_timeout) {
      return fail(answer.error());
    }
    std::this_thread::sleep_for(connection_check_interval);
  }
  return false;
}

CommandEntry promote_command() {
  return command<PromoteCommand>("promote", "Make the standby on this host the master");
}

}  // namespace allot
