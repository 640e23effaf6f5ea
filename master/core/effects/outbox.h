#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/local/connection_id.h"
#include "common/protocol/api.h"
#include "common/protocol/link.h"

namespace allot {

struct Mail {
  Uid sender = root_uid;  // on whose account it waits
  std::string from;       // empty: sendmail decides
  std::string to;
  std::string subject;
  std::string body;
  bool unasked = false;
};

struct Post {
  std::optional<User> owner;  // of the jobs that it tells of; none: it is for admins
  std::string json;
};

// What admins should hear. Those of a turn that differ only in their node become one post.
struct Alert {
  std::string event;
  std::string node;  // may be empty
  std::string text;  // to follow the node: "is unreachable"
};

// Give the message to this sendmail or else this webhook, and its outcome to Master::on_delivered().
struct Delivery {
  std::uint64_t id = 0;
  std::string sendmail;
  std::string message;
  std::string webhook;
};

// Run the entry's submit command for this worker, and give its outcome to Master::on_submitted().
struct ProvisionRequest {
  SiteOverflow entry;
  std::string node;
  std::string token;
};

// Run this command of the site for the node, and give its outcome to Master::on_command_done().
struct NodeCommand {
  enum class Purpose { fence, sleep, wake };

  Purpose purpose = Purpose::fence;
  std::string node;
  Time occasion;  // tells one loss or sleep of the node from the next
  std::string command;
  Duration timeout{};
};

// The answer to each of these goes to Master::on_port_order_done(): the address as bound, or why it failed.
struct OpenWorkerPort {
  std::string address;  // ADDRESS:PORT; the port moves, unless it is there already
};
struct CloseWorkerPort {};
struct StartGateway {
  api::Dashboard settings;  // on failure, a gateway that was running goes on as it was
};
struct StopGateway {};
// Tell the relay of a stream, starting it if need be. The answer is its TCP port, if the workers have one.
struct AdmitStream {
  std::string ticket;
  Uid owner{};
};
struct DismissStandby {};
using PortOrder = std::variant<DismissStandby, OpenWorkerPort, CloseWorkerPort, StartGateway, StopGateway, AdmitStream>;

// Call `answer` in a copy of this process, and give what it returns to Master::on_long_read_done(). The copy has all of
// the master's memory as it is now, and none of its descriptors.
struct LongRead {
  std::uint64_t id = 0;
  std::function<std::string()> answer;
};

// Every effect of the core, in order. None of it may leave before the staged writes are on disk.
struct Outbox {
  struct Reply {
    ConnectionId connection{};
    api::Response response;
  };
  struct EncodedReply {
    ConnectionId connection{};
    std::string frame;
  };
  struct Order {
    std::string address;
    link::Down message;
  };

  std::vector<Reply> replies;
  std::vector<EncodedReply> encoded_replies;
  std::vector<LongRead> long_reads;
  std::vector<std::uint64_t> abandoned_reads;  // to be stopped, and reported all the same
  std::vector<Order> orders;
  std::vector<link::Serve> services;  // for the master's own host
  std::vector<Mail> mail;             // written in this turn; at its end Deliveries stores it
  std::vector<Post> posts;            // likewise
  std::vector<Alert> alerts;          // likewise
  std::vector<Delivery> deliveries;
  std::vector<std::string> withdrawn;  // overflow workers whose token is spent or revoked
  std::vector<ProvisionRequest> provision_requests;
  std::vector<NodeCommand> node_commands;
  std::optional<PortOrder> port_order;
  std::vector<std::string> log;
  std::vector<std::string> warnings;  // for the log too
};

}  // namespace allot
