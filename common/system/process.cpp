#include "common/system/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "common/model/try.h"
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

// What a child does between vfork and exec, with all that it needs made beforehand. The posix_spawn of glibc 2.28 can
// neither change directory nor close descriptors.
class SpawnPlan {
 public:
  explicit SpawnPlan(const Spawn& spawn)
      : spawn_(spawn),
        arguments_(as_c_strings(spawn.arguments)),
        environment_(spawn.environment ? as_c_strings(*spawn.environment) : std::vector<char*>{}),
        sources_(spawn.descriptors.size()) {}

  // The child writes errno to `failure` if it does not get as far as its program.
  [[gnu::noinline]] pid_t start(int failure) {
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &usual);  // a handler of ours must not run in the child, on our memory
    // NOLINTNEXTLINE(bugprone-unsafe-functions, clang-analyzer-security.insecureAPI.vfork): fork would copy a master
    const pid_t pid = ::vfork();
    if (pid == 0) {
      run(failure);  // NOLINT(clang-analyzer-unix.Vfork): it makes only system calls
    }
    ::pthread_sigmask(SIG_SETMASK, &usual, nullptr);
    return pid;
  }

 private:
  [[noreturn, gnu::noinline]] void run(int failure) {
    if (arrange_descriptors(failure) && (spawn_.directory.empty() || ::chdir(spawn_.directory.c_str()) == 0) &&
        (!spawn_.own_session || ::setsid() >= 0)) {
      reset_signals();
      ::execvpe(arguments_.front(), arguments_.data(), spawn_.environment ? environment_.data() : environ);
    }
    const int code = errno;
    std::ignore = ::write(failure, &code, sizeof code);
    ::_exit(EXIT_FAILURE);
  }

  // All are first copied above their targets, so that none is overwritten before it is used.
  bool arrange_descriptors(int& failure) {
    const int count = static_cast<int>(sources_.size());
    const auto lifted = [&](int fd) { return ::fcntl(fd, F_DUPFD_CLOEXEC, count + 1); };
    const int lifted_failure = lifted(failure);
    if (lifted_failure < 0) {
      return false;
    }
    failure = lifted_failure;
    for (int target = 0; target < count; ++target) {
      const int source = spawn_.descriptors[target];
      sources_[target] = lifted(source < 0 ? ::open("/dev/null", O_RDWR | O_CLOEXEC) : source);
    }
    for (int target = 0; target < count; ++target) {
      if (::dup2(sources_[target], target) < 0) {
        return false;
      }
    }
    failure = ::dup3(failure, count, O_CLOEXEC);
    close_from(count + 1);
    return true;
  }

  static void reset_signals() {
    for (int signal = 1; signal < NSIG; ++signal) {
      // Not through libc, where a sanitizer would note the change in the parent's memory.
      const std::array<std::uint64_t, 4> default_action{};
      ::syscall(SYS_rt_sigaction, signal, default_action.data(), nullptr, sizeof(std::uint64_t));
    }
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
  }

  const Spawn& spawn_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  std::vector<int> sources_;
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
  Pipe failure = TRY(make_pipe());
  const pid_t pid = SpawnPlan{spawn}.start(failure.write.get());
  int code = errno;
  failure.write.reset();
  // Another thread's fork may hold the pipe open.
  if (pid > 0 && (!wait_readable(failure.read.get(), std::chrono::seconds{1}) ||
                  ::read(failure.read.get(), &code, sizeof code) <= 0)) {
    return Process{pid, spawn.own_session}.watched();
  }
  if (pid > 0) {
    reap(pid);
  }
  return fail_errno("run", without_arguments(spawn.arguments.front()), code);
}

Result<Process> Process::copy_for(const std::function<int()>& work, int output) {
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) {
    return fail_errno("fork");
  }
  if (pid > 0) {
    return Process{pid, false}.watched();
  }
  ::dup2(output, STDOUT_FILENO);
  ::close(STDIN_FILENO);
  close_from(STDERR_FILENO + 1);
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

Process& Process::operator=(Process&& other) noexcept {
  finish();
  pid_ = other.pid_;
  is_owned_ = std::exchange(other.is_owned_, false);
  handle_ = std::move(other.handle_);
  leads_group_ = other.leads_group_;
  return *this;
}

Process::~Process() { finish(); }

// Where the handle takes a thread, it is made only on demand, since a supervisor must have none.
Result<Process> Process::watched() && {
  if (has_pidfd() && fd() < 0) {
    return fail_errno("watch", "a child");
  }
  return std::move(*this);
}

int Process::fd() const {
  if (!handle_ && is_owned_) {
    handle_ = open_process(pid_);
  }
  return handle_.get();
}

void Process::detach() {
  is_owned_ = false;
  handle_.reset();
}

void Process::finish() {
  if (is_owned_) {
    signal(SIGKILL);
    wait();
  }
}

void Process::signal(int signal) const {
  if (is_owned_) {  // until it is reaped, the pid cannot be another's
    ::kill(leads_group_ ? -pid_ : pid_, signal);
  }
}

int Process::wait() {
  const int status = reap(pid_);
  detach();
  return status;
}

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
