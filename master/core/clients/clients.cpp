#include "master/core/clients/clients.h"

#include "common/protocol/codec.h"

namespace allot {

void Clients::send(const ClientId& client, api::Response response) {
  if (client.via.empty()) {
    outbox_.replies.push_back({client.connection, std::move(response)});
  } else {
    send_encoded(client, encode(response));
  }
}

void Clients::send_encoded(const ClientId& client, std::string frame) {
  if (client.via.empty()) {
    outbox_.encoded_replies.push_back({client.connection, std::move(frame)});
  } else {
    nodes_.send(client.via,
                link::Relayed{.connection = std::to_underlying(client.connection), .frame = std::move(frame)});
  }
}

Clients::Watch Clients::on_disconnect(const ClientId& client, Watches::Function function) {
  return watches_.add(client, std::move(function));
}

void Clients::closed(const ClientId& client, Time now) { watches_.call(client, client, Disconnect::closed, now); }

void Clients::relay_lost(const std::string& node, Time now) {
  watches_.call({node, {}}, {node, ConnectionId{UINT64_MAX}}, Disconnect::relay_lost, now);
}

Clients::Timer Clients::after(Duration span, Time now, Timers::Function function) {
  return timers_.add(steady(now) + span, std::move(function));
}

void Clients::run_timers(Time now) { timers_.call(Time::min(), steady(now), now); }

std::optional<Time> Clients::wake_at() const {
  const auto first = timers_.first_key();
  return first ? std::optional{*first - set_back_} : std::nullopt;
}

Time Clients::steady(Time now) {
  if (now < last_now_) {
    set_back_ += last_now_ - now;
  }
  last_now_ = now;
  return now + set_back_;
}

}  // namespace allot
