#include <csignal>

#include "common/local/daemon_lock.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "worker/daemon/daemon.h"
#include "worker/daemon/supervisors.h"

namespace allot::worker {
namespace {

// It first stops its jobs and tells the master, if it can.
void end_worker(const DaemonFiles& files) {
  for (const int signal : {SIGUSR1, SIGKILL}) {
    const auto pid = DaemonLock::holder(files);
    if (const Fd process = pid ? open_process(*pid) : Fd{}) {
      ::kill(*pid, SIGCONT);
      ::kill(*pid, signal);
      wait_readable(process.get(), std::chrono::seconds{10});
    }
  }
}

}  // namespace

Result<> evict(const Options& options) {
  if (read_file(host_note(options)).value_or(host_name()) != host_name()) {
    return {};  // its pids and sockets mean nothing here
  }
  const auto& cluster = options.cluster;
  const StateDirectory state{cluster.worker_state(options.node)};
  end_worker(cluster.worker_files(options.node));
  if (!path_exists(state.journal())) {
    return {};
  }
  const auto lock = TRY(DaemonLock::take(cluster.worker_files(options.node)));
  const auto journal = TRY(RunJournal::open(state.journal()));
  EventLoop loop;
  // Supervisors write their own ends, and the next worker takes a record without one for lost.
  Supervisors supervisors{
      loop,    cluster, options.node,
      journal, "",      {.on_report = [](const Report&) {}, .on_abandoned = [](RunId, const Outcome&) {}}};
  const Outcome lost{.ending = Ending::node_lost, .detail = fmt::format("the node {} was shut down", options.node)};
  for (const auto& record : supervisors.adopt()) {
    supervisors.instruct(record.run, {link::StopRun{record.run, lost}});
  }
  supervisors.keep_no_idle();
  for (auto wake_at = supervisors.advance(wall_clock()); !supervisors.empty();
       wake_at = supervisors.advance(wall_clock())) {
    loop.wait(wake_at);
  }
  return {};
}

}  // namespace allot::worker
