#include "gateway/cluster_access.h"

#include <fcntl.h>

#include "common/model/try.h"
#include "common/system/process.h"

namespace allot::gateway {
namespace {

constexpr Duration patience_for_master = std::chrono::seconds{10};
constexpr std::size_t most_idle_clients = 16;

}  // namespace

ClusterAccess::Borrowed ClusterAccess::borrow(const std::string& token) {
  std::unique_ptr<Client> client;
  if (const std::scoped_lock lock{idle_mutex_}; !idle_.empty()) {
    client = std::move(idle_.back());
    idle_.pop_back();
  } else {
    client = directory_ ? std::make_unique<Client>(*directory_)
                        : std::make_unique<Client>([this] { return dial(Destination::master); });
    client->patience().limit = patience_for_master;
  }
  client->show_token(token);
  const auto give_back = [this](Client* used) {
    std::unique_ptr<Client> owned{used};
    if (const std::scoped_lock lock{idle_mutex_}; owned->fd() >= 0 && idle_.size() < most_idle_clients) {
      idle_.push_back(std::move(owned));
    }
  };
  return {client.release(), give_back};
}

Result<SecureStream> ClusterAccess::open_stream(Client& client, api::OpenStream request) {
  const api::StreamPass pass = TRY(client.call(std::move(request)));
  if (directory_) {
    return SecureStream::open(pass, *directory_);
  }
  Fd relay = TRY(dial(Destination::relay));
  ::fcntl(relay.get(), F_SETFL, 0);  // a SecureStream blocks
  return SecureStream::open(std::move(relay), pass);
}

Result<Fd> ClusterAccess::dial(Destination destination) {
  const Stopwatch waiting;
  const std::scoped_lock lock{line_mutex_};
  const auto is_answered = [&] {
    return wait_readable(line_.get(), std::max(patience_for_master - waiting.elapsed(), Duration{}));
  };
  for (bool asked = send_dialled(line_.get(), {destination}); asked && is_answered();) {
    // Another is the late answer to a request that was given up.
    std::optional<Dialled> answer = receive_dialled(line_.get());
    if (answer && answer->destination == destination && answer->socket) {
      return std::move(answer->socket);
    }
    asked = answer && answer->destination != destination;
  }
  return fail({.cause = "the master gives the gateway no connection",
               .remedy = "try again shortly",
               .fault = Fault::unavailable});
}

}  // namespace allot::gateway
