#include "master/daemon/waiting_workers.h"

#include <utility>

#include "common/protocol/codec.h"
#include "common/protocol/link.h"
#include "master/records/records.h"

namespace allot {

bool WaitingWorkers::admits(Tables& tables, const std::string& key, Time now) {
  // Not for each of a thousand nodes that connect together.
  if (now >= read_again_at_) {
    read_again_at_ = now + std::chrono::milliseconds{500};
    const Records records{tables};
    admitted_keys_.clear();
    witness_keys_.clear();
    for (const StoredNode& node : records.all<StoredNode>()) {
      admitted_keys_.insert(node.key);
      if (node.grant.only_user.value_or(master_uid_) == master_uid_) {
        witness_keys_.insert(node.key);
      }
    }
    for (const StoredToken& token : records.all<StoredToken>()) {
      if (now < token.expires) {
        admitted_keys_.insert(token.key);
      }
    }
  }
  return admitted_keys_.contains(key);
}

WaitingWorkers::Heard WaitingWorkers::on_frame(const std::string& address, const std::string& key,
                                               std::string_view frame) {
  constexpr std::size_t largest_greeting = 4096;
  const auto message = frame.size() <= largest_greeting ? decode<link::Up>(frame) : fail("it is no greeting");
  if (!message) {
    return {};
  }
  if (message->session == 0) {
    greetings_[key] = {.address = address, .frame = std::string{frame}};
  }
  return {.term = witness_keys_.contains(key) ? message->term : Term{},
          .wants_to_join = std::holds_alternative<link::Join>(message->body)};
}

void WaitingWorkers::on_gone(const std::string& address) {
  std::erase_if(greetings_, [&](const auto& entry) { return entry.second.address == address; });
}

std::map<std::string, WaitingWorkers::Greeting> WaitingWorkers::take_greetings() {
  return std::exchange(greetings_, {});
}

}  // namespace allot
