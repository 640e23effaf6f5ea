#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "common/steps/reliable_stream.h"
#include "worker/steps/mpi_offer.h"
#include "worker/steps/step_processes.h"
#include "worker/steps/step_socket.h"
#include "worker/steps/streams.h"
#include "worker/steps/task_plans.h"

namespace allot::worker {

// This node's part of one step.
class LocalStep {
 public:
  struct Effects {
    std::vector<steps::Packet> packets;  // for the master to pass on
    std::optional<Time> wake_at;
  };

  LocalStep(JobEnvironment& job, EventLoop& loop);
  LocalStep(const LocalStep&) = delete;
  LocalStep& operator=(const LocalStep&) = delete;

  void on_packet(steps::Packet packet, Time now);
  void terminate(const Outcome& why, Time now);
  void on_closed(Time now);
  void on_stop(const Outcome& why);
  // Of any of the job's processes.
  void on_exit(pid_t pid, const Outcome& outcome);
  void signal(int signal);
  Consumption sample(std::span<const ProcessStatus> of_job);

  Effects advance(Time now);
  [[nodiscard]] bool is_running() const { return !ranks_.empty(); }
  [[nodiscard]] bool limits_memory() const { return processes_.meter().limit().has_value(); }
  // It is closed, and its tasks still have what was its own.
  [[nodiscard]] bool lingers() const { return closed_ && is_running() && plans_->start().layout.exclusive; }
  [[nodiscard]] bool settled() const { return closed_ || (phase_ == Phase::drained && stream_.settled()); }
  [[nodiscard]] bool gone() const { return closed_ && phase_ == Phase::drained; }

 private:
  enum class Phase {
    awaiting_start,
    emptying_files,  // and then waiting until every node has
    running,
    draining,  // its tasks have ended
    drained,
  };

  void on(steps::Start& start, Time now);
  void on(steps::Input& input, Time now);
  void on(steps::Signal order, Time now);
  void on(steps::Resize size, Time now);
  void on(steps::Terminate order, Time now);
  void on(steps::Gathered& gathered, Time now);

  Result<> begin();
  Result<pid_t> start_process(ProcessPlan plan);
  Result<> empty_shared_files();
  Result<> start_tasks();
  Result<> start_task(std::uint32_t rank);
  Result<Fd> connect_terminal(ProcessPlan& plan, steps::Resize size);
  Result<std::vector<Fd>> connect_pipes(ProcessPlan& plan, std::uint32_t rank);
  void abort_unless(const Result<>& done);

  [[nodiscard]] std::optional<Outcome> out_of_memory(bool task_was_killed) const;
  void forward_output();
  std::optional<Time> drain(Time now);
  void tell(const steps::Up& message);

  JobEnvironment& job_;
  EventLoop& loop_;
  Phase phase_ = Phase::awaiting_start;
  steps::ReliableStream stream_;
  StepSocket socket_;
  std::uint64_t held_chunks_ = 0;  // dropping a chunk changes these two, so they come before the chunks
  std::optional<TaskPlans> plans_;
  std::vector<TaskInput::Chunk> early_input_;
  std::set<int> early_signals_;

  std::set<pid_t> truncators_;
  std::map<pid_t, std::uint32_t> ranks_;  // of the tasks that run
  StepProcesses processes_;
  std::int64_t earlier_memory_kills_ = 0;  // in the job
  std::map<std::uint32_t, TaskInput> inputs_;
  TaskOutputs outputs_;
  Fd terminal_;
  std::unique_ptr<MpiOffer> mpi_;

  bool told_of_memory_ = false;
  bool closed_ = false;
  bool ending_ = false;
  std::optional<Time> kill_at_;
  Time cut_off_at_;
};

}  // namespace allot::worker
