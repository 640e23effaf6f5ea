#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/steps/messages.h"
#include "common/steps/packet_socket.h"
#include "worker/launch/job_environment.h"

namespace allot::worker {

// Offers a step's client a stream once much has gone through the master, and uses it while it lasts.
class StepSocket {
 public:
  StepSocket(JobEnvironment& job, EventLoop& loop, std::function<void(steps::Packet)> on_packet)
      : job_(job), loop_(loop), on_packet_(std::move(on_packet)) {}
  StepSocket(const StepSocket&) = delete;
  StepSocket& operator=(const StepSocket&) = delete;
  ~StepSocket();

  // Of each packet from the client, by either path.
  void note(const steps::Packet& packet);
  // False if it must go through the master, perhaps with an offer.
  bool send(steps::Packet& packet);
  // Whether packets may have been lost since the last call.
  bool take_loss();

 private:
  Result<> listen();
  void accept();

  JobEnvironment& job_;
  EventLoop& loop_;
  std::function<void(steps::Packet)> on_packet_;
  std::size_t bytes_since_offer_ = 0;
  bool is_quiet_ = false;
  std::string path_;
  Fd listener_;
  EventLoop::Watch watch_;
  std::optional<steps::PacketSocket> stream_;
};

}  // namespace allot::worker
