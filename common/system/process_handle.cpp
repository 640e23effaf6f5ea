#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/system/files.h"
#include "common/system/process.h"
#include "common/system/signal_mask.h"
#include "common/system/system_calls.h"
#include "common/text/strings.h"

namespace allot {
namespace {

bool is_running(const Fd& directory) {
  const Fd file{::openat(directory.get(), "stat", O_RDONLY | O_CLOEXEC)};
  const std::string status = read_all(file.get(), "stat").value_or("");
  const std::size_t name_end = status.rfind(") ");
  const auto fields = words(name_end == std::string::npos ? "" : status.substr(name_end + 2));
  // A zombie's other threads may still hold its locks.
  constexpr std::size_t threads = 17;
  return fields.size() > threads && (fields.front() != "Z" || fields[threads] != "1");
}

// The kernel tells us of a child's end. Any other process is looked at, for as long as someone has the pipe's other
// end.
void signal_end_of(pid_t pid, const Fd& directory, const Fd& pipe) {
  siginfo_t ending{};
  if (::waitid(P_PID, pid, &ending, WEXITED | WNOWAIT) != 0) {
    pollfd reader_gone{.fd = pipe.get()};
    while (is_running(directory) && ::poll(&reader_gone, 1, 10) == 0) {
    }
  }
  std::ignore = write_all(pipe.get(), "!");
}

Fd handle_by_thread(pid_t pid) {
  // Unlike its number, the directory never comes to mean another process.
  auto directory = open_file(fmt::format("/proc/{}", pid), O_RDONLY | O_DIRECTORY);
  auto pipe = make_pipe();
  if (!directory || !pipe) {
    return {};
  }
  const SignalsBlocked blocked;
  std::thread{[pid, watched = *std::move(directory), end = std::move(pipe->write)] {
    signal_end_of(pid, watched, end);
  }}.detach();
  return std::move(pipe->read);
}

}  // namespace

bool has_pidfd() {
  static const bool has = ::syscall(system_calls::pidfd_open, -1, 0) < 0 && errno == EINVAL;
  return has;
}

Fd open_process(pid_t pid) {
  return has_pidfd() ? Fd{static_cast<int>(::syscall(system_calls::pidfd_open, pid, 0))} : handle_by_thread(pid);
}

}  // namespace allot
