// What ssh runs on the user's side. ssh_server.cpp is the job's side.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "client/commands/entries.h"
#include "client/commands/reach/helper_step.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/system/signal_mask.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::string_view job_domain = ".allot";
constexpr Duration longest_stay_after_ssh = std::chrono::minutes{1};

Result<std::string> parse_login_host(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view{"@._-:"}.contains(static_cast<char>(letter));
  };
  if (text.empty() || text.starts_with('-') || !std::ranges::all_of(text, is_plain)) {
    return fail("{} is not [USER@]HOST", in_quotes(text));
  }
  return text;
}

class SshConfigCommand : public Command {
  Usage usage() override {
    return {.description =
                "Add it to ~/.ssh/config. Then ssh, scp, rsync and VS Code take NAME.allot for a host, and "
                "land inside your running job of that name or id. It takes no keys. The node needs "
                "OpenSSH's server installed, but not running.",
            .options = {honoured("--via", "[USER@]HOST",
                                 "For a computer without allot, which reaches this host under that name",
                                 store(via_, parse_login_host))},
            .examples = {{"allot ssh-config >> ~/.ssh/config"},
                         {"ssh login allot ssh-config --via login >> ~/.ssh/config", "On your laptop"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    std::string proxy = shell_quoted(sibling_program("allot")) + " ssh-proxy";
    if (environment_variable("ALLOT_DIR")) {  // which neither an editor's ssh nor a command from afar would have
      proxy = fmt::format("env {} {}", shell_quoted("ALLOT_DIR=" + ClusterDirectory::locate().path()), proxy);
    }
    if (!via_.empty()) {  // in double quotes, which Windows knows too
      proxy = fmt::format("ssh -T {} \"{}\"", via_, backslashed(proxy, "\"$`\\"));
    }
    if (proxy.contains('\n')) {
      return fail("ssh's configuration cannot hold a path with a newline");
    }
    print_line("\nHost *{}\n  ProxyCommand {} %h", job_domain, join(split(proxy, '%'), "%%"));
    print_text(
        "  # allot has checked both ends, and each connection has a new host key.\n"
        "  StrictHostKeyChecking no\n"
        "  UserKnownHostsFile /dev/null\n"
        "  LogLevel ERROR\n");
    return 0;
  }

  std::string via_;
};

// A step waits without limit for a master that is away, and once ssh has gone nobody is left to interrupt it.
void exit_some_time_after_ssh() {
  const SignalsBlocked blocked;  // signals are the step's to take
  std::thread{[] {
    if (pollfd output{.fd = STDOUT_FILENO}; ::poll(&output, 1, -1) == 1) {
      std::this_thread::sleep_for(longest_stay_after_ssh);
      std::_Exit(EXIT_FAILURE);
    }
  }}.detach();
}

class SshProxyCommand : public Command {
  Usage usage() override {
    return {.operands = "NAME.allot", .description = "Joins its standard input and output to an sshd inside the job."};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() != 1 || !lower(line.operands.front()).ends_with(job_domain)) {
      return bad_usage("this is for ssh to run", "see `allot ssh-config --help`");
    }
    exit_some_time_after_ssh();
    const std::string& host = line.operands.front();
    const ListedTask task = TRY(find_task_to_reach(host.substr(0, host.size() - job_domain.size())));
    return TRY(run_helper_step(task, "ssh", {"ssh-server"})).shell_status();
  }
};

}  // namespace

CommandEntry ssh_config_command() {
  return command<SshConfigCommand>("ssh-config", "Print what lets ssh and VS Code into your jobs");
}

CommandEntry ssh_proxy_command() { return command<SshProxyCommand>("ssh-proxy", ""); }

}  // namespace allot
