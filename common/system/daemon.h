#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "common/system/fd.h"

namespace allot {

// A pid file that is also a lock, so a pid that was left behind or reused is never believed.
class PidFile {
 public:
  // Fault::refused, naming the holder, if another process has it.
  static Result<PidFile> take(const std::string& path);
  static std::optional<pid_t> holder(const std::string& path);

 private:
  explicit PidFile(Fd fd) : fd_(std::move(fd)) {}
  Fd fd_;
};

// Tells whoever started a daemon how that went, through the pipe that `--ready-fd` names: "ready", or one line of
// error. Only the first report counts. It also tells systemd, where that is listening.
class Readiness {
 public:
  explicit Readiness(Fd pipe = {}) : pipe_(std::move(pipe)) {}

  void ready();
  void failed(const Error& error);

  // The starter's side.
  static Result<> await(int pipe, std::string_view daemon);

 private:
  Fd pipe_;
};

// As sd_notify does, without the cost of loading libsystemd.
void notify_systemd(std::string_view state);

// Ignores SIGPIPE, SIGHUP and SIGXFSZ, and raises the limit on open files as far as allowed.
void prepare_daemon();

}  // namespace allot
