#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/local/cluster_directory.h"
#include "common/local/frame_socket.h"
#include "common/system/event_loop.h"
#include "common/system/process.h"
#include "worker/protocol/messages.h"
#include "worker/protocol/run_journal.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

// The node's supervisors. They start when needed, leave when they have been idle for a moment, and outlive this.
class Supervisors {
 public:
  struct Handlers {
    std::function<void(Report)> on_report;
    // The run has no supervisor and no process, and its end is not in the journal.
    std::function<void(RunId, Outcome)> on_abandoned;
  };

  Supervisors(EventLoop& loop, ClusterDirectory cluster, std::string node, const RunJournal& journal,
              std::string cgroup, Handlers handlers);
  Supervisors(const Supervisors&) = delete;
  Supervisors& operator=(const Supervisors&) = delete;
  ~Supervisors();

  // Call it first. It waits a moment for what earlier workers left, and returns every run that the node knows.
  std::vector<RunRecord> adopt();
  [[nodiscard]] const std::vector<link::OlderRun>& older_runs() const { return older_runs_; }

  void assign(Assignment assignment);
  void instruct(RunId run, const Instruction& instruction);
  // Empty if the run has no supervisor.
  [[nodiscard]] std::string workspace_note(RunId run) const;
  // Idle ones leave at once from now on.
  void keep_no_idle() { keeps_no_idle_ = true; }

  // Sends what is queued, retires the idle and deals with the stuck. Returns when it next wants calling.
  std::optional<Time> advance(Time now);
  [[nodiscard]] bool empty() const { return entries_.empty(); }

 private:
  struct AssignedRun {
    RunId run;
    std::uint32_t page = 0;
    // The orders that it may not have read.
    std::optional<Outcome> stop;
    std::optional<link::SetTimeLimit> new_limit;
    bool heard = true;  // since the last check
    int missed_checks = 0;
    std::optional<Outcome> killed_for;
  };
  struct Entry {
    std::string name;
    std::optional<FrameSocket> socket;  // none: it is dead, and `process` is sweeping up after it
    std::optional<Process> process;     // none: an earlier worker's child
    EventLoop::Watch watch;
    std::optional<AssignedRun> assigned;
    bool greeted = false;
    bool is_spare = false;  // it has had no run yet
    Time idle_since;
    std::optional<Process> stuck;  // the supervisor, while `process` ends it
  };

  Result<Entry*> spawn();
  Result<Process> start(const char* action, const std::string& name, int listener) const;
  std::optional<RunRecord> await_hello(Entry& entry, Time deadline);
  void listen_to(Entry& entry);
  void read_reports(Entry& entry);
  void on_report(Entry& entry, Report report);
  void send(Entry& entry, const Instruction& instruction);
  void exchange_frames(Entry& entry);
  std::optional<Time> stop_idle(Time now);
  void on_idle(Entry& entry);
  void on_gone(Entry& entry);
  void remove(Entry& entry);

  // In stuck_supervisors.cpp
  std::optional<Time> check_busy(Time now);
  void check(Entry& entry);
  [[nodiscard]] std::optional<Outcome> overdue_ending(const AssignedRun& assigned) const;
  static void signal(const Entry& entry, int number);

  EventLoop& loop_;
  ClusterDirectory cluster_;
  std::string node_;
  StateDirectory state_;
  const RunJournal& journal_;
  std::string cgroup_;
  Handlers handlers_;
  bool keeps_no_idle_ = false;
  std::optional<Time> check_at_;
  std::list<Entry> entries_;
  std::vector<link::OlderRun> older_runs_;
  std::map<RunId, Entry*> busy_;
  std::vector<Entry*> idle_;  // the longest idle first
  std::vector<Entry*> due_;   // those that the next advance() attends to
};

}  // namespace allot::worker
