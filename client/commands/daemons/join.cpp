#include <unistd.h>

#include <thread>

#include "client/commands/daemons/daemons.h"
#include "client/commands/daemons/system_services.h"
#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/output/console.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "common/vocabulary/try.h"

namespace allot {
namespace {

constexpr std::size_t token_bytes = 4096;

class TokenCommand : public Command {
  Usage usage() override {
    return {
        .description =
            "The master opens its TCP port for this, if it has none yet. Until the token expires, any "
            "number of hosts can join with it, so keep it secret.",
        .options = {honoured("--for", "DURATION", "How long it is good for (default: 1h)",
                             store(request_.lifetime, parse_duration)),
                    honoured("--listen", "ADDRESS[:PORT]", "Where the master listens (default: on every address)",
                             store(request_.listen)),
                    honoured("--host", "NAME", "The name by which other hosts reach the master", store(request_.host)),
                    honoured("--user", "NAME", "Its nodes run only this user's jobs", store(request_.for_user))},
        .examples = {{"allot token | ssh node2 allot join -"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    const api::IssuedToken issued = TRY(Client{}.call(request_));
    print_line("{}", issued.token);
    tell(fmt::format("Run `allot join TOKEN` on each new host by {}. The master listens on {}.",
                     format_time(issued.expires), issued.listening_on));
    return 0;
  }

  api::IssueToken request_;
};

class JoinCommand : public Command {
  Usage usage() override {
    return {
        .operands = "[TOKEN]",
        .description =
            "It starts a worker in the background; for root, where allot's systemd units are installed, as a service "
            "that also starts at boot. TOKEN comes from `allot token`; with -, it is read from "
            "standard input, where `ps` does not show it. A host that has joined before needs none.",
        .options = {honoured("--name", "NODE", "The node's name (default: this host's)", store(node_)),
                    honoured("--login", "", "Run no jobs here, and only serve this host's users", assign(login_, true)),
                    honoured("--pretend", "", "Offer the `hardware` that the site file gives this node",
                             assign(pretend_, true))},
        .examples = {{"allot join TOKEN"}, {"allot join --login TOKEN", "A host to submit from"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() > 1) {
      return bad_usage("give one token");
    }
    TRY(check_node_name(node_));
    const std::optional<SystemServices> services = SystemServices::find();
    const ClusterDirectory directory = services ? services->directory() : ClusterDirectory::locate();
    std::string token =
        line.operands.empty() ? environment_variable("ALLOT_TOKEN").value_or("") : line.operands.front();
    if (token == "-") {
      token = TRY(read_all(STDIN_FILENO, "the token", token_bytes));
    }
    token = std::string{trim(token)};
    if (token.empty() && !path_exists(directory.worker_state(node_)) && directory.master_host() != host_name()) {
      return bad_usage("joining takes a token", "get one with `allot token` on the master's host");
    }
    TRY(services ? start_service(*services, token) : start_daemon(directory, token));
    print_line("Joined as {}{}.", node_, login_ ? ", a login node" : "");
    return 0;
  }

  [[nodiscard]] Words worker_options() const {
    Words options{login_ ? "--login" : "", pretend_ ? "--pretend" : ""};
    std::erase(options, "");
    return options;
  }

  [[nodiscard]] Result<> start_daemon(const ClusterDirectory& directory, const std::string& token) const {
    const Fd turn = TRY(take_turn(directory));
    if (const std::optional<pid_t> worker = live_daemon(directory.worker_pid(node_))) {
      return fail({.cause = fmt::format("the worker {} is running already (pid {})", node_, *worker),
                   .remedy = "`allot down` stops it"});
    }
    return TRY(StartingDaemon::worker(directory, node_, token, worker_options())).await_ready();
  }

  [[nodiscard]] Result<> start_service(const SystemServices& services, const std::string& token) const {
    const ClusterDirectory& directory = services.directory();
    // Its commands would go to its own master, and its jobs come from another.
    if (!token.empty() && directory.master_host() == host_name()) {
      return fail({.cause = "this host has a master of its own, which it joins without a token",
                   .remedy = "to move it to another cluster, follow \"Removing allot\" in the admin's guide first"});
    }
    TRY(services.start_worker(node_, token, worker_options()));
    const auto deadline = std::chrono::steady_clock::now() + daemon_patience;
    while (std::chrono::steady_clock::now() < deadline) {
      // Even a refusal has come from the master.
      if (const auto answer = Client{directory}.call(api::DescribeCluster{});
          answer || answer.error().fault != Fault::unavailable) {
        return {};
      }
      std::this_thread::sleep_for(connection_check_interval);
    }
    return fail({.cause = fmt::format("{} did not connect to the master", node_),
                 .remedy = fmt::format("see {}", SystemServices::worker_log)});
  }

  std::string node_ = host_name();
  bool login_ = false;
  bool pretend_ = false;
};

}  // namespace

std::vector<CommandEntry> join_commands() {
  return {
      command<TokenCommand>("token", "Print a token with which other hosts can join"),
      command<JoinCommand>("join", "Add this host to a cluster"),
  };
}

}  // namespace allot
