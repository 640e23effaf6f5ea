// The master's core with two nodes and some jobs, under any series of requests and reports.

#include "master/handlers/master.h"

#include "common/protocol/channel.h"
#include "common/protocol/codec.h"
#include "tests/fuzz/daemons/fuzzers.h"
#include "tests/fuzz/daemons/messages.h"
#include "tests/fuzz/daemons/reel.h"
#include "tests/support/fake_host.h"
#include "tests/support/memory_tables.h"

namespace allot::fuzz {
namespace {

constexpr std::string_view master_site =
    "keep_finished = '1d'\nresources = { licence = 2 }\n[[queues]]\nname = 'short'\n"
    "[power]\nidle = '1s'\nsleep = 'off'\nwake = 'on'\n";

class FuzzedMaster {
 public:
  explicit FuzzedMaster(MemoryTables tables) : tables_(std::move(tables)) { restart(); }

  static const MemoryTables& prepared() {
    static const MemoryTables tables = FuzzedMaster{{}}.prepare();
    return tables;
  }

  // Whatever it stored, it must be able to start from.
  void restart() {
    master_.emplace(tables_, host_, now_);
    master_->access();
    finish_turn();
  }

  void connect_nodes() {
    for (const char* node : {"n1", "n2"}) {
      report(node, {.body = link::Hello{}});
      report(node, {.body = link::Inventory{.hardware = node_hardware()}});
    }
  }

  void play(const Reel::Scene& scene, bool is_request) {
    now_ += scene.after;
    if (is_request) {
      const ConnectionId connection{scene.actor / 2U % 2U};
      request(connection, scene.actor % 2 == 0 ? root_uid : owner, scene.frame);
      if (scene.actor == 6) {
        master_->on_client_closed(connection, now_);
      }
    } else if (auto message = decode<link::Up>(scene.frame)) {
      report(scene.actor % 2 == 0 ? "n1" : "n2", *std::move(message));
    } else {
      master_->on_worker_frame("n1", digest("n1"), scene.frame, now_);
    }
    if (scene.actor == 7) {
      finish_turn();
      restart();
      connect_nodes();
    }
  }

 private:
  MemoryTables prepare() {
    master_->apply_site(std::string{master_site}, now_).value();
    const auto issued = request({}, root_uid, encode(api::Request{.body = api::IssueToken{}}));
    token_ = joining_key(std::get<api::IssuedToken>(issued.at(0).response.body).token);
    for (const char* node : {"n1", "n2"}) {
      report(node, {.body = link::Join{.node = node, .key = digest(node)}});
    }
    connect_nodes();
    const auto submitted = request({}, owner, encode(api::Request{.body = api::Submit{.submission = first_jobs()}}));
    invariant(std::holds_alternative<api::Submitted>(submitted.at(0).response.body), "the first jobs are refused");
    return tables_;
  }

  std::vector<Outbox::Reply> request(ConnectionId connection, Uid uid, std::string_view frame) {
    master_->on_client_frame(connection, uid, Gid{100}, frame, now_);
    return finish_turn();
  }

  // It is numbered so that it is heard.
  void report(const std::string& node, link::Up message) {
    if (const auto channel = channels_.find(node); channel != channels_.end()) {
      message = channel->second.wrap<link::Up>(std::move(message.body));
    }
    const bool joins = std::holds_alternative<link::Join>(message.body);
    master_->on_worker_frame(node, joins ? token_ : digest(node), encode(message), now_);
    finish_turn();
  }

  std::vector<Outbox::Reply> finish_turn() {
    Outbox outbox = master_->conclude(now_);
    tables_.commit();
    for (const auto& [address, message] : outbox.orders) {
      if (std::holds_alternative<link::Welcome>(message.body)) {
        channels_.insert_or_assign(address, link::Channel{message.session});
      }
    }
    for (const Outbox::Reply& reply : outbox.replies) {
      invariant(decode<api::Response>(encode(reply.response)).has_value(), "a reply must be readable");
    }
    return host_.carry_out_port_order(outbox, *master_, now_) ? finish_turn() : std::move(outbox.replies);
  }

  static inline std::string token_;
  Time now_ = today;
  FakeHost host_;
  MemoryTables tables_;
  std::optional<Master> master_;
  std::map<std::string, link::Channel> channels_;
};

}  // namespace

Parsers master_parsers() {
  std::vector<std::string> frames;
  std::ranges::transform(sample_requests(), std::back_inserter(frames), encode<api::Request>);
  const std::size_t requests = frames.size();
  std::ranges::transform(sample_reports(), std::back_inserter(frames), encode<link::Up>);
  const auto survives = [frames, requests](std::string_view input) {
    FuzzedMaster master{FuzzedMaster::prepared()};
    master.connect_nodes();
    for (Reel reel{input}; !reel.is_over();) {
      const Reel::Scene scene = reel.next(frames);
      master.play(scene, scene.sample < requests);
    }
    master.restart();
    return true;
  };
  return {{"requests and reports", survives, Reel::samples(frames.size())}};
}

}  // namespace allot::fuzz
