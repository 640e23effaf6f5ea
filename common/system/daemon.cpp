#include "common/system/daemon.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::string_view ready_report = "ready";

// A POSIX lock, because the kernel names its holder and no child inherits it.
flock whole_file_lock() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

std::optional<pid_t> lock_holder(const Fd& file) {
  flock lock = whole_file_lock();
  if (::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return lock.l_pid;
}

}  // namespace

Result<PidFile> PidFile::take(const std::string& path) {
  Fd file = TRY(open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0644));
  if (flock lock = whole_file_lock(); ::fcntl(file.get(), F_SETLK, &lock) != 0) {
    return fail("process {} holds {}", lock_holder(file).value_or(0), path);
  }
  // Written over the old text, which needs no free space.
  const std::string text = fmt::format("{}\n", ::getpid());
  TRY(write_all(file.get(), text));
  if (::ftruncate(file.get(), static_cast<off_t>(text.size())) != 0 || ::fchmod(file.get(), 0644) != 0) {
    return fail_errno("write", path);
  }
  return PidFile{path, std::move(file)};
}

Result<> PidFile::mend() {
  if (has_left(fd_, path_)) {
    *this = TRY(take(path_));
  } else if (flock lock = whole_file_lock(); ::fcntl(fd_.get(), F_SETLK, &lock) != 0) {
    return fail_errno("lock", path_);
  }
  return {};
}

std::optional<pid_t> PidFile::holder(const std::string& path) {
  const auto file = open_file(path, O_RDONLY);
  return file ? lock_holder(*file) : std::nullopt;
}

ServiceControl ServiceControl::of_process(Fd ready_pipe) {
  prepare_daemon();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGUSR1);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  ServiceControl service_control{std::move(ready_pipe), Fd{::signalfd(-1, &signals, SFD_CLOEXEC)}};
  service_control.systemd_socket_ = environment_variable("NOTIFY_SOCKET");
  service_control.watchdog_ =
      Duration{parse_integer(environment_variable("WATCHDOG_USEC").value_or(""), 1, INT64_MAX).value_or(0)};
  return service_control;
}

bool ServiceControl::read_is_shutdown() const {
  signalfd_siginfo signal{};
  return ::read(stop_.get(), &signal, sizeof signal) == sizeof signal && signal.ssi_signo == SIGUSR1;
}

void ServiceControl::ready() {
  notify_systemd("READY=1");
  if (const Fd pipe = std::move(ready_pipe_)) {
    std::ignore = write_all(pipe.get(), ready_report);
  }
}

void ServiceControl::failed(const Error& error) {
  if (const Fd pipe = std::move(ready_pipe_)) {
    std::ignore = write_all(pipe.get(), error.line());
  }
}

Result<> ServiceControl::await(int ready_pipe, std::string_view daemon) {
  const std::string report = TRY(read_all(ready_pipe, daemon));
  if (report.empty()) {
    return fail("{} ended before it was ready", daemon);
  }
  if (report != ready_report) {
    return fail("{}", report);
  }
  return {};
}

void ServiceControl::announce(std::string_view status) const { notify_systemd("READY=1\nSTATUS=" + printable(status)); }

std::optional<Ticker> ServiceControl::feed_watchdog(EventLoop& loop) const {
  if (watchdog_ == Duration::zero()) {
    return std::nullopt;
  }
  return Ticker{loop, watchdog_ / 4, [this] { notify_systemd("WATCHDOG=1"); }};
}

void ServiceControl::without_watchdog(const std::function<void()>& work) const {
  const auto allow = [this](Duration span) {
    if (watchdog_ != Duration::zero()) {
      notify_systemd(fmt::format("WATCHDOG_USEC={}", span.count()));
    }
  };
  allow(std::chrono::days{1});
  work();
  allow(watchdog_);
}

void ServiceControl::notify_systemd(std::string_view state) const {
  const std::optional<std::string>& path = systemd_socket_;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (!path || path->size() >= sizeof address.sun_path) {
    return;
  }
  path->copy(address.sun_path, path->size());
  if (path->starts_with('@')) {
    address.sun_path[0] = '\0';
  }
  const Fd socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path->size()));
}

void prepare_daemon() {
  for (const int ignored : {SIGPIPE, SIGHUP, SIGXFSZ}) {
    std::signal(ignored, SIG_IGN);
  }
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace allot
