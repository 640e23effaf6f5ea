#pragma once

#include <optional>
#include <string>

#include "common/local/cluster_directory.h"
#include "common/local/listener.h"
#include "common/protocol/overview.h"
#include "common/system/children.h"

namespace allot {

// Keeps allot-web running. The master binds the ports and hands them over, but never reads from them: so the address is
// known at once, and a browser that comes while allot-web is starting just waits. It also makes allot-web's
// connections, and so knows them from those of its own user.
class GatewayProcess {
 public:
  GatewayProcess(EventLoop& loop, ClusterDirectory directory)
      : loop_(loop), directory_(std::move(directory)), server_(loop), checker_(loop) {}

  // Gives its address as bound, a blank, and the notebooks' port. On failure, one that was running goes on as it was.
  // None: the certificate is being checked, and take_answer() will give that.
  std::optional<Result<std::string>> open(const api::Dashboard& wanted);
  std::optional<Result<std::string>> take_answer() { return std::exchange(answer_, std::nullopt); }

  // The same at the next advance(), and it goes on trying.
  void resume(api::Dashboard wanted);
  void close();

  void advance(Time now, Listener& clients);
  [[nodiscard]] std::optional<Time> wake_at() const { return answer_ ? Time{} : retry_at_; }

 private:
  Result<std::string> replace(const api::Dashboard& wanted);
  Result<> start(api::Dashboard wanted);
  void connect_it(Listener& clients);
  [[nodiscard]] std::string ports() const { return wanted_->address + " " + wanted_->notebook_port; }

  EventLoop& loop_;
  ClusterDirectory directory_;
  std::optional<api::Dashboard> wanted_;
  std::optional<Time> certificate_written_;
  std::optional<Result<std::string>> answer_;
  std::optional<Time> retry_at_;
  std::string last_complaint_;
  Fd port_;
  Fd notebook_port_;
  Fd lifetime_pipe_;  // its standard input: it ends when that closes, however the master has ended
  Fd dial_line_;
  EventLoop::Watch dial_watch_;
  Children server_;
  Children checker_;
};

}  // namespace allot
