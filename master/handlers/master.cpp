#include "master/handlers/master.h"

#include "common/link/keys.h"
#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "master/handlers/call.h"

namespace allot {
namespace {

// A peer of another version is told so, whether or not the rest of its message could be read.
template <class Envelope>
Result<Envelope> open_envelope(std::string_view frame, std::uint32_t ours, std::string_view peer) {
  auto envelope = decode<Envelope>(frame);
  const auto theirs = envelope ? envelope->version : decode<Versioned>(frame).value_or(Versioned{ours}).version;
  if (theirs != ours) {
    return fail(Error{.cause = fmt::format("this {} speaks protocol {}, and the master speaks {}", peer, theirs, ours),
                      .remedy = "install the same version of allot on both"});
  }
  return envelope;
}

Result<> answer_frame(const Call& call, std::string_view frame) {
  api::Request request = TRY(open_envelope<api::Request>(frame, api::version, "command"));
  return std::visit(
      [&]<class Body>(Body& body) -> Result<> {
        auto reply = answer(call, std::move(body));
        if (!reply) {
          return fail(std::move(reply).error());
        }
        if constexpr (!std::is_same_v<decltype(reply), Result<>>) {
          call.cluster.replies.send(call.caller.id, {*std::move(reply)});
        }
        return {};
      },
      request.body);
}

void answer_and_charge(const Call& call, std::string_view frame) {
  Cluster& cluster = call.cluster;
  const Duration before = cluster.host.stopwatch();
  if (const auto served = answer_frame(call, frame); !served) {
    cluster.replies.send(call.caller.id, {served.error()});
  }
  cluster.spread_news(call.now);
  cluster.lobby.charge(call.caller.user.uid, cluster.host.stopwatch() - before);
}

// A node's word about itself goes into the scheduler's arithmetic.
Result<> check_hardware(const Hardware& hardware) {
  constexpr Resources most{
      .cpus = Cpus{1 << 20}, .memory = Megabytes{1LL << 40}, .gpus = one_gpu * 1024, .scratch = Megabytes{1LL << 40}};
  if (!hardware.total().covers({}) || !most.covers(hardware.total())) {
    return fail("the hardware that it reports is not credible");
  }
  return {};
}

}  // namespace

Master::Master(Tables& tables, Host& host, Time now) : cluster_(std::make_unique<Cluster>(tables, host, now)) {}
Master::~Master() = default;

StoredAccess Master::access() {
  auto access = cluster_->records.setting<StoredAccess>();
  if (access.secret_key.empty()) {
    access.secret_key = cluster_->host.random_bytes(key_bytes);
    cluster_->records.save(access);
  }
  return access;
}

std::optional<api::Dashboard> Master::dashboard() const {
  const auto stored = cluster_->records.setting<StoredDashboard>();
  return stored.token.empty() ? std::nullopt : std::optional{api::Dashboard{stored.address, stored.host, stored.token}};
}

Result<> Master::apply_site(const std::string& text, Time now) {
  const Caller self{.user = cluster_->host.user(cluster_->host.facts().master_uid, {}), .trusted = true, .admin = true};
  TRY(answer({*cluster_, self, now}, api::ApplySite{.text = text}));
  return {};
}

bool Master::admits(const std::string& key, Time now) const { return cluster_->fleet.admits(key, now); }

Result<Caller> Master::identify(const Node* relay, ConnectionId connection, Uid uid, Gid gid) const {
  const HostFacts& facts = cluster_->host.facts();
  if (relay != nullptr && relay->only_user().value_or(uid) != uid) {
    return fail(Error{.cause = fmt::format("the worker on {} speaks only for its own user", relay->name()),
                      .fault = Fault::denied});
  }
  if (!facts.serves_everyone && uid != facts.master_uid && uid != root_uid) {
    return fail(Error{.cause = "this cluster belongs to another user", .fault = Fault::denied});
  }
  Caller caller{.id = {.via = relay == nullptr ? "" : relay->name(), .connection = connection},
                .user = cluster_->host.user(uid, gid),
                .trusted = relay == nullptr || cluster_->fleet.is_trusted(*relay)};
  caller.admin = caller.trusted &&
                 (uid == root_uid || uid == facts.master_uid || cluster_->scheduler.site().admins.include(caller.user));
  return caller;
}

void Master::serve(const Node* relay, ConnectionId connection, Uid uid, Gid gid, std::string_view frame, Time now) {
  const auto caller = identify(relay, connection, uid, gid);
  if (caller && cluster_->lobby.admits(uid)) {
    answer_and_charge({*cluster_, *caller, now}, frame);
  } else if (const auto seated = caller ? cluster_->lobby.seat({*caller, std::string{frame}}) : fail(caller.error());
             !seated) {
    cluster_->replies.send({.via = relay == nullptr ? "" : relay->name(), .connection = connection}, {seated.error()});
  }
}

void Master::on_client_frame(ConnectionId connection, Uid uid, Gid gid, std::string_view frame, Time now) {
  serve(nullptr, connection, uid, gid, frame, now);
}

void Master::on_client_closed(ConnectionId connection, Time now) {
  cluster_->client_closed({.connection = connection}, now);
  cluster_->spread_news(now);
}

void Master::on_worker_frame(const std::string& address, const std::string& key, std::string_view frame, Time now) {
  if (auto message = open_envelope<link::Up>(frame, link::version, "worker"); !message) {
    cluster_->fleet.refuse(address, message.error());
  } else if (Node* node = cluster_->fleet.receive(address, key, *message, now)) {
    take(*node, *std::move(message), now);
  }
  cluster_->spread_news(now);
}

void Master::take(Node& node, link::Up message, Time now) {
  Cluster& cluster = *cluster_;
  std::visit(Overloaded{
                 [&](const link::Inventory& inventory) {
                   if (const auto credible = check_hardware(inventory.hardware); !credible) {
                     cluster.fleet.refuse(node.session->address, credible.error().within(node.name()));
                     return;
                   }
                   cluster.runs.reconcile(node, inventory, now);
                   cluster.steps.node_back(node.name());
                   cluster.overflow.on_node_up(node, now);
                 },
                 [&](const link::RunEnded& report) { cluster.runs.on_ended(node, report, now); },
                 [&](link::Health& health) { cluster.fleet.set_health(node, std::move(health), now); },
                 [&](const link::Heartbeat& heartbeat) {
                   cluster.runs.on_samples(node.name(), heartbeat.samples);
                   cluster.fleet.send(node.name(), link::Heartbeat{});
                 },
                 [&](const link::Relayed& relayed) {
                   if (relayed.uid) {
                     serve(&node, ConnectionId{relayed.connection}, *relayed.uid, relayed.gid, relayed.frame, now);
                   }
                 },
                 [&](const link::RelayClosed& closed) {
                   cluster.client_closed({node.name(), ConnectionId{closed.connection}}, now);
                 },
                 [&](link::StepBytes& bytes) { cluster.steps.from_node(node.name(), std::move(bytes)); },
                 [&](checkup::Probed& probed) { cluster.checkups.on_probed(node.name(), std::move(probed), now); },
                 [&](link::Leaving /*news*/) {
                   cluster.overflow.release(std::string{node.name()}, "its outer job ended", now);
                 },
                 [](const link::Join& /*the fleet's*/) {},
                 [](const link::Hello& /*the fleet's*/) {},
             },
             message.body);
}

void Master::on_worker_gone(const std::string& address, Time now) {
  cluster_->fleet.connection_lost(address, now);
  cluster_->spread_news(now);
}

void Master::on_submitted(const Summons& summons, const Result<std::string>& outcome, Time now) {
  cluster_->overflow.on_submitted(summons, outcome, now);
}

Outbox Master::conclude(Time now) {
  while (const auto request = cluster_->lobby.call_next()) {
    answer_and_charge({*cluster_, request->caller, now}, request->frame);
  }
  cluster_->lobby.end_turn();
  enqueue_a_piece(*cluster_, now);
  cluster_->advance(now);
  cluster_->retention.advance(now);
  cluster_->ledger.save_progress();
  cluster_->accounts.save_totals();
  cluster_->monitor.sample_if_due(now);
  return std::exchange(cluster_->outbox, {});
}

void Master::count_turn(Duration deciding, Duration committing) { cluster_->monitor.count_turn(deciding, committing); }

std::optional<Time> Master::wake_at() const { return cluster_->wake_at(); }

}  // namespace allot
