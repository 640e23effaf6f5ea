#include "master/core/nodes/node_registry.h"

#include <algorithm>
#include <cstring>

#include "common/link/keys.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr Duration longest_heartbeat_interval = std::chrono::seconds{10};
// After this a node gets no new work. It counts as lost only after the site's node_timeout.
constexpr Duration longest_silence_in_session = std::chrono::seconds{35};

// Not when only the reason changes, which a health check may word anew each time.
void alert_of_health(Outbox& outbox, const Node& node, const link::Health& health) {
  if (health.fault.empty() != node.health.fault.empty()) {
    outbox.alerts.push_back(health.fault.empty()
                                ? Alert{"node_resumed", node.name(), "is healthy again"}
                                : Alert{"node_drained", node.name(), "has drained itself: " + health.fault});
  }
  if (!health.gpu_fault.reason.empty() && node.health.gpu_fault.reason.empty()) {
    outbox.alerts.push_back({"gpu_failed", node.name(), "has a GPU fault: " + health.gpu_fault.reason});
  }
}

}  // namespace

NodeRegistry::NodeRegistry(Records& records, Scheduler& scheduler, Host& host, Outbox& outbox, Time now)
    : records_(records), scheduler_(scheduler), host_(host), outbox_(outbox), next_check_(now) {
  for (const StoredNode& stored : records.all<StoredNode>()) {
    Node& node = nodes_[stored.name] = Node{.stored = stored, .drained = stored.drained, .heard = now};
    by_key_[stored.key] = &node;
  }
  for (const StoredToken& token : records.all<StoredToken>()) {
    tokens_[token.key] = token;
  }
}

void NodeRegistry::offer_all(Time now) {
  for (auto& [name, node] : nodes_) {
    offer(node, now);
  }
  for (NodeLender* lender : lenders_) {
    lender->offer_absent_nodes(now);
  }
}

bool NodeRegistry::admits(const std::string& key, Time now) const {
  const auto token = tokens_.find(key);
  return by_key_.contains(key) || (token != tokens_.end() && now < token->second.expires);
}

void NodeRegistry::add_token(const StoredToken& token, Time now) {
  std::erase_if(tokens_, [&](const auto& entry) {
    const bool expired = entry.second.expires <= now;
    if (expired) {
      records_.erase(entry.second);
    }
    return expired;
  });
  tokens_[token.key] = token;
  records_.save(token);
}

void NodeRegistry::revoke_token(const std::string& key) {
  if (const auto token = tokens_.extract(key)) {
    records_.erase(token.mapped());
  }
}

Node* NodeRegistry::receive(const std::string& address, const std::string& key, const link::Up& message, Time now) {
  if (const auto* request = std::get_if<link::Join>(&message.body)) {
    if (const auto joined = join(key, *request, now)) {
      outbox_.orders.push_back({address, {.body = link::Joined{}}});
    } else {
      refuse(address, joined.error());
    }
    return nullptr;
  }
  const auto known = by_key_.find(key);
  if (known == by_key_.end()) {
    refuse(address, {.cause = "the master does not know this node's key",
                     .remedy = "run `allot token` on the master's host, and `allot join TOKEN` on the node",
                     .fault = Fault::finished});
    return nullptr;
  }
  Node& node = *known->second;
  if (const auto* hello = std::get_if<link::Hello>(&message.body)) {
    greet(node, address, *hello, now);
    return nullptr;
  }
  if (node.session && node.session->channel.session() == message.session) {
    const auto arrival = node.session->channel.accept(message);
    if (arrival == link::Arrival::stale) {
      return nullptr;
    }
    if (arrival == link::Arrival::in_order &&
        node.connected() != std::holds_alternative<link::Inventory>(message.body)) {
      node.heard = now;
      return &node;
    }
    end_session(node, "a message was lost", now);
  }
  outbox_.orders.push_back({address, {.session = message.session, .body = link::Reset{}}});
  return nullptr;
}

void NodeRegistry::refuse(const std::string& address, Error why) {
  outbox_.log.push_back("refused a worker: " + why.cause);
  outbox_.orders.push_back({address, {.body = link::Refused{std::move(why)}}});
}

Result<> NodeRegistry::join(const std::string& token_key, const link::Join& join, Time now) {
  const auto token = tokens_.find(token_key);
  if (token == tokens_.end() || token->second.expires <= now) {
    return fail(Error{.cause = "the token has expired, or was revoked", .remedy = "get a new one with `allot token`"});
  }
  TRY(check_node_name(join.node));
  const Grant& grant = token->second.grant;
  if (grant.standby) {
    return fail(Error{.cause = "the token is for a standby", .remedy = "use it with `allot join --standby`"});
  }
  if (grant.overflow && grant.overflow->node != join.node) {
    return fail("the token is for {} alone", grant.overflow->node);
  }
  const Node* holder = find(join.node);
  if (holder != nullptr && holder->stored.key == join.key) {
    return {};
  }
  // A backup holds no worker's own key, so those on the master's host may need new ones.
  const bool inherits =
      holder != nullptr && holder->stored.restored && !holder->session && holder->stored.grant.local && grant.local;
  if (holder != nullptr && !inherits) {
    return fail(Error{.cause = fmt::format("a node named {} has joined already", join.node),
                      .remedy = fmt::format("choose another --name, or first run `allot nodes remove {}`", join.node)});
  }
  if (join.key.size() != key_bytes || admits(join.key, now)) {
    return fail("the key of {} is not a new one", join.node);
  }
  Node& node = nodes_[join.node];
  by_key_.erase(node.stored.key);
  node.stored.name = join.node;
  node.stored.key = join.key;
  node.stored.grant = grant;
  node.stored.worker_uid = join.uid;
  node.stored.grant.only_user = node.only_user();  // so that it cannot claim to be root later
  node.heard = now;
  by_key_[join.key] = &node;
  records_.save(node.stored);
  note(EventKind::node_joined, join.node, "joined", now);
  return {};
}

void NodeRegistry::greet(Node& node, const std::string& address, const link::Hello& hello, Time now) {
  end_session(node, "it opened a new session", now);
  connection_lost(address, now);
  std::uint64_t session = 0;
  std::memcpy(&session, host_.random_bytes(sizeof session).data(), sizeof session);
  node.session =
      Session{.address = address, .channel = link::Channel{session | 1U}, .settings = settings_for(node.name())};
  node.stored.worker_uid = hello.uid;
  node.heard = now;
  by_address_[address] = &node;
  next_check_ = sooner(next_check_, now + heartbeat_interval());
  send_in_session(*node.session, link::Welcome{.nonce = hello.nonce, .settings = node.session->settings});
}

void NodeRegistry::connection_lost(const std::string& address, Time now) {
  if (const auto found = by_address_.find(address); found != by_address_.end()) {
    end_session(*found->second, "its connection broke", now);
  }
}

void NodeRegistry::end_session(Node& node, std::string_view why, Time now) {
  if (!node.session) {
    return;
  }
  if (node.connected()) {
    departed_.push_back(node.name());
  }
  if (node.connected() && !node.is_stopped()) {
    note(EventKind::node_down, node.name(), fmt::format("is down: {}", why), now);
  }
  by_address_.erase(node.session->address);
  node.session.reset();
  offer(node, now);
}

void NodeRegistry::take_inventory(Node& node, const link::Inventory& inventory, Time now) {
  node.stored.hardware = inventory.hardware;
  // A node whose host has become the standby joined as any other.
  node.stored.grant.local = node.stored.grant.local || host_.is_local(node.session->address);
  node.stored.confinement = inventory.confinement;
  node.stored.boot_id = inventory.boot_id;
  node.stored.restored = false;
  node.stored.leaves_at.reset();
  if (inventory.time_left) {
    node.stored.leaves_at =
        now + std::clamp<Duration>(*inventory.time_left, {}, std::chrono::days{limits::duration_days});
  }
  if (node.lost) {
    outbox_.alerts.push_back({.event = "node_up", .node = node.name(), .text = "is back"});
  }
  alert_of_health(outbox_, node, inventory.health);
  node.health = inventory.health;
  node.older_runs = inventory.older;
  node.replaced_runs.clear();
  node.lost = false;
  node.session->reconciled = now;
  node.session->master_host = inventory.master_host;
  records_.save(node.stored);
  note(EventKind::node_up, node.name(), "is up", now);
  offer(node, now);
}

void NodeRegistry::set_health(Node& node, link::Health health, Time now) {
  if (!node.is_stopped()) {
    alert_of_health(outbox_, node, health);
  }
  node.health = std::move(health);
  offer(node, now);
}

void NodeRegistry::add_replaced_run(Node& node, RunId run) {
  node.replaced_runs.insert(run);
  outbox_.log.push_back(
      fmt::format("node {} is told to end job {}, which should not be running there", node.name(), run.task));
}

void NodeRegistry::offer(Node& node, Time now) {
  // One that is stopped says that it is shutting down.
  std::string drained = node.stored.drained.empty() && !node.is_stopped() ? node.health.fault : node.stored.drained;
  if (drained.empty() && node.connected() && !node.replaced_runs.empty()) {
    drained = "ending attempts that were replaced while it was away";
  }
  if (std::exchange(node.drained, drained) != drained) {
    note(drained.empty() ? EventKind::node_resumed : EventKind::node_drained, node.name(),
         drained.empty() ? "is no longer drained" : "is drained: " + drained, now);
  }
  if (!node.stored.hardware) {
    return;
  }
  NodeOffer offered{.name = node.name(),
                    .hardware = *node.stored.hardware,
                    .connected = node.connected() && !node.is_stopped(),
                    .drained = std::move(drained),
                    .busy_cards = node.health.busy_cards,
                    .gpu_fault = node.health.gpu_fault,
                    .only_user = node.only_user()};
  if (const NodeProvider* provider = provider_of(node.name())) {
    provider->complete_offer(node, offered);
  }
  scheduler_.update_node(offered, now);
}

void NodeRegistry::set_drained(Node& node, std::string reason, Time now) {
  if (reason.empty()) {
    send(node.name(), link::Recheck{});
  }
  node.stored.drained = std::move(reason);
  records_.save(node.stored);
  offer(node, now);
}

void NodeRegistry::remove(const std::string& name, Time now) {
  Node& node = nodes_.at(name);
  end_session(node, "it is being removed", now);
  note(EventKind::node_removed, name, "was removed, and its key revoked", now);
  records_.erase(node.stored);
  scheduler_.remove_node(name, now);
  by_key_.erase(node.stored.key);
  nodes_.erase(name);
  for (NodeLender* lender : lenders_) {
    lender->offer_absent_nodes(now);  // the name may be one that it has a use for
  }
}

void NodeRegistry::site_changed(const Site& before, Time now) {
  for (NodeProvider* provider : providers_) {
    provider->on_site_changed(before, now);
  }
  for (auto& [name, node] : nodes_) {
    node.heard = now;  // its heartbeats may have been too far apart for a shorter timeout
    renew_settings(node);
  }
  next_check_ = now;
}

void NodeRegistry::tell_of_masters(bool has_new_term) {
  for (auto& [name, node] : nodes_) {
    renew_settings(node);
    if (has_new_term) {
      send(name, link::Heartbeat{});
    }
  }
}

void NodeRegistry::distrust_other_host() {
  for (auto& [name, node] : nodes_) {
    if (node.stored.grant.local && !node.is_on_masters_host()) {
      node.stored.grant.local = false;
      records_.save(node.stored);
    }
  }
}

void NodeRegistry::renew_settings(Node& node) {
  if (auto settings = settings_for(node.name()); node.session && settings != node.session->settings) {
    node.session->settings = settings;
    send_in_session(*node.session, std::move(settings));
  }
}

std::vector<std::string> NodeRegistry::check_silence(Time now) {
  if (!next_check_ || (now < *next_check_ && *next_check_ <= now + heartbeat_interval())) {
    return {};
  }
  // If we were paused, or the clock was set, the silence is ours and not theirs.
  const bool we_were_away = now < *next_check_ || now > *next_check_ + heartbeat_interval();
  const Duration timeout = scheduler_.site().node_timeout;
  std::vector<std::string> lost;
  next_check_.reset();
  for (auto& [name, node] : nodes_) {
    if (we_were_away) {
      node.heard = now;
    }
    const Duration silence = now - node.heard;
    if (silence >= std::min(timeout, longest_silence_in_session)) {
      end_session(node, "it has fallen silent", now);
    }
    if (silence >= timeout && !node.is_stopped() && !std::exchange(node.lost, true)) {
      note(EventKind::node_lost, name, fmt::format("is lost after {}", format_duration(timeout)), now);
      lost.push_back(name);
    }
    if (node.session || (!node.lost && !node.is_stopped())) {
      next_check_ = now + heartbeat_interval();
    }
  }
  return lost;
}

Node* NodeRegistry::find(const std::string& name) {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? nullptr : &found->second;
}

const Node* NodeRegistry::find(const std::string& name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? nullptr : &found->second;
}

bool NodeRegistry::is_connected(const std::string& name) const {
  const Node* node = find(name);
  return node != nullptr && node->connected();
}

std::vector<const Node*> NodeRegistry::local_nodes() const {
  std::vector<const Node*> local;
  for (const auto& [name, node] : nodes_) {
    if (node.is_on_masters_host()) {
      local.push_back(&node);
    }
  }
  return local;
}

std::vector<std::string> NodeRegistry::connected_names() const {
  std::vector<std::string> names;
  for (const auto& [name, node] : nodes_) {
    if (node.connected()) {
      names.push_back(name);
    }
  }
  std::ranges::sort(names, host_order);
  return names;
}

bool NodeRegistry::is_trusted(const Node& node) const {
  const SiteNode* entry = scheduler_.site().node(node.name());
  return node.stored.grant.local || (entry != nullptr && entry->trusted);
}

Result<> NodeRegistry::check_capabilities(const Run& run, Capabilities needed) const {
  for (const Allotment& allotment : run.placement) {
    const Node* node = find(allotment.node);
    if (node != nullptr && !node->capabilities_for(run.id).covers(needed)) {
      return fail(Error{.cause = fmt::format("the allot that runs the job on {} does not support {}", allotment.node,
                                             node->capabilities_for(run.id).missing(needed).names()),
                        .remedy = "jobs that start after the node is upgraded will"});
    }
  }
  return {};
}

NodeProvider* NodeRegistry::provider_of(const std::string& name) const {
  const auto found = std::ranges::find_if(providers_, [&](const NodeProvider* one) { return one->provides(name); });
  return found == providers_.end() ? nullptr : *found;
}

NodeLender* NodeRegistry::lender_of(const std::string& name) const {
  const auto found = std::ranges::find_if(lenders_, [&](const NodeLender* one) { return one->provides(name); });
  return found == lenders_.end() ? nullptr : *found;
}

void NodeRegistry::note(EventKind kind, const std::string& node, std::string_view what, Time now) {
  records_.log({.time = now, .kind = kind, .node = node, .detail = std::string{what}});
  outbox_.log.push_back(fmt::format("node {} {}", node, what));
}

link::Settings NodeRegistry::settings_for(const std::string& name) const {
  const Site& site = scheduler_.site();
  const SiteNode* entry = site.node(name);
  std::optional<Hardware> declared = entry != nullptr ? entry->hardware : std::nullopt;
  if (const NodeLender* lender = lender_of(name)) {
    declared = lender->declared_hardware(nodes_.at(name));
  }
  const std::optional<StandbyView> standby = host_.standby();
  const bool is_watched = entry != nullptr && entry->lend_when_idle;
  return {.cluster = site.name,
          .declared = std::move(declared),
          .reserved_memory = entry != nullptr ? entry->reserved_memory : std::nullopt,
          .heartbeat_interval = heartbeat_interval(),
          .kill_grace = site.kill_grace,
          .hooks = site.hooks,
          .scratch_directory = site.scratch_directory,
          .node_login = site.node_login,
          .admins = site.admins,
          .gpus = entry != nullptr ? entry->gpus : GpuChoice{},
          .watched_owners = is_watched ? entry->owners.value_or(People{}) : People{},
          .lend_when_idle = is_watched ? entry->lend_when_idle.value_or(Duration{}) : Duration{},
          .masters = standby ? std::vector{standby->master_endpoint, standby->endpoint} : std::vector<std::string>{}};
}

Duration NodeRegistry::heartbeat_interval() const {
  return std::min(longest_heartbeat_interval, scheduler_.site().node_timeout / 5);
}

}  // namespace allot
