// The job's side of `ssh NAME.allot`: an sshd for one connection, as the job's owner, and the shell that it starts.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "client/commands/entries.h"
#include "client/steps/step.h"
#include "common/model/try.h"
#include "common/system/event_loop.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

// sshd gives its sessions an environment of its own. This is the pid of the process that has the job's.
constexpr const char* server_variable = "ALLOT_SSH_SERVER";

// sshd insists on its absolute path.
Result<std::string> find_openssh(std::string_view program) {
  if (std::optional<std::string> file = find_program(program, "/usr/sbin:/usr/bin:/usr/local/sbin:/sbin")) {
    return *std::move(file);
  }
  return fail({.cause = fmt::format("{} has no {}", environment_variable("ALLOT_NODE").value_or("this node"), program),
               .remedy = "install openssh-server there, which need not run, or use `allot attach`"});
}

Result<> run_to_success(const Spawn& spawn) {
  const int status = TRY(Process::start(spawn)).wait();
  return status == 0 ? Result<>{} : fail("{} exited with {}", spawn.arguments.front(), status);
}

class HostKey {
 public:
  explicit HostKey(std::string directory) : directory_(std::move(directory)) {}
  HostKey(const HostKey&) = delete;
  HostKey& operator=(const HostKey&) = delete;
  ~HostKey() {
    ::unlink(path().c_str());
    ::unlink((path() + ".pub").c_str());
    ::rmdir(directory_.c_str());
  }

  [[nodiscard]] std::string path() const { return directory_ + "/key"; }

  [[nodiscard]] Result<> generate() const {
    const std::string program = TRY(find_openssh("ssh-keygen"));
    return run_to_success(
        {.arguments = {program, "-q", "-t", "ecdsa", "-N", "", "-f", path()}, .descriptors = {-1, -1, STDERR_FILENO}});
  }

 private:
  std::string directory_;
};

// Only the job's owner can start a step, and this sshd hears nothing but the step's input. So it asks for no proof, for
// which it must believe that the account has an empty password: see client/ssh/account.cpp.
Result<Spawn> sshd_for(const std::string& sshd, const HostKey& key, const Fd& account_module) {
  const Account account = TRY(find_account(own_uid()));
  const std::string home = path_exists(account.home) ? account.home : TRY(current_directory());
  // A path of our own, since LD_PRELOAD cannot hold one with a blank.
  Spawn spawn{
      .arguments = {sshd, "-i", "-e", "-f", "/dev/null", "-h", key.path()},
      .environment = Words{fmt::format("LD_PRELOAD=/proc/{}/fd/{}", ::getpid(), account_module.get()),
                           "USER=" + account.name, "HOME=" + home, "SHELL=" + sibling_program("allot-ssh-shell")}};
  for (const char* option : {"PermitEmptyPasswords yes", "PermitRootLogin yes", "LoginGraceTime 0", "LogLevel FATAL",
                             "PrintMotd no", "AcceptEnv LANG LC_*", "Subsystem sftp internal-sftp"}) {
    extend(spawn.arguments, {"-o", option});
  }
  extend(spawn.arguments, {"-o", fmt::format("SetEnv {}={}", server_variable, ::getpid())});
  return spawn;
}

class SshServerCommand : public Command {
  Usage usage() override { return {.description = "Serves one ssh connection on its standard input and output."}; }

  Result<int> run(const CommandLine& /*line*/) override {
    const std::optional<std::string> scratch = environment_variable("TMPDIR");
    if (!enclosing_task() || !scratch) {
      return bad_usage("this is for `allot ssh-proxy` to run inside a job");
    }
    bool is_over = false;
    EventLoop loop;
    // ssh hangs up on its proxy when it is done, which is no failure.
    const SignalWatch signals{loop, {SIGHUP, SIGINT, SIGTERM}, [&](int /*signal*/) { is_over = true; }};

    const std::string program = TRY(find_openssh("sshd"));
    const HostKey key{TRY(make_unique_directory(*scratch + "/.ssh-"))};
    TRY(key.generate());
    if (own_uid() == root_uid) {  // root's sshd needs this, and on Debian only its service makes it
      TRY(make_directories("/run/sshd", 0755));
    }
    const Fd account_module = TRY(open_file(sibling_program("../lib/allot/liballot-ssh-account.so"), O_RDONLY));
    const Spawn spawn = TRY(sshd_for(program, key, account_module));

    // Its exit code is the same for a client that leaves as for a failure, so it is first asked whether it could start.
    Spawn trial = spawn;
    trial.arguments.emplace_back("-t");
    TRY(run_to_success(trial));

    const Process sshd = TRY(Process::start(spawn));
    const EventLoop::Watch watch = loop.watch(sshd.fd(), [&] { is_over = true; });
    while (!is_over) {
      loop.wait();
    }
    return 0;
  }
};

// The job's variables, under those that tell of this session.
Result<> take_job_environment() {
  constexpr auto made_up_by_sshd = std::to_array<const char*>({"HOME", "MAIL", "PATH", "PWD", "SHELL"});
  const std::optional<std::string> server = environment_variable(server_variable);
  if (!server) {
    return bad_usage("this is for the sshd in a job to run");
  }
  const std::string of_job = TRY(read_file(fmt::format("/proc/{}/environ", *server)));
  const Account account = TRY(find_account(own_uid()));
  const std::string path = environment_variable("PATH").value_or("");
  std::ranges::for_each(made_up_by_sshd, ::unsetenv);
  ::unsetenv(server_variable);
  for (const std::string& assignment : words(of_job, {"\0", 1})) {
    const std::size_t equals = assignment.find('=');
    if (equals != std::string::npos && !assignment.starts_with("SSH_")) {
      ::setenv(assignment.substr(0, equals).c_str(), assignment.c_str() + equals + 1, 0);
    }
  }
  ::setenv("HOME", account.home.c_str(), 0);
  ::setenv("PATH", path.c_str(), 0);
  ::setenv("SHELL", interactive_shell().front().c_str(), 0);
  return {};
}

class SshShellCommand : public Command {
  Usage usage() override {
    return {.operands = "[-c COMMAND]",
            .description = "Runs the user's shell with the job's environment, and in its container.",
            .syntax = {.style = Style::operands_only}};
  }

  Result<int> run(const CommandLine& line) override {
    TRY(take_job_environment());
    // Programs such as scp and rsync count on starting at home. A person starts where the job does.
    if (line.operands.empty() && ::isatty(STDIN_FILENO) != 0) {
      std::ignore = ::chdir(environment_variable("PWD").value_or(".").c_str());
    }
    Words command = interactive_shell();
    if (const std::optional<std::string> enter = environment_variable("ALLOT_ENTER")) {
      command = {*enter, "/bin/sh", "-c",
                 R"sh(exec "$(command -v "$SHELL" || command -v bash || echo /bin/sh)" "$@")sh", "sh"};
    }
    extend(command, line.operands);
    std::vector<char*> pointers = transformed(command, [](std::string& word) { return word.data(); });
    pointers.push_back(nullptr);
    ::execvp(pointers.front(), pointers.data());
    return fail_errno("run", command.front());
  }
};

}  // namespace

CommandEntry ssh_server_command() { return command<SshServerCommand>("ssh-server", ""); }

CommandEntry ssh_shell_command() { return command<SshShellCommand>("ssh-shell", ""); }

}  // namespace allot
