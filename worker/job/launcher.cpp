#include "worker/job/launcher.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "common/text/strings.h"
#include "common/vocabulary/try.h"
#include "worker/job/command_line.h"

namespace allot::worker {
namespace {

enum class Stage { input, output, error, descriptors, confinement, identity, directory, program };

struct Failure {
  Stage stage = Stage::program;
  int code = 0;
};

constexpr int exit_not_runnable = 126;
constexpr int exit_not_found = 127;

int exit_code_of(Failure failure) {
  if (failure.stage != Stage::program) {
    return 1;
  }
  return failure.code == ENOENT ? exit_not_found : exit_not_runnable;
}

void write_text(int fd, std::string_view text) { std::ignore = ::write(fd, text.data(), text.size()); }

// It cuts `path` short at each slash in turn, and mends it again.
int open_output(std::string& path, int flags) {
  flags |= O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC;
  if (const int fd = ::open(path.c_str(), flags, 0666); fd >= 0 || errno != ENOENT) {
    return fd;
  }
  for (auto slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    path[slash] = '\0';
    const bool there = ::access(path.c_str(), F_OK) == 0 || ::mkdir(path.c_str(), 0777) == 0 || errno == EEXIST;
    path[slash] = '/';
    if (!there) {
      return -1;
    }
  }
  return ::open(path.c_str(), flags, 0666);
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 2);
  for (auto& string : strings) {
    pointers.push_back(string.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

// The way from a new process to the job's program. All that needs memory is done beforehand, by the constructor.
class Takeoff {
 public:
  Takeoff(Command& command, int failure)
      : command_(command),
        failure_(failure),
        places_(places_of(command.arguments.front(), command.environment)),
        arguments_(pointers_to(command.arguments)),
        environment_(pointers_to(command.environment)) {
    arguments_.insert(arguments_.begin(), shell_.data());
    for (const auto& stream : command.streams) {
      sources_.push_back(std::holds_alternative<int>(stream) ? std::get<int>(stream) : -1);
    }
    sources_.insert(sources_.end(), command.more_descriptors.begin(), command.more_descriptors.end());
  }

  [[noreturn]] void run(bool in_cgroup) {
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::setsid();
    confine(in_cgroup);
    arrange_descriptors();
    raise_hard_limits();
    require(command_.identity->assume(), Stage::identity);
    ::umask(command_.umask);
    require(::chdir(command_.directory.c_str()) == 0, Stage::directory);
    open_streams();
    append_notes(command_.notes);
    set_soft_limits();
    execute();
  }

 private:
  [[noreturn]] void give_up(Failure failure) const {
    std::ignore = ::write(failure_, &failure, sizeof failure);
    ::_exit(exit_code_of(failure));
  }

  void require(bool done, Stage stage) const {
    if (!done) {
      give_up({stage, errno});
    }
  }

  void confine(bool in_cgroup) const {
    if (command_.cgroup != nullptr && !in_cgroup) {
      require(command_.cgroup->set("cgroup.procs", "0"), Stage::confinement);
    }
    if (const auto& words = command_.cpus.words; !words.empty()) {
      require(::syscall(SYS_sched_setaffinity, 0, words.size() * sizeof words[0], words.data()) == 0,
              Stage::confinement);
    }
    if (command_.first_to_go) {
      const Fd score{::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)};
      write_text(score.get(), "1000");
    }
  }

  // Closes ours at once, not on exec: a child that is stuck must not keep the supervisor's sockets alive.
  void arrange_descriptors() {
    const int count = static_cast<int>(sources_.size());
    const auto lift = [&](int fd) {
      const int lifted = fd < 0 || fd > count ? fd : ::fcntl(fd, F_DUPFD_CLOEXEC, count + 1);
      require(fd < 0 || lifted >= 0, Stage::descriptors);
      return lifted;
    };
    failure_ = lift(failure_);
    std::ranges::transform(sources_, sources_.begin(), lift);
    for (int target = 0; target < count; ++target) {
      require(sources_[target] < 0 || ::dup2(sources_[target], target) >= 0, Stage::descriptors);
    }
    require(::dup3(failure_, count, O_CLOEXEC) >= 0, Stage::descriptors);
    failure_ = count;
    ::closefrom(count + 1);
    require(!command_.terminal || ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0, Stage::descriptors);
  }

  void open_streams() {
    // Stdout and stderr may be one file under two names, and several tasks may share it.
    const int flags = command_.append ? O_APPEND : O_APPEND | O_TRUNC;
    for (const int target : {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
      auto* path = std::get_if<std::string>(&command_.streams[target]);
      if (path == nullptr) {
        continue;
      }
      if (target == STDERR_FILENO && path->empty()) {
        require(::dup2(STDOUT_FILENO, target) >= 0, Stage::error);
        continue;
      }
      const Fd file{target == STDIN_FILENO ? ::open(path->c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)
                                           : open_output(*path, flags)};
      require(file && ::dup2(file.get(), target) >= 0, Stage{target});
    }
  }

  // Only root can. What stays too low caps the soft limit.
  void raise_hard_limits() const {
    if (own_uid() != root_uid) {
      return;
    }
    for (const auto& wanted : command_.limits) {
      rlimit limit{};
      if (::getrlimit(wanted.resource, &limit) == 0 && limit.rlim_max < wanted.value && harmless(wanted.resource)) {
        limit.rlim_max = wanted.value;
        ::setrlimit(wanted.resource, &limit);
      }
    }
  }

  // The values come from the submitter, so those that grant a privilege stay as the node has them.
  static bool harmless(std::uint32_t resource) {
    return resource == RLIMIT_NOFILE || resource == RLIMIT_STACK || resource == RLIMIT_CORE;
  }

  void set_soft_limits() const {
    for (const auto& wanted : command_.limits) {
      rlimit limit{};
      if (::getrlimit(wanted.resource, &limit) == 0 && limit.rlim_cur != wanted.value) {
        limit.rlim_cur = std::min<rlim_t>(wanted.value, limit.rlim_max);
        ::setrlimit(wanted.resource, &limit);
      }
    }
  }

  [[noreturn]] void execute() {
    int code = ENOENT;
    for (auto& place : places_) {
      ::execve(place.c_str(), &arguments_[1], environment_.data());
      if (errno == ENOEXEC) {  // a script without #!
        arguments_[1] = place.data();
        ::execve(shell_.c_str(), arguments_.data(), environment_.data());
      }
      // A directory on PATH that is closed to the user does not make a missing command a forbidden one.
      const int reason = errno;
      if (places_.size() == 1 || (reason != ENOENT && ::access(place.c_str(), F_OK) == 0)) {
        code = reason;
      }
    }
    for (const char* text : {"allot: ", command_.arguments.front().c_str(), ": ",
                             code == ENOENT ? "command not found" : ::strerrordesc_np(code), "\n"}) {
      write_text(STDERR_FILENO, text);
    }
    give_up({Stage::program, code});
  }

  Command& command_;
  int failure_;
  std::string shell_ = "/bin/sh";
  std::vector<std::string> places_;
  std::vector<char*> arguments_;  // led by the shell, in case that is needed
  std::vector<char*> environment_;
  std::vector<int> sources_;
};

// Being born in a cgroup is quick. Moving there waits on every cpu of the node, and is for where clone3 is barred.
pid_t start_process(Takeoff& takeoff, const Cgroup* cgroup) {
  if (cgroup != nullptr) {
    clone_args arguments{.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = std::uint64_t(cgroup->fd())};
    const auto pid = static_cast<pid_t>(::syscall(SYS_clone3, &arguments, sizeof arguments));
    if (pid == 0) {
      takeoff.run(true);
    }
    if (pid > 0) {
      return pid;
    }
  }
  const pid_t pid = ::_Fork();
  if (pid == 0) {
    takeoff.run(false);
  }
  return pid;
}

bool blames_node(Failure failure) {
  return failure.stage == Stage::descriptors || failure.stage == Stage::confinement ||
         failure.stage == Stage::identity || failure.code == EIO || failure.code == ENFILE || failure.code == ENOTCONN;
}

}  // namespace

Child::Child(pid_t pid, Fd failure, Command command)
    : pid_(pid),
      failure_(std::move(failure)),
      user_(command.identity->account.name),
      directory_(std::move(command.directory)),
      streams_(std::move(command.streams)),
      program_(std::move(command.arguments.front())) {}

Result<Child> Child::launch(Command command) {
  invariant(!command.arguments.empty(), "a command names its program");
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return fail_errno("make", "a pipe");
  }
  Pipe failure{Fd{ends[0]}, Fd{ends[1]}};
  Takeoff takeoff{command, failure.write.get()};
  const pid_t pid = start_process(takeoff, command.cgroup);
  if (pid < 0) {
    return fail_errno("start", "a process");
  }
  return Child{pid, std::move(failure.read), std::move(command)};
}

Outcome Child::outcome(int status, std::string_view node) const {
  Failure failure;
  if (status == 0 || ::read(failure_.get(), &failure, sizeof failure) != sizeof failure) {
    return outcome_of(status);
  }
  const auto attempt = [&]() -> std::string {
    switch (failure.stage) {
      case Stage::input:
        return "read the input " + std::get<std::string>(streams_[STDIN_FILENO]);
      case Stage::output:
      case Stage::error:
        return "write the output " + std::get<std::string>(streams_[std::to_underlying(failure.stage)]);
      case Stage::descriptors:
        return "set up descriptors";
      case Stage::confinement:
        return "confine the job";
      case Stage::identity:
        return "become the user " + user_;
      case Stage::directory:
        return "enter the directory " + directory_;
      case Stage::program:
        break;
    }
    return "run " + program_;
  }();
  const bool missing = exit_code_of(failure) == exit_not_found;
  Outcome outcome{.ending = blames_node(failure) ? Ending::node_fault : Ending::launch_failed,
                  .detail = fmt::format("cannot {} on {}: {}", printable(attempt), node,
                                        missing ? "command not found" : std::strerror(failure.code))};
  if (failure.stage == Stage::program) {
    outcome.exit_code = exit_code_of(failure);
  }
  return outcome;
}

void append_notes(std::vector<Appendix>& notes) {
  for (auto& note : notes) {
    const Fd file{open_output(note.path, O_APPEND)};
    write_text(file.get(), note.text);
  }
}

Outcome outcome_of(int status) {
  if (WIFSIGNALED(status)) {
    return {.ending = Ending::signalled, .signal = WTERMSIG(status)};
  }
  return {.ending = Ending::exited, .exit_code = WEXITSTATUS(status)};
}

}  // namespace allot::worker
