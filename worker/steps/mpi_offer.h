#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "common/local/frame_socket.h"
#include "common/steps/messages.h"
#include "common/system/event_loop.h"
#include "worker/launch/job_environment.h"

namespace allot::worker {

// Offers PMI-1 and PMIx to a step's tasks. That is only a few sockets until a task uses one. Then allot-pmi takes
// them over, inside the job, so the supervisor loads no libpmix and parses nothing that a task wrote.
class MpiOffer {
 public:
  // Takes a Contribution or an Abort.
  using Tell = std::function<void(const steps::Up&)>;

  static Result<std::unique_ptr<MpiOffer>> open(JobEnvironment& job, EventLoop& loop, steps::World world, Tell tell);
  MpiOffer(const MpiOffer&) = delete;
  MpiOffer& operator=(const MpiOffer&) = delete;

  // For each task, in order. Keep the descriptor until the task has been started.
  Result<Fd> extend_to(ProcessPlan& plan, std::uint32_t rank);
  // A Gathered or an Exited.
  void pass_on(const steps::MpiEvent& event);
  void on_exit(pid_t pid, const Outcome& outcome);

 private:
  MpiOffer(JobEnvironment& job, EventLoop& loop, steps::World world, Tell tell);
  Result<> listen();
  void on_task_socket(std::size_t task);
  void on_first_use();
  Result<> start_server();
  void read_server();
  void flush();
  void give_up(const std::string& why);

  JobEnvironment& job_;
  EventLoop& loop_;
  steps::World world_;
  Tell tell_;

  Fd listener_;
  std::uint16_t port_ = 0;
  std::vector<Fd> task_sockets_;
  EventLoop::Watch listening_;
  std::vector<EventLoop::Watch> task_watches_;
  std::vector<steps::MpiEvent> early_events_;

  pid_t server_pid_ = 0;
  std::optional<FrameSocket> server_;
  EventLoop::Watch server_watch_;
  bool in_fence_ = false;
};

}  // namespace allot::worker
