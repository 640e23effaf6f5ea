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
#include "worker/protocol/ledger.h"
#include "worker/protocol/messages.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

// The node's supervisors. They start when needed, leave when they have been idle for a moment, and outlive this.
class Supervisors {
 public:
  struct Handlers {
    std::function<void(Report)> on_report;
    // The run has no supervisor and no process, and its end is not in the ledger.
    std::function<void(RunId, Outcome)> on_abandoned;
  };

  Supervisors(EventLoop& loop, ClusterDirectory cluster, std::string node, const Ledger& ledger, std::string cgroup,
              Handlers handlers);
  Supervisors(const Supervisors&) = delete;
  Supervisors& operator=(const Supervisors&) = delete;
  ~Supervisors();

  // Call it first. It waits for what earlier workers left, and returns every run that the node knows.
  std::vector<RunRecord> take_over();

  void assign(Assignment assignment);
  void instruct(RunId run, const Instruction& instruction);
  // Idle ones leave at once from now on.
  void wind_down() { winding_down_ = true; }

  // Sends what is queued and retires the idle. Returns when it next wants calling.
  std::optional<Time> advance(Time now);
  [[nodiscard]] bool empty() const { return members_.empty(); }

 private:
  struct Duty {
    RunId run;
    std::uint32_t page = 0;
  };
  struct Member {
    std::string name;
    std::optional<FrameSocket> socket;  // none: it is dead, and `process` is sweeping up after it
    std::optional<Process> process;     // none: an earlier worker's child
    EventLoop::Watch watch;
    std::optional<Duty> duty;
    bool greeted = false;
    bool stands_by = false;  // it has had no run yet
    Time idle_since;
  };

  Result<Member*> hire();
  Result<Process> start(const char* action, const std::string& name, int listener) const;
  std::optional<RunRecord> await_greeting(Member& member, Time deadline);
  void listen_to(Member& member);
  void read_reports(Member& member);
  void hear(Member& member, Report report);
  void send(Member& member, const Instruction& instruction);
  void attend_to(Member& member);
  std::optional<Time> retire_idle(Time now);
  void on_gone(Member& member);
  void dismiss(Member& member);

  EventLoop& loop_;
  ClusterDirectory cluster_;
  std::string node_;
  StateDirectory state_;
  const Ledger& ledger_;
  std::string cgroup_;
  Handlers handlers_;
  bool winding_down_ = false;
  std::list<Member> members_;
  std::map<RunId, Member*> busy_;
  std::vector<Member*> idle_;  // the longest idle first
  std::vector<Member*> due_;   // those that the next advance() attends to
};

}  // namespace allot::worker
