#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "benchmarks/support/measure.h"
#include "benchmarks/support/workload.h"
#include "common/protocol/channel.h"
#include "common/protocol/codec.h"
#include "master/handlers/master.h"
#include "master/store/store.h"
#include "tests/support/fake_host.h"
#include "tests/support/temporary_directory.h"

namespace allot::bench {

// What one request cost the master's thread.
struct Turns {
  std::size_t count = 0;
  Seconds longest{};
  Seconds in_all{};
  std::string refusal;
};

// The master's core on a real store, with no sockets. Its one node runs 1,000 tasks at a time, which take no time.
class Headless {
 public:
  Headless();

  // Opens the store again. The node does not come back.
  void restart();
  // With the turn that commits it.
  template <class Body>
  typename Body::Reply ask(Body body, Uid uid = root_uid) {
    master_->on_client_frame({}, uid, Gid{100}, encode(api::Request{.body = std::move(body)}), first_day);
    finish_turn();
    return std::get<typename Body::Reply>(std::move(response_.body));
  }
  // The same on a connection of its own, whose reply may come later.
  void tell(ConnectionId connection, const api::Request& request);
  // With the turns that the daemon would take over it, its forks and the encoding of what it sends included.
  Turns measure(const std::string& frame, Uid uid);
  // So many copies, in pieces. Yields the first one's id.
  JobId submit(JobRequest request, std::size_t copies = 1);
  // One in a hundred fails.
  void run_tasks(std::size_t count);

 private:
  void send(const link::Up& message, const std::string& key);
  Outbox finish_turn();

  FakeHost host_;
  TemporaryDirectory directory_;
  std::unique_ptr<Store> store_;
  std::optional<Master> master_;
  api::Response response_;
  std::string node_key_ = host_.random_bytes(key_bytes);
  std::optional<link::Channel> channel_;
  std::vector<RunId> running_;
  std::uint64_t submissions_ = 0;
};

}  // namespace allot::bench
