#pragma once

#include <optional>
#include <string>

#include "common/local/cluster_directory.h"
#include "common/protocol/overview.h"
#include "common/system/children.h"

namespace allot {

// Keeps allot-web running. The master binds the port and hands it over, but never reads from it: so the address is
// known at once, and a browser that comes while allot-web is starting just waits.
class GatewayProcess {
 public:
  GatewayProcess(EventLoop& loop, ClusterDirectory directory) : directory_(std::move(directory)), server_(loop) {}

  // Returns its address as bound. On failure, one that was running goes on as it was.
  Result<std::string> open(const api::Dashboard& wanted);
  // The same at the next advance(), and it goes on trying.
  void resume(api::Dashboard wanted);
  void restart();
  void close();

  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const { return retry_at_; }

 private:
  Result<> start(api::Dashboard wanted);

  ClusterDirectory directory_;
  std::optional<api::Dashboard> wanted_;
  std::optional<Time> retry_at_;
  std::string last_complaint_;
  Fd port_;
  Fd lifetime_pipe_;  // its standard input: it ends when that closes, however the master has ended
  Children server_;
};

}  // namespace allot
