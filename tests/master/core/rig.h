#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "common/link/keys.h"
#include "common/protocol/channel.h"
#include "common/protocol/codec.h"
#include "master/handlers/master.h"
#include "master/store/store.h"
#include "tests/support/fake_host.h"
#include "tests/support/temporary_directory.h"

namespace allot {

inline constexpr Uid amy{1001};
inline constexpr Uid bob{1002};

// The master's core on a real store, in virtual time. The test plays its clients and its workers.
class Rig {
 public:
  // A worker of four cpus.
  struct Worker {
    std::string name;
    std::string key;
    Uid uid = root_uid;
    std::optional<link::Channel> channel;
    std::vector<link::Down> inbox;

    // Removes the orders of one kind from the inbox.
    template <class Order>
    std::vector<Order> take() {
      std::vector<Order> orders;
      std::erase_if(inbox, [&](const link::Down& message) {
        if (const auto* order = std::get_if<Order>(&message.body)) {
          orders.push_back(*order);
        }
        return std::holds_alternative<Order>(message.body);
      });
      return orders;
    }
  };

  Rig() { restart(); }

  // `meanwhile` may change the store while no master runs.
  void restart(const std::function<void(Tables&)>& meanwhile = {});
  // Only the workers named send heartbeats meanwhile.
  void pass(Duration span, const std::vector<Worker*>& alive = {});

  api::Response request(Uid uid, const api::Request& request, ConnectionId connection = {});
  // The same in two steps, so that a turn can have several.
  void arrive(Uid uid, const api::Request& request, ConnectionId connection);
  void finish_turn();
  api::Response request_via(Worker& relay, Uid uid, const api::Request& request);
  template <class Body>
  Result<typename Body::Reply> ask(Uid uid, Body body, ConnectionId connection = {}) {
    auto response = request(uid, {.body = std::move(body)}, connection);
    if (auto* error = std::get_if<Error>(&response.body)) {
      return fail(*error);
    }
    return std::get<typename Body::Reply>(std::move(response.body));
  }
  void hang_up(ConnectionId connection);
  JobId submit(const JobRequest& job, ConnectionId connection = {});
  TaskView task(JobId id);

  // Ends the oldest submit command that is running.
  ProvisionRequest answer_provision_request(const Result<std::string>& outcome);
  // The same for sendmail.
  Delivery answer_delivery(const Result<std::string>& outcome);
  // Likewise for the fence command.
  void answer_fence(const Result<std::string>& outcome);
  // Likewise for a command to sleep or to wake.
  NodeCommand answer_power_command(const Result<std::string>& outcome);

  // Answers the oldest long read that is under way.
  void answer_long_read();

  std::string token_key();
  // Joins, but does not connect.
  Worker& join(const std::string& name, Uid uid = root_uid);
  Worker& add_node(const std::string& name);
  void connect(Worker& worker, link::Inventory inventory = {});
  void disconnect(Worker& worker);
  void send_raw(const Worker& worker, const link::Up& message);
  template <class Body>
  void send(Worker& worker, Body body) {
    send_raw(worker, worker.channel->wrap<link::Up>(std::move(body)));
  }
  [[nodiscard]] link::RunEnded exit_of(JobId task, int code, Attempt attempt = first_attempt) const;

  [[nodiscard]] const Tables& tables() const { return *store_; }

  FakeHost host;
  Time now{std::chrono::days{20'000}};
  std::map<std::string, Worker> workers;
  std::map<ConnectionId, api::Response> last_response;
  std::vector<ProvisionRequest> provision_requests;
  std::vector<Delivery> deliveries;  // under way
  std::vector<NodeCommand> fences;
  std::vector<NodeCommand> power_commands;  // under way
  std::vector<LongRead> long_reads;
  std::vector<std::uint64_t> abandoned_reads;

 private:
  TemporaryDirectory directory_;
  std::unique_ptr<Store> store_;
  std::optional<Master> master_;
};

// `true`, on so many cpus of each of so many nodes.
JobRequest plain_job(std::int64_t cpus = 4, std::uint32_t nodes = 1);

}  // namespace allot
