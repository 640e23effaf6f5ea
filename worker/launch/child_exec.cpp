#include "worker/launch/child_exec.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>
#include <ctime>
#include <list>

#include "common/system/system_calls.h"
#include "worker/launch/command_line.h"

namespace allot::worker {
namespace {

void write_text(int fd, std::string_view text) { std::ignore = ::write(fd, text.data(), text.size()); }

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 2);
  for (auto& string : strings) {
    pointers.push_back(string.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

enum class SpawnMode {
  copy,
  clone_into_cgroup,
  // By vfork, which saves a fifth of all that an empty job costs but halts the supervisor until the exec. So the child
  // arms a timer that kills it if it blocks, and is then started again as a copy.
  vfork,
};

// A timer that kills its own process. An exec cancels it.
class KillTimer {
 public:
  bool arm(std::chrono::milliseconds length) {
    sigevent event{.sigev_signo = SIGKILL, .sigev_notify = SIGEV_SIGNAL};
    exists_ = exists_ || ::timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
    const itimerspec once{.it_value = {.tv_sec = length.count() / 1000, .tv_nsec = length.count() % 1000 * 1'000'000}};
    return exists_ && ::timer_settime(timer_, 0, &once, nullptr) == 0;
  }

 private:
  timer_t timer_{};
  bool exists_ = false;
};

// The way from a new process to the job's program. All that needs memory is done beforehand, by the constructor.
class ChildExec {
 public:
  ChildExec(Command& command, int failure)
      : command_(command),
        failure_(failure),
        places_(places_of(command.arguments.front(), command.environment)),
        session_files_(session_files_in(command.environment)),
        arguments_(pointers_to(command.arguments)),
        environment_(pointers_to(command.environment)) {
    arguments_.insert(arguments_.begin(), shell_.data());
    for (std::size_t at = 0; at < command.environment.size(); ++at) {
      if (command.environment[at].ends_with(own_pid_mark)) {
        environment_[at] = naming_pid_.emplace_back(command.environment[at]).data();
      }
    }
    for (const auto& stream : command.streams) {
      sources_.push_back(std::holds_alternative<int>(stream) ? std::get<int>(stream) : -1);
    }
    sources_.insert(sources_.end(), command.more_descriptors.begin(), command.more_descriptors.end());
  }

  [[noreturn]] void run(SpawnMode mode) {
    in_vfork_ = mode == SpawnMode::vfork;
    if (in_vfork_ && !kill_timer_.arm(std::chrono::milliseconds{100})) {
      ::_exit(0);
    }
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::setsid();
    confine(mode == SpawnMode::clone_into_cgroup);
    arrange_descriptors();
    raise_hard_limits();
    require(command_.identity->assume(), Stage::identity);
    ::umask(command_.umask);
    require(::chdir(command_.directory.c_str()) == 0, Stage::directory);
    leave_if_a_stream_could_block();
    open_streams();
    empty_outputs();
    append_notes(command_.notes, command_.inputs, MissingDirectory::make);
    drop_stale_variables();
    fill_in_pid();
    set_soft_limits();
    execute();
  }

  // Whether a child with borrowed memory got so far that it must not be started again.
  [[nodiscard]] bool committed() const { return committed_; }

 private:
  [[noreturn]] void give_up(Failure failure) {
    committed_ = true;
    std::ignore = ::write(failure_, &failure, sizeof failure);
    ::_exit(failure.exit_code());
  }

  void require(bool done, Stage stage) {
    if (!done) {
      give_up({stage, errno});
    }
  }

  void confine(bool in_cgroup) {
    if (command_.cgroup != nullptr && !in_cgroup) {
      require(command_.cgroup->set("cgroup.procs", "0"), Stage::confinement);
    }
    if (const auto& words = command_.cpus.words; !words.empty()) {
      require(::syscall(SYS_sched_setaffinity, 0, words.size() * sizeof words[0], words.data()) == 0,
              Stage::confinement);
    }
    if (command_.oom_victim) {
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
    close_from(count + 1);
    require(!command_.terminal || ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0, Stage::descriptors);
  }

  // The other end of a FIFO would notice being opened twice.
  void leave_if_a_stream_could_block() const {
    for (const auto& stream : command_.streams) {
      const auto* path = std::get_if<std::string>(&stream);
      struct stat status{};
      if (in_vfork_ && path != nullptr && !path->empty() && *path != "/dev/null" &&
          ::stat(path->c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        ::_exit(0);
      }
    }
  }

  void open_streams() {
    for (const int target : {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
      const auto* path = std::get_if<std::string>(&command_.streams[target]);
      if (path == nullptr) {
        continue;
      }
      if (target == STDERR_FILENO && path->empty()) {
        require(::dup2(STDOUT_FILENO, target) >= 0, Stage::error);
        continue;
      }
      const Fd file = target == STDIN_FILENO ? Fd{::open(path->c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)}
                                             : open_output(*path, MissingDirectory::make);
      require(file && ::dup2(file.get(), target) >= 0, Stage{target});
      if (target != STDIN_FILENO && holds_an_input(target, command_.inputs)) {
        give_up({Stage{target}, Failure::is_an_input});
      }
    }
  }

  void empty_outputs() {
    for (const int target : {STDOUT_FILENO, STDERR_FILENO}) {
      const auto* path = std::get_if<std::string>(&command_.streams[target]);
      if (const auto& stale = command_.stale[target]; stale && path != nullptr && !path->empty()) {
        require(empty_if_stale(target, *stale), Stage{target});
      }
    }
  }

  // Only the job's owner can tell whether they are there for the job.
  void drop_stale_variables() {
    for (const SessionFile& file : session_files_) {
      if (::access(file.path.c_str(), R_OK) != 0) {
        std::erase(environment_, command_.environment[file.variable].data());
      }
    }
  }

  void fill_in_pid() {
    for (std::string& entry : naming_pid_) {
      char* const end = entry.data() + entry.size();
      *std::to_chars(end - own_pid_mark.size(), end, ::syscall(SYS_getpid)).ptr = '\0';
    }
  }

  // Only root can. What stays too low caps the soft limit.
  void raise_hard_limits() const {
    if (own_uid() != root_uid) {
      return;
    }
    for (const auto& wanted : command_.limits) {
      rlimit limit{};
      if (harmless(wanted.resource) && ::getrlimit(static_cast<int>(wanted.resource), &limit) == 0 &&
          limit.rlim_max < wanted.value) {
        limit.rlim_max = wanted.value;
        ::setrlimit(static_cast<int>(wanted.resource), &limit);
      }
    }
  }

  // The values come from the submitter, so those that grant a privilege stay as the node has them.
  static bool harmless(std::uint32_t resource) {
    return resource == RLIMIT_NOFILE || resource == RLIMIT_STACK || resource == RLIMIT_CORE;
  }

  void set_soft_limits() const {
    if (rlimit locked{}; ::getrlimit(RLIMIT_MEMLOCK, &locked) == 0 && locked.rlim_cur < locked.rlim_max) {
      locked.rlim_cur = locked.rlim_max;
      ::setrlimit(RLIMIT_MEMLOCK, &locked);
    }
    for (const auto& wanted : command_.limits) {
      rlimit limit{};
      if (::getrlimit(static_cast<int>(wanted.resource), &limit) == 0 && limit.rlim_cur != wanted.value) {
        limit.rlim_cur = std::min<rlim_t>(wanted.value, limit.rlim_max);
        ::setrlimit(static_cast<int>(wanted.resource), &limit);
      }
    }
  }

  [[noreturn]] void execute() {
    int code = ENOENT;
    for (auto& place : places_) {
      // A directory on PATH that is closed to the user does not make a missing command a forbidden one.
      if (::access(place.c_str(), F_OK) != 0) {
        code = places_.size() == 1 ? errno : code;
        continue;
      }
      if (in_vfork_) {
        kill_timer_.arm(std::chrono::minutes{1});  // its file system has just answered
      }
      committed_ = true;
      arguments_[1] = command_.arguments.front().data();
      ::execve(place.c_str(), &arguments_[1], environment_.data());
      code = errno;
      if (code == ENOEXEC) {  // a script without #!
        arguments_[1] = place.data();
        ::execve(shell_.c_str(), arguments_.data(), environment_.data());
      }
    }
    const std::string& program = command_.arguments.front();
    for (const char* text :
         {"allot: ", program.c_str(), ": ",
          code == ENOENT && !program.contains('/') ? "command not found" : std::strerror(code), "\n"}) {
      write_text(STDERR_FILENO, text);
    }
    give_up({Stage::program, code});
  }

  Command& command_;
  int failure_;
  std::string shell_ = "/bin/sh";
  std::vector<std::string> places_;
  std::vector<SessionFile> session_files_;
  std::vector<char*> arguments_;  // led by the shell, in case that is needed
  std::vector<char*> environment_;
  std::list<std::string> naming_pid_;  // copies, since a child with borrowed memory may have to be started again
  std::vector<int> sources_;
  bool in_vfork_ = false;
  KillTimer kill_timer_;
  volatile bool committed_ = false;
};

// Moving into a cgroup later waits on every cpu of the node, so that is only for where clone3 is barred.
pid_t start_in_cgroup(ChildExec child, const Cgroup& cgroup) {
  // The kernel's clone_args, which the headers of old systems lack.
  struct {
    std::uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid, set_tid_size,
        cgroup;
  } arguments{};
  constexpr std::uint64_t clone_into_cgroup = std::uint64_t{1} << 33U;
  arguments.flags = clone_into_cgroup;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = cgroup.fd();
  const auto pid = static_cast<pid_t>(::syscall(system_calls::clone3, &arguments, sizeof arguments));
  if (pid == 0) {
    child.run(SpawnMode::clone_into_cgroup);
  }
  return pid;
}

[[gnu::noinline]] pid_t start_by_vfork(ChildExec& child) {
  // NOLINTNEXTLINE(bugprone-unsafe-functions, clang-analyzer-security.insecureAPI.vfork): the timer bounds the wait
  const pid_t pid = ::vfork();
  if (pid == 0) {
    child.run(SpawnMode::vfork);
  }
  if (pid > 0 && !child.committed()) {
    ::waitpid(pid, nullptr, 0);
    return -1;
  }
  return pid;
}

pid_t start_by_fork(ChildExec child) {
  const pid_t pid = ::fork();
  if (pid == 0) {
    child.run(SpawnMode::copy);
  }
  return pid;
}

}  // namespace

int Failure::exit_code() const {
  constexpr int not_runnable = 126;
  constexpr int not_found = 127;
  if (stage != Stage::program) {
    return 1;
  }
  return code == ENOENT ? not_found : not_runnable;
}

pid_t spawn_child(Command& command, int failure) {
  pid_t pid = -1;
  if (command.cgroup != nullptr) {
    pid = start_in_cgroup({command, failure}, *command.cgroup);
  } else if (command.notes.empty()) {  // they must not be written twice
    ChildExec child{command, failure};
    pid = start_by_vfork(child);
  }
  return pid > 0 ? pid : start_by_fork({command, failure});
}

}  // namespace allot::worker
