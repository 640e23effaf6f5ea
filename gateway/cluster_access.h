#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "client/library/client.h"
#include "common/local/dialling.h"
#include "common/stream/secure_stream.h"

namespace allot::gateway {

// The gateway's connections to the master and to jobs, for any thread.
class ClusterAccess {
 public:
  // It goes back when it is dropped. Disconnect one that has a request open.
  using Borrowed = std::unique_ptr<Client, std::function<void(Client*)>>;

  // Through the master's line: see dialling.h.
  explicit ClusterAccess(Fd line) : line_(std::move(line)) {}
  // As this process's user, like any command.
  explicit ClusterAccess(ClusterDirectory directory) : directory_(std::move(directory)) {}

  // With no token, it is the gateway's own.
  Borrowed borrow(const std::string& token);

  Result<SecureStream> open_stream(Client& client, api::OpenStream request);

  [[nodiscard]] bool is_private() const { return directory_.has_value(); }
  [[nodiscard]] bool expects_master() const { return !directory_ || directory_->is_up(); }

 private:
  Result<Fd> dial(Destination destination);

  std::optional<ClusterDirectory> directory_;
  Fd line_;
  std::mutex line_mutex_;
  std::mutex idle_mutex_;
  std::vector<std::unique_ptr<Client>> idle_;
};

}  // namespace allot::gateway
