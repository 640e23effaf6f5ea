#include "master/core/clients.h"

#include <algorithm>

#include "common/protocol/codec.h"

namespace allot {

void Replies::send(const ClientId& client, api::Response response) {
  if (client.via.empty()) {
    outbox_.replies.push_back({client.connection, std::move(response)});
  } else {
    fleet_.send(client.via,
                link::Relayed{.connection = std::to_underlying(client.connection), .frame = encode(response)});
  }
}

bool has_stayed_away(Fleet& fleet, const std::string& via, Time since, Time now) {
  constexpr Duration grace = std::chrono::minutes{1};
  if (const Node* relay = fleet.find(via); relay != nullptr && !relay->lost) {
    return relay->connected() && now >= std::max(since, *relay->session->reconciled) + grace;
  }
  return now >= since + grace;
}

}  // namespace allot
