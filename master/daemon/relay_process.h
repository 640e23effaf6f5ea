#pragma once

#include <string>

#include "common/local/cluster_directory.h"
#include "common/system/children.h"
#include "master/core/effects/outbox.h"

namespace allot {

// Runs `allot-web --relay` from the first stream on. The master binds its socket and its port, and tells it of tickets.
class RelayProcess {
 public:
  RelayProcess(EventLoop& loop, const ClusterDirectory& directory, bool serves_everyone)
      : socket_path_(directory.stream_socket()), serves_everyone_(serves_everyone), relay_(loop) {}

  // It listens beside `worker_address`, which is empty if the workers have no port. Returns its own port, likewise.
  Result<std::string> admit(const AdmitStream& stream, const std::string& worker_address);
  void close();

 private:
  Result<> start(const std::string& worker_address);

  std::string socket_path_;
  bool serves_everyone_;
  std::string worker_address_;
  std::string port_;
  Fd tickets_;  // its standard input: it ends when that closes, however the master has ended
  Children relay_;
};

}  // namespace allot
