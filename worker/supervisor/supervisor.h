#pragma once

#include <optional>
#include <string>

#include "common/local/cluster_directory.h"
#include "common/local/frame_socket.h"
#include "worker/supervisor/continue_timer.h"
#include "worker/supervisor/supervision.h"

namespace allot::worker {

// Runs one job after another for whichever worker is connected, and carries on with its job when none is.
class Supervisor {
 public:
  Supervisor(const ClusterDirectory& cluster, std::string node, const std::string& name, RunJournal journal,
             Fd listener);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // Returns when it has neither a run nor a worker.
  void serve();

 private:
  struct Connection {
    FrameSocket socket;
    EventLoop::Watch watch;
  };

  void mend_socket();
  void accept_worker();
  void read_instructions();
  void handle(Instruction instruction);
  void on_signal(int signal);
  void send(const Report& report);
  void flush();

  std::string node_;
  std::string socket_path_;
  EventLoop loop_;
  SignalWatch signals_;
  Fd listener_;
  EventLoop::Watch listening_;
  std::optional<Connection> worker_;
  SupervisorContext context_;
  std::optional<Supervision> run_;
  ContinueTimer at_limit_;
  bool leaving_ = false;
};

}  // namespace allot::worker
