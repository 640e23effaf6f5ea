#pragma once

#include <string>
#include <vector>

#include "common/local/connection_id.h"
#include "common/protocol/api.h"
#include "common/protocol/link.h"

namespace allot {

struct Mail {
  std::string sendmail;
  std::string from;  // empty: sendmail decides
  std::string to;
  std::string subject;
  std::string body;
};

// Run the entry's submit command for this worker, and give its outcome to Master::on_submitted().
struct Summons {
  SiteOverflow entry;
  std::string node;
  std::string token;
};

// What the core wants sent, in order. None of it may leave before the staged writes are on disk.
struct Outbox {
  struct Reply {
    ConnectionId connection{};
    api::Response response;
  };
  struct Order {
    std::string address;
    link::Down message;
  };

  std::vector<Reply> replies;
  std::vector<Order> orders;
  std::vector<Mail> mail;
  std::vector<std::string> withdrawn;  // overflow workers whose token is spent or revoked
  std::vector<Summons> summonses;
  std::vector<std::string> log;
};

}  // namespace allot
