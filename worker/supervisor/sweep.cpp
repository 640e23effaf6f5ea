#include "worker/supervisor/sweep.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/strings.h"
#include "worker/host/cgroup.h"
#include "worker/host/process_tree.h"
#include "worker/host/remove_tree.h"
#include "worker/launch/workspace.h"

namespace allot::worker {
namespace {

// Its subreaper has gone, so a job's processes are known by their session, or by a variable that only they have.
class Orphans {
 public:
  Orphans(const RunRecord& record, const std::string& workspace)
      : owner_(record.owner), mark_(fmt::format("ALLOT_NODEFILE={}/{}", workspace, node_file_name)) {
    const auto leader = process_status(record.leader);
    if (record.leader != 0 && (!leader || leader->start_ticks <= record.leader_ticks)) {
      sessions_.insert(record.leader);
    }
  }

  // False once there are none.
  bool kill() {
    bool any = false;
    for (const auto& process : find_processes([this](const auto& candidate) { return includes(candidate); })) {
      sessions_.insert(process.session);
      if (!process.zombie && process.pid != ::getpid()) {
        any = ::kill(process.pid, SIGKILL) == 0 || any;
      }
    }
    return any;
  }

 private:
  [[nodiscard]] bool includes(const ProcessStatus& process) const {
    const auto directory = fmt::format("/proc/{}", process.pid);
    struct stat status{};
    if (::stat(directory.c_str(), &status) != 0 || Uid{status.st_uid} != owner_) {
      return false;
    }
    if (sessions_.contains(process.session)) {
      return true;
    }
    const auto environment = split(read_file(directory + "/environ").value_or(""), '\0');
    return std::ranges::find(environment, mark_) != environment.end();
  }

  Uid owner_;
  std::string mark_;
  std::set<pid_t> sessions_;
};

void end_orphans(const RunRecord& record, const std::string& workspace) {
  Orphans orphans{record, workspace};
  const auto group = Cgroup::open(record.cgroup);
  // They are not our children, so nothing tells us when they have gone.
  const auto give_up_at = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  while (std::chrono::steady_clock::now() < give_up_at) {
    if (group) {
      group->kill();
    }
    if (!orphans.kill() && (!group || group->remove())) {
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
}

// While it lives, all of its job's processes are still known by their descent.
void end_stuck(pid_t supervisor) {
  const Fd handle = open_process(supervisor);
  for (const auto& process : find_processes([&](const ProcessStatus& each) { return each.pid == supervisor; })) {
    ::kill(process.pid, SIGKILL);
  }
  wait_readable(handle.get(), std::chrono::seconds{5});
}

}  // namespace

void sweep(const StateDirectory& state, const RunJournal& journal, const std::string& supervisor) {
  if (const auto stuck = find_supervisor(supervisor)) {
    end_stuck(*stuck);
  }
  const auto note = state.workspace_note(supervisor);
  const auto workspace = read_file(note).value_or("");
  for (const auto& record : journal.records()) {
    if (record.supervisor == supervisor && !record.end && record.boot == boot_identity()) {
      end_orphans(record, workspace);
    }
  }
  // After a reboot, another user may have put something of their own under that name.
  struct stat status{};
  if (base_name(workspace).starts_with("allot-") && ::lstat(workspace.c_str(), &status) == 0 &&
      Uid{status.st_uid} == own_uid()) {
    remove_tree(workspace);
  }
  ::unlink(note.c_str());
  ::unlink(state.socket(supervisor).c_str());
}

}  // namespace allot::worker
