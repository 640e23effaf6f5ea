#include "master/handlers/master.h"

#include "common/link/keys.h"
#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "master/handlers/call.h"
#include "master/handlers/gateway_rights.h"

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

template <class Body>
constexpr bool is_read = requires(const Call& call, Body body) { answer(call, body); };

bool only_reads(const api::Request& request) {
  return std::visit([]<class Body>(const Body& /*body*/) { return is_read<Body>; }, request.body);
}

template <class Reply>
api::Response response_of(Result<Reply> reply) {
  return reply ? api::Response{*std::move(reply)} : api::Response{std::move(reply).error()};
}

// These three take what a handler has returned, and return what is left to do in steps.
template <class Reply>
RequestThrottle::Step deliver(MasterState& state, const Caller& caller, Reply reply, Time /*now*/) {
  state.clients.send(caller.id, {std::move(reply)});
  return {};
}

template <class Reply>
RequestThrottle::Step deliver(MasterState& state, const Caller& caller, NowOrAside<Reply> reply, Time now) {
  auto* aside = std::get_if<Aside<Reply>>(&reply);
  if (aside == nullptr) {
    return deliver(state, caller, std::get<Reply>(std::move(reply)), now);
  }
  auto work = [&state, caller, work = std::move(aside->work)](Time then) {
    return response_of(work({state, caller, then}));
  };
  if (!state.host.takes_long_reads()) {
    state.clients.send(caller.id, work(now));
  } else if (const auto added = state.long_reads.add(caller, aside->bytes, std::move(work)); !added) {
    state.clients.send(caller.id, {added.error()});
  }
  return {};
}

template <class Reply>
RequestThrottle::Step deliver(MasterState& state, const Caller& /*caller*/, InSteps<Reply> steps, Time /*now*/) {
  return [&state, step = std::move(steps)](const Caller& caller, Time now) {
    auto reply = step({state, caller, now});
    if (!reply) {
      return false;
    }
    state.clients.send(caller.id, response_of(*std::move(reply)));
    return true;
  };
}

RequestThrottle::Step dispatch(MasterState& state, const Caller& caller, Result<api::Request> request, Time now) {
  const auto answer_body = [&](auto& body) -> RequestThrottle::Step {
    auto reply = answer({state, caller, now}, std::move(body));
    if (!reply) {
      return deliver(state, caller, std::move(reply).error(), now);
    }
    if constexpr (std::is_same_v<decltype(reply), Result<>>) {
      return {};
    } else {
      return deliver(state, caller, *std::move(reply), now);
    }
  };
  return request ? std::visit(answer_body, request->body) : deliver(state, caller, request.error(), now);
}

// Takes at least one step, and then as many as the user's allowance covers. Returns whether the last was among them.
bool take_steps(MasterState& state, const Caller& caller, const RequestThrottle::Step& step, Time now) {
  bool done = false;
  do {
    const Duration before = state.host.stopwatch();
    done = step(caller, now);
    state.apply_changes(now);
    state.throttle.charge(caller.user.uid, state.host.stopwatch() - before);
  } while (!done && state.throttle.has_allowance(caller.user.uid));
  return done;
}

enum class Timing { before_matching, after_matching };

// Answers a request and charges its user for the time. False for a read that must wait until after matching.
bool try_answer(MasterState& state, const Caller& caller, std::string_view frame, Timing timing, Time now) {
  const Duration before = state.host.stopwatch();
  auto request = open_envelope<api::Request>(frame, api::version, "command");
  const bool reads = request && only_reads(*request);
  if (reads && timing == Timing::before_matching) {
    return false;
  }
  RequestThrottle::Step rest = dispatch(state, caller, std::move(request), now);
  state.throttle.charge(caller.user.uid, state.host.stopwatch() - before);
  if (rest && !take_steps(state, caller, rest, now)) {
    state.throttle.put_back({caller, std::string{frame}, std::move(rest)});
  }
  const Duration answered = state.host.stopwatch();
  if (timing == Timing::before_matching) {
    state.apply_changes(now);
  } else if (!reads) {
    state.schedule(now);  // for the reads that follow it
  }
  state.throttle.charge(caller.user.uid, state.host.stopwatch() - answered);
  return true;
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

Master::Master(Tables& tables, Host& host, Time now) : state_(std::make_unique<MasterState>(tables, host, now)) {}
Master::~Master() = default;

StoredAccess Master::access() {
  auto access = state_->records.setting<StoredAccess>();
  if (access.secret_key.empty()) {
    access.secret_key = state_->host.random_bytes(key_bytes);
    state_->records.save(access);
  }
  return access;
}

std::optional<api::Dashboard> Master::dashboard() const {
  const auto stored = state_->records.setting<StoredDashboard>();
  return stored.token.empty() ? std::nullopt
                              : std::optional{api::Dashboard{stored.address, stored.host, stored.token,
                                                             stored.certificate, stored.key, stored.notebook_port}};
}

Result<> Master::apply_site(const std::string& text, Time now, const std::string& admin) {
  const Caller self{.user = {.uid = state_->host.facts().master_uid, .name = admin}, .trusted = true, .admin = true};
  TRY(answer({*state_, self, now}, api::ApplySite{.text = text}));
  end_event(now);
  return {};
}

bool Master::admits(const std::string& key, Time now) const { return state_->nodes.admits(key, now); }

const SiteFailover& Master::failover() const { return state_->scheduler.site().failover; }

Result<> Master::check_standby_token(const std::string& key, Time now) const {
  return state_->tokens.check_for_standby(key, now);
}

void Master::spend_standby_token(const std::string& key, const std::string& worker_key, Time now) {
  state_->tokens.spend_for_standby(key, worker_key, now);
  // Or after a takeover they would look only for the master that they knew.
  for (const auto& [name, node] : state_->nodes.all()) {
    if (node.is_stopped()) {
      state_->power.wake(name, now);
    }
  }
  end_event(now);
}

std::optional<Result<Caller>> Master::identify(const Node* relay, const ClientId& client, Uid uid, Gid gid, Time now) {
  const auto refusal = [](Error error) { return Result<Caller>{fail(std::move(error))}; };
  const HostFacts& facts = state_->host.facts();
  if (relay != nullptr && relay->only_user().value_or(uid) != uid) {
    return refusal(
        {.cause = fmt::format("the worker on {} speaks only for its own user", relay->name()), .fault = Fault::denied});
  }
  if (!facts.serves_everyone && uid != facts.master_uid && uid != root_uid) {
    return refusal({.cause = "this cluster belongs to another user", .fault = Fault::denied});
  }
  auto identity = state_->users.identify(uid, now);
  if (!identity) {
    return std::nullopt;
  }
  if (!*identity) {
    return refusal(identity->error());
  }
  Caller caller{.id = client,
                .user = std::move((*identity)->user),
                .trusted = relay == nullptr || state_->nodes.is_trusted(*relay)};
  caller.user.gid = gid;
  const bool is_listed = (*identity)->confirmed && state_->scheduler.site().admins.include(caller.user);
  caller.admin = caller.trusted && (uid == root_uid || uid == facts.master_uid || is_listed);
  return Result<Caller>{std::move(caller)};
}

// A token's user counts for as much as on the host where it was made.
std::optional<Result<Caller>> Master::identify_for_gateway(const ClientId& client, std::string_view frame, Uid& uid,
                                                           Time now) {
  using Known = Result<Caller>;
  const auto request = open_envelope<api::Request>(frame, api::version, "gateway");
  if (const Result<> allowed = request ? check_gateway_may_ask(*request) : fail(request.error()); !allowed) {
    return Known{fail(allowed.error())};
  }
  if (request->token.empty()) {
    return Known{Caller{.id = client, .user = {.uid = api::gateway_uid, .name = "the gateway"}}};
  }
  const Error invalid{.cause = "the token is unknown, expired or revoked",
                      .remedy = "`allot api-token` prints a new one",
                      .fault = Fault::denied};
  const StoredApiToken* token = state_->api_tokens.find(request->token, now);
  if (token == nullptr) {
    return Known{fail(invalid)};
  }
  uid = token->user.uid;
  std::optional<Known> caller = identify(state_->clients.relay(token->via), client, uid, token->user.gid, now);
  if (!caller || !*caller) {
    return caller;
  }
  (*caller)->token = token->hash;
  // The number may have gone to someone else.
  return (*caller)->user.name == token->user.name ? *std::move(caller) : Known{fail(invalid)};
}

void Master::serve(const Node* relay, ConnectionId connection, Uid uid, Gid gid, std::string_view frame, Time now) {
  const ClientId client{.via = relay == nullptr ? "" : relay->name(), .connection = connection};
  const bool by_gateway = relay == nullptr && uid == api::gateway_uid;
  const std::optional<Result<Caller>> caller =
      by_gateway ? identify_for_gateway(client, frame, uid, now) : identify(relay, client, uid, gid, now);
  Result<> taken;
  if (!caller) {
    taken = state_->users.hold({client, uid, gid, std::string{frame}, by_gateway});
  } else if (!*caller) {
    taken = fail(caller->error());
  } else if (!state_->throttle.admits(**caller) ||
             !try_answer(*state_, **caller, frame, Timing::before_matching, now)) {
    taken = state_->throttle.enqueue({**caller, std::string{frame}});
  }
  if (!taken) {
    state_->clients.send(client, {taken.error()});
  }
}

void Master::on_client_frame(ConnectionId connection, Uid uid, Gid gid, std::string_view frame, Time now) {
  serve(nullptr, connection, uid, gid, frame, now);
  end_event(now);
}

void Master::on_client_closed(ConnectionId connection, Time now) {
  state_->clients.closed({.connection = connection}, now);
  end_event(now);
}

void Master::on_worker_frame(const std::string& address, const std::string& key, std::string_view frame, Time now) {
  if (auto message = open_envelope<link::Up>(frame, link::version, "worker"); !message) {
    state_->nodes.refuse(address, message.error());
  } else if (Node* node = state_->nodes.receive(address, key, *message, now)) {
    take(*node, *std::move(message), now);
  }
  end_event(now);
}

void Master::take(Node& node, link::Up message, Time now) {
  MasterState& state = *state_;
  std::visit(Overloaded{
                 [&](const link::Inventory& inventory) { take_inventory(node, inventory, now); },
                 [&](const link::RunEnded& report) { state.runs.on_ended(node, report, now); },
                 [&](link::Health& health) { state.nodes.set_health(node, std::move(health), now); },
                 [&](const link::Heartbeat& heartbeat) {
                   state.runs.on_samples(node.name(), heartbeat.samples, now);
                   state.steps.on_samples(node.name(), heartbeat.samples);
                   state.use_charts.on_samples(node.name(), heartbeat.samples, now);
                   state.idle_cards.on_report(node.name(), heartbeat.idle_cards);
                   state.run_watch.on_heartbeat(node.name(), now);
                   state.reclaims.on_sign(node.name(), heartbeat.owner_sign, now);
                   state.nodes.send(node.name(), link::Heartbeat{});
                 },
                 [&](const link::Relayed& relayed) {
                   if (relayed.uid) {
                     serve(&node, ConnectionId{relayed.connection}, *relayed.uid, relayed.gid, relayed.frame, now);
                   }
                 },
                 [&](const link::RelayClosed& closed) {
                   state.clients.closed({node.name(), ConnectionId{closed.connection}}, now);
                 },
                 [&](link::StepBytes& bytes) { state.steps.from_node(node.name(), std::move(bytes)); },
                 [&](diagnostics::Probed& probed) { state.diagnostics.on_probed(node.name(), std::move(probed), now); },
                 [&](link::Leaving /*leaving*/) {
                   if (NodeLender* lender = state.nodes.lender_of(node.name())) {
                     lender->release(std::string{node.name()}, "its outer job ended", now);
                   }
                 },
                 [&](const link::UseFound& found) { state.power.on_use_found(node.name(), found.use, now); },
                 [](const link::Join& /*the registry's*/) {},
                 [](const link::Hello& /*the registry's*/) {},
             },
             message.body);
}

void Master::take_inventory(Node& node, const link::Inventory& inventory, Time now) {
  if (const auto credible = check_hardware(inventory.hardware); !credible) {
    state_->nodes.refuse(node.session->address, credible.error().within(node.name()));
    return;
  }
  state_->runs.reconcile(node, inventory, now);
  state_->pair.on_node_up(node);
  state_->steps.node_back(node.name());
  state_->idle_cards.on_report(node.name(), inventory.idle_cards);
  state_->reclaims.on_sign(node.name(), inventory.owner_sign, now);
  if (NodeProvider* provider = state_->nodes.provider_of(node.name())) {
    provider->on_node_up(node, now);
  }
}

void Master::on_worker_gone(const std::string& address, Time now) {
  state_->nodes.connection_lost(address, now);
  end_event(now);
}

void Master::on_port_order_done(const Result<std::string>& bound, Time now) {
  state_->ports.on_done(bound, now);
  end_event(now);
}

void Master::on_long_read_done(std::uint64_t id, Result<std::string> frame, Time now) {
  state_->long_reads.on_done(id, std::move(frame));
  end_event(now);
}

void Master::on_submitted(const ProvisionRequest& request, const Result<std::string>& outcome, Time now) {
  state_->overflow.on_submitted(request, outcome, now);
  end_event(now);
}

void Master::on_delivered(std::uint64_t id, const Result<std::string>& outcome, Time now) {
  state_->deliveries.on_delivered(id, outcome, now);
  end_event(now);
}

void Master::on_command_done(const NodeCommand& order, const Result<std::string>& outcome, Time now) {
  if (order.purpose == NodeCommand::Purpose::fence) {
    state_->lost_nodes.on_fenced(order, outcome, now);
  } else {
    state_->power.on_command_done(order, outcome, now);
  }
  end_event(now);
}

void Master::end_event(Time now) {
  state_->apply_changes(now);
  turn_is_due_ = true;
}

Outbox Master::conclude(Time now) {
  MasterState& state = *state_;
  for (const auto& [client, uid, gid, frame, by_gateway] : state.users.take_ready(now)) {
    if (const Node* relay = state.clients.relay(client.via); relay != nullptr || client.via.empty()) {
      serve(relay, client.connection, by_gateway ? api::gateway_uid : uid, gid, frame, now);
    }
  }
  state.submissions.take_piece([&](PendingSubmissions::Piece& piece) {
    const Caller owner{.user = piece.model.job.owner};
    enqueue_piece({state, owner, now}, piece);
  });
  state.advance(now);
  while (auto request = state.throttle.take_next()) {
    if (!request->rest) {
      try_answer(state, request->caller, request->frame, Timing::after_matching, now);
      continue;
    }
    if (!take_steps(state, request->caller, request->rest, now)) {
      state.throttle.put_back(*std::move(request));
    }
    state.schedule(now);
  }
  state.throttle.end_turn();
  state.end_turn(now);
  turn_is_due_ = false;
  return std::exchange(state.outbox, {});
}

void Master::count_turn(Duration deciding, Duration committing) { state_->monitor.count_turn(deciding, committing); }

std::optional<Time> Master::wake_at() const { return turn_is_due_ ? Time{} : state_->wake_at(); }

}  // namespace allot
