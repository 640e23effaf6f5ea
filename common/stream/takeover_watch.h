#pragma once

#include <thread>

#include "common/local/cluster_directory.h"

namespace allot {

// Breaks a connection to the relay once this host follows another master. The relay's host may hang or have vanished,
// which TCP would notice only after minutes. Without a standby it does nothing.
class TakeoverWatch {
 public:
  TakeoverWatch() = default;
  TakeoverWatch(const ClusterDirectory& cluster, int socket);

 private:
  std::jthread thread_;
};

}  // namespace allot
