#pragma once

#include <optional>
#include <utility>

#include "common/local/cluster_directory.h"
#include "common/system/daemon.h"

namespace allot {

// What says whether a master or a worker is alive. A pid file looks safe to delete, so there is a second lock beside
// the state that it guards, and either is enough.
class DaemonLock {
 public:
  // Fault::refused, naming the holder, if another process has it. The state's directory must exist.
  static Result<DaemonLock> take(const DaemonFiles& files);
  static std::optional<pid_t> holder(const DaemonFiles& files);

  // Whether the state's directory has been removed or replaced. What is there now is not ours.
  [[nodiscard]] bool has_lost_state() const;
  // Makes again the files that have been removed, unless the state has too.
  Result<> mend();

 private:
  DaemonLock(std::string state_path, Fd state, PidFile inner, PidFile outer)
      : state_path_(std::move(state_path)),
        state_(std::move(state)),
        inner_(std::move(inner)),
        outer_(std::move(outer)) {}

  std::string state_path_;
  Fd state_;
  PidFile inner_;
  PidFile outer_;
};

}  // namespace allot
