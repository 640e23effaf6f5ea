#include "common/system/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/program_name.h"

namespace allot {
namespace {

std::vector<char*> as_c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers = transformed(strings, [](const auto& text) { return const_cast<char*>(text.c_str()); });
  pointers.push_back(nullptr);
  return pointers;
}

class SpawnPlan {
 public:
  explicit SpawnPlan(const Spawn& spawn) {
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawnattr_init(&attributes);
    plan_descriptors(spawn.descriptors);
    if (!spawn.directory.empty()) {
      ::posix_spawn_file_actions_addchdir_np(&actions, spawn.directory.c_str());
    }
    sigset_t signals;
    sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    const int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (spawn.own_session ? POSIX_SPAWN_SETSID : 0);
    ::posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};

 private:
  void plan_descriptors(const std::vector<int>& descriptors) {
    const int count = static_cast<int>(descriptors.size());
    int target = 0;
    for (int source : descriptors) {
      if (source >= 0 && source < target) {
        // An earlier action would overwrite it.
        source = moved_aside_.emplace_back(::fcntl(source, F_DUPFD_CLOEXEC, count)).get();
      }
      if (source < 0) {
        ::posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
      } else {
        ::posix_spawn_file_actions_adddup2(&actions, source, target);
      }
      ++target;
    }
    ::posix_spawn_file_actions_addclosefrom_np(&actions, count);
  }

  std::vector<Fd> moved_aside_;
};

std::string own_directory() {
  std::array<char, PATH_MAX> own{};
  invariant(::readlink("/proc/self/exe", own.data(), own.size() - 1) > 0, "/proc is not mounted");
  return parent_of(own.data());
}

const std::string& program_directory(const std::string& chosen) {
  static const std::string directory = chosen.empty() ? own_directory() : chosen;
  return directory;
}

int reap(pid_t pid) {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

Result<Process> Process::start(const Spawn& spawn) {
  const SpawnPlan plan{spawn};
  const auto arguments = as_c_strings(spawn.arguments);
  const auto environment = spawn.environment ? as_c_strings(*spawn.environment) : std::vector<char*>{};
  pid_t pid = 0;
  if (const int code = ::posix_spawnp(&pid, arguments.front(), &plan.actions, &plan.attributes, arguments.data(),
                                      spawn.environment ? environment.data() : environ)) {
    return fail_errno("run", without_arguments(spawn.arguments.front()), code);
  }
  return watch(pid, spawn.arguments.front(), spawn.own_session);
}

Result<Process> Process::copy_for(const std::function<int()>& work, int output) {
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) {
    return fail_errno("fork");
  }
  if (pid > 0) {
    return watch(pid, "a child", false);
  }
  ::dup2(output, STDOUT_FILENO);
  ::close(STDIN_FILENO);
  ::closefrom(STDERR_FILENO + 1);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Nothing may unwind into the caller's code, and no destructor may run.
  try {
    ::_exit(::getppid() == parent ? work() : EXIT_FAILURE);
  } catch (...) {
    ::_exit(EXIT_FAILURE);
  }
}

Result<Process> Process::watch(pid_t pid, const std::string& name, bool leads_group) {
  Fd handle = open_process(pid);
  if (!handle) {
    auto error = fail_errno("watch", name);
    ::kill(pid, SIGKILL);
    reap(pid);
    return error;
  }
  return Process{pid, std::move(handle), leads_group};
}

Process& Process::operator=(Process&& other) noexcept {
  finish();
  pid_ = other.pid_;
  handle_ = std::move(other.handle_);
  leads_group_ = other.leads_group_;
  return *this;
}

Process::~Process() { finish(); }

void Process::finish() {
  if (handle_) {
    signal(SIGKILL);
    wait();
  }
}

void Process::signal(int signal) const {
  if (handle_) {  // until it is reaped, the pid cannot be another's
    ::kill(leads_group_ ? -pid_ : pid_, signal);
  }
}

int Process::wait() {
  const int status = reap(pid_);
  handle_.reset();
  return status;
}

Fd open_process(pid_t pid) { return Fd{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))}; }

std::optional<std::uint64_t> process_status(pid_t pid, std::string_view field, int base) {
  // In a container, /proc may number processes otherwise than we do.
  const std::string folder = pid == ::getpid() ? "self" : std::to_string(pid);
  const std::string status = read_file(fmt::format("/proc/{}/status", folder)).value_or("");
  const std::string label = fmt::format("\n{}:", field);
  const std::size_t at = status.find(label);
  if (at == std::string::npos) {
    return std::nullopt;
  }
  return std::strtoull(&status[at + label.size()], nullptr, base);
}

bool wait_readable(int fd, std::optional<Duration> timeout) {
  pollfd wanted{.fd = fd, .events = POLLIN};
  const auto milliseconds =
      timeout ? std::clamp<std::int64_t>(std::chrono::ceil<std::chrono::milliseconds>(*timeout).count(), 0, INT_MAX)
              : -1;
  return TEMP_FAILURE_RETRY(::poll(&wanted, 1, static_cast<int>(milliseconds))) > 0;
}

std::string sibling_program(std::string_view name) { return path_from(program_directory(""), name); }

void set_program_directory(const std::string& directory) { program_directory(directory); }

}  // namespace allot
