#include "common/local/daemon_lock.h"

#include <fcntl.h>

#include "common/model/try.h"
#include "common/system/files.h"

namespace allot {
namespace {

std::string inner_lock(const DaemonFiles& files) { return files.state + "/owner"; }

}  // namespace

Result<DaemonLock> DaemonLock::take(const DaemonFiles& files) {
  Fd state = TRY(open_file(files.state, O_PATH | O_DIRECTORY));
  PidFile inner = TRY(PidFile::take(inner_lock(files)));
  PidFile outer = TRY(PidFile::take(files.pid_file));
  return DaemonLock{files.state, std::move(state), std::move(inner), std::move(outer)};
}

std::optional<pid_t> DaemonLock::holder(const DaemonFiles& files) {
  const std::optional<pid_t> outer = PidFile::holder(files.pid_file);
  return outer ? outer : PidFile::holder(inner_lock(files));
}

bool DaemonLock::has_lost_state() const { return has_left(state_, state_path_); }

Result<> DaemonLock::mend() {
  if (has_lost_state()) {
    return {};
  }
  TRY(inner_.mend());
  return outer_.mend();
}

}  // namespace allot
