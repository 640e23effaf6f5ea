#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/protocol/checkup.h"
#include "master/core/clients.h"

namespace allot {

// The examinations under way: each waits for the nodes that it has probed, but not for long. Nothing is stored.
class Checkups {
 public:
  Checkups(Fleet& fleet, Replies& replies) : fleet_(fleet), replies_(replies) {}

  // Replies with `so_far`, once the answers of the nodes that it names are added.
  Result<> start(const Caller& caller, const checkup::Questions& questions, checkup::Examination so_far, Time now);
  void on_probed(const std::string& node, checkup::Probed probed, Time now);
  // Keeps it from being answered. It still counts against its user until the nodes are done with it.
  void client_closed(const ClientId& client);
  void drop_relayed_by(const std::string& node);
  void expire(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  struct Checkup {
    std::optional<ClientId> client;
    Uid asker{};
    Time started;
    checkup::Examination examination;
    std::size_t unanswered = 0;
  };

  void finish(std::uint64_t id);

  Fleet& fleet_;
  Replies& replies_;
  std::map<std::uint64_t, Checkup> open_;  // oldest first
  std::uint64_t last_id_ = 0;
};

}  // namespace allot
