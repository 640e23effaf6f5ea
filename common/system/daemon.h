#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "common/system/event_loop.h"
#include "common/system/fd.h"

namespace allot {

// A pid file that is also a lock, so a pid that was left behind or reused is never believed.
class PidFile {
 public:
  // Fault::refused, naming the holder, if another process has it.
  static Result<PidFile> take(const std::string& path);
  static std::optional<pid_t> holder(const std::string& path);

  // Makes it again if it has been removed, and locks it again, since holder() in this very process unlocks it.
  Result<> mend();

 private:
  PidFile(std::string path, Fd fd) : path_(std::move(path)), fd_(std::move(fd)) {}

  std::string path_;
  Fd fd_;
};

// How a daemon reports to, and is stopped by, whoever runs it: systemd, `allot up`, or a program that has it in a
// thread.
class ServiceControl {
 public:
  // For a daemon that is the whole process: SIGTERM, SIGINT and SIGUSR1 stop it, and systemd hears from it where that
  // listens. It calls prepare_daemon(). Make it before any thread.
  static ServiceControl of_process(Fd ready_pipe);
  // For one in a thread, which stops when `stop` is readable.
  ServiceControl(Fd ready_pipe, Fd stop) : ready_pipe_(std::move(ready_pipe)), stop_(std::move(stop)) {}

  // The ready pipe gets "ready", or one line of error. Only the first report counts.
  void ready();
  void failed(const Error& error);
  // The other end's side.
  static Result<> await(int ready_pipe, std::string_view daemon);

  // Readable once the daemon is to stop.
  [[nodiscard]] int stop_fd() const { return stop_.get(); }
  // Reads from that. True for SIGUSR1, which says that the host's jobs are to end too.
  [[nodiscard]] bool read_is_shutdown() const;

  // Tells systemd that the daemon has started, ready or not, and what `systemctl status` is to show.
  void announce(std::string_view status) const;
  // Feeds systemd's watchdog from the loop, so that a daemon whose loop is stuck is restarted.
  [[nodiscard]] std::optional<Ticker> feed_watchdog(EventLoop& loop) const;
  // For work that rightly keeps the loop waiting, such as reading a large store.
  void without_watchdog(const std::function<void()>& work) const;

 private:
  // As sd_notify does, without the cost of loading libsystemd.
  void notify_systemd(std::string_view state) const;

  Fd ready_pipe_;
  Fd stop_;
  std::optional<std::string> systemd_socket_;
  Duration watchdog_{};  // zero: there is none
};

// Ignores SIGPIPE, SIGHUP and SIGXFSZ, and raises the limit on open files as far as allowed.
void prepare_daemon();

}  // namespace allot
