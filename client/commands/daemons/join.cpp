#include <unistd.h>

#include "client/commands/daemons/daemons.h"
#include "client/commands/daemons/launcher.h"
#include "client/commands/daemons/standby.h"
#include "client/commands/entries.h"
#include "client/library/local_nodes.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::size_t token_bytes = 4096;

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
                             assign(pretend_, true)),
                    honoured("--standby", "",
                             "Keep a copy of the master's store here, by a token from `allot token --standby`",
                             assign(standby_, true)),
                    honoured("--listen", "ADDRESS[:PORT]",
                             "Where the standby listens (default: on every address, at the master's port)",
                             store(listen_)),
                    honoured("--host", "NAME", "The name by which other hosts reach the standby", store(host_))},
        .examples = {
            {"allot join TOKEN"},
            {"allot join --login TOKEN", "A host to submit from"},
            {"allot token --standby | ssh spare allot join --standby -", "A second master; see `allot promote`"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() > 1) {
      return bad_usage("give one token");
    }
    TRY(check_node_name(node_));
    const std::unique_ptr<Launcher> launcher = choose_launcher();
    const ClusterDirectory& directory = launcher->directory();
    std::string token =
        line.operands.empty() ? environment_variable("ALLOT_TOKEN").value_or("") : line.operands.front();
    if (token == "-") {
      token = TRY(read_all(STDIN_FILENO, "the token", token_bytes));
    }
    token = std::string{trim(token)};
    if (standby_) {
      return join_as_standby(*launcher, token);
    }
    if (!listen_.empty() || !host_.empty()) {
      return bad_usage("--listen and --host go with --standby");
    }
    if (token.empty() && !path_exists(directory.worker_state(node_)) && directory.master_host() != host_name()) {
      return bad_usage("joining takes a token", "get one with `allot token` on the master's host");
    }
    prepare_commands_for_jobs();
    if (const Result<> joined = launcher->join_as(node_, token, worker_options()); !joined) {
      directory.mark_down();
      return fail(joined.error());
    }
    if (!login_) {
      // A worker is ready once it has sent its inventory, which the master has yet to read. A refusal is no matter.
      Client client{directory};
      const auto is_alive = [&](const std::string& node) { return has_live_worker(directory, node); };
      std::ignore = await_connections(client, {node_}, is_alive);
    }
    print_line("Joined as {}{}.", node_, login_ ? ", a login node" : "");
    // Whoever adds a worker to a cluster of their own expects no more.
    const bool joined_own_master = token.empty() && directory.master_host() == host_name();
    if (own_uid() != root_uid && !joined_own_master) {
      tell_it_is_personal();
    }
    return 0;
  }

  [[nodiscard]] Result<int> join_as_standby(const Launcher& launcher, const std::string& token) const {
    if (token.empty()) {
      return bad_usage("a standby takes a token", "get one with `allot token --standby` on the master's host");
    }
    const ClusterDirectory& directory = launcher.directory();
    Words options;
    for (const auto& [name, value] : {std::pair{"--listen", listen_}, std::pair{"--host", host_}}) {
      if (!value.empty()) {
        extend(options, {name, value});
      }
    }
    const std::string worker_token = TRY(start_standby(launcher, token, options));
    print_line("This host is the standby of {}, and is copying its store. `allot nodes` says when it is in sync.",
               peer_of(directory));
    if (!nodes_with_state(directory).empty()) {
      return 0;
    }
    // Commands on a standby's host reach the master through a worker.
    prepare_commands_for_jobs();
    if (const Result<> joined = launcher.join_as(node_, worker_token, pretend_ ? worker_options() : Words{"--login"});
        !joined) {
      tell(fmt::format("It has no worker, so commands cannot be run here: {}", joined.error().line()));
    }
    return 0;
  }

  void tell_it_is_personal() const {
    tell(fmt::format("This is a personal worker: it {}, and does not survive a reboot.",
                     login_ ? "serves only your commands" : "runs only your jobs"));
    // The master ties a node to the user who joined it, so the name has to be freed.
    if (systemd_has_the_units()) {
      tell(
          fmt::format("For one that serves every user and starts at boot, run `allot down` here, `sudo allot nodes "
                      "remove {}` on the master's host, and then `sudo allot join{} TOKEN` here.",
                      node_, login_ ? " --login" : ""));
    }
  }

  [[nodiscard]] Words worker_options() const {
    Words options{login_ ? "--login" : "", pretend_ ? "--pretend" : ""};
    std::erase(options, "");
    return options;
  }

  std::string node_ = host_name();
  bool login_ = false;
  bool pretend_ = false;
  bool standby_ = false;
  std::string listen_;
  std::string host_;
};

}  // namespace

CommandEntry join_command() { return command<JoinCommand>("join", "Add this host to a cluster"); }

}  // namespace allot
