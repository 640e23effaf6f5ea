#include "master/core/providers/overflow.h"

#include <algorithm>

#include "common/text/address.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/core/effects/wording.h"
#include "master/core/providers/overflow_terms.h"

namespace allot {
namespace {

constexpr Duration first_pause = std::chrono::seconds{5};
constexpr Duration longest_pause = std::chrono::minutes{15};
// The master stopped while the command ran, so the outer job may never have been submitted.
constexpr Duration unconfirmed_wait = std::chrono::minutes{10};

// Whether workers that were requested under the one will do under the other.
bool brings_the_same_workers(SiteOverflow before, const SiteOverflow& after) {
  before.max_workers = after.max_workers;
  before.idle_time = after.idle_time;
  before.max_wait = after.max_wait;
  before.features = after.features;
  return before == after;
}

ProvidedNode describe_absent(const std::string& name, const StoredProvisionRequest* request,
                             const OverflowHistory& history) {
  ProvidedNode node{.status = "not sent for"};
  if (request != nullptr) {
    node.presence = Presence::requested;
    node.status = history.failures == 0 ? "being submitted" : "being submitted again, after " + history.fault;
    if (request->answer) {
      node.status = fmt::format("submitted at {}{}", format_time(request->time),
                                request->answer->empty() ? "" : ": " + *request->answer);
    }
    node.wait_reason = fmt::format("waiting for overflow worker {}, {}", name, node.status);
  } else if (history.paused_until) {
    node.presence = Presence::paused;
    node.status = fmt::format("paused until {}, after {}", format_time(*history.paused_until), history.fault);
    node.wait_reason = "waiting for overflow, which is " + node.status;
  }
  return node;
}

}  // namespace

Overflow::Overflow(Records& records, Scheduler& scheduler, NodeRegistry& nodes, JoinTokens& tokens, RunTable& runs,
                   Host& host, Outbox& outbox)
    : records_(records),
      scheduler_(scheduler),
      nodes_(nodes),
      tokens_(tokens),
      runs_(runs),
      host_(host),
      outbox_(outbox),
      stored_(records.setting<StoredOverflow>()) {
  for (const StoredNode& node : records.all<StoredNode>()) {
    if (node.grant.overflow && node.hardware) {
      present_[node.name] = {.entry = node.grant.overflow->entry, .was_used = true};
    }
  }
}

void Overflow::on_site_changed(const Site& before, Time now) {
  for (const SiteOverflow& old : before.overflow) {
    const SiteOverflow* entry = find_overflow(scheduler_.site(), old.name);
    const bool same = entry != nullptr && brings_the_same_workers(old, *entry);
    const std::vector<std::string> kept = same ? worker_names(*entry) : std::vector<std::string>{};
    for (const std::string& name : worker_names(old)) {
      if (std::ranges::count(kept, name) > 0 || present_.contains(name)) {
        continue;
      }
      release(name, "its entry has changed", now);
      if (nodes_.find(name) == nullptr) {
        scheduler_.remove_node(name, now);
      }
    }
    if (!same) {
      std::erase_if(stored_.histories, [&](const OverflowHistory& history) { return history.entry == old.name; });
      records_.save(stored_);
    }
  }
  for (const auto& [name, worker] : present_) {
    nodes_.offer(*nodes_.find(name), now);
  }
  offer_absent_nodes(now);
}

void Overflow::on_submitted(const ProvisionRequest& request, const Result<std::string>& outcome, Time now) {
  submitting_.erase(request.entry.name);
  review_at_once(now);
  const auto stored = std::ranges::find(stored_.provision_requests, request.node, &StoredProvisionRequest::node);
  if (stored == stored_.provision_requests.end()) {
    return;  // it has arrived already, or is no longer wanted
  }
  if (outcome) {
    stored->answer = quotation(*outcome);
    records_.save(stored_);
    outbox_.log.push_back(fmt::format("overflow worker {} was submitted: {}", request.node, *stored->answer));
  } else {
    withdraw(request.node);
    back_off(request.entry.name, "its submit command failed: " + quotation(outcome.error().cause), now);
  }
  offer_absent_nodes(now);
}

// What it turns out to have is what the next is expected to have.
void Overflow::on_node_up(Node& node, Time now) {
  if (present_.contains(node.name())) {
    return;
  }
  const std::string& entry = node.stored.grant.overflow->entry;
  present_[node.name()] = {.entry = entry};
  if (request_for(node.name()) != nullptr) {
    history_of(entry).hardware = node.stored.hardware;
    withdraw(node.name());
    offer_absent_nodes(now);
  }
}

void Overflow::on_run_started(const Run& run) {
  for (const Allotment& part : run.placement) {
    const auto worker = present_.find(part.node);
    if (worker == present_.end()) {
      continue;
    }
    worker->second.idle_since.reset();
    if (!std::exchange(worker->second.was_used, true)) {
      history_of(worker->second.entry).failures = 0;
      records_.save(stored_);
    }
  }
}

bool Overflow::provides(const std::string& name) const {
  const Node* node = nodes_.find(name);
  return node != nullptr ? node->stored.grant.overflow.has_value() : request_for(name) != nullptr;
}

void Overflow::complete_offer(const Node& node, NodeOffer& offer) const {
  apply_terms(scheduler_.site(), node.stored.grant.overflow->entry, node.stored.leaves_at, offer);
}

std::optional<Hardware> Overflow::declared_hardware(const Node& node) const {
  const SiteOverflow* entry = find_overflow(scheduler_.site(), node.stored.grant.overflow->entry);
  return entry != nullptr ? entry->hardware : std::nullopt;
}

void Overflow::release(const std::string& name, std::string_view why, Time now) {
  const Node* node = nodes_.find(name);
  const bool has_joined = node != nullptr && node->stored.grant.overflow;
  if (!has_joined && request_for(name) == nullptr) {
    return;
  }
  outbox_.log.push_back(fmt::format("overflow worker {} is released: {}", name, why));
  withdraw(name);
  if (has_joined) {
    runs_.node_gone(name, fmt::format("overflow worker {} has gone: {}", name, why), now);
    nodes_.send(name, link::Dismissed{});
    nodes_.remove(name, now);
    present_.erase(name);
  }
  offer_absent_nodes(now);
}

void Overflow::offer_absent_nodes(Time now) {
  for (const SiteOverflow& entry : scheduler_.site().overflow) {
    offer(entry, now);
  }
}

void Overflow::offer(const SiteOverflow& entry, Time now) {
  const OverflowHistory& history = history_of(entry.name);
  const Hardware least{.cpus = Cpus{1}, .memory = Megabytes{4096}};
  const Uid owner = host_.facts().master_uid;
  for (const std::string& name : worker_names(entry)) {
    if (const Node* node = nodes_.find(name); node != nullptr && node->stored.hardware) {
      continue;
    }
    NodeOffer offer{.name = name,
                    .hardware = history.hardware.value_or(entry.hardware.value_or(least)),
                    .only_user = owner == root_uid ? std::nullopt : std::optional{owner}};
    apply_terms(entry, describe_absent(name, request_for(name), history), offer);
    scheduler_.update_node(offer, now);
  }
}

bool Overflow::is_in_use() const { return !scheduler_.site().overflow.empty() || !present_.empty(); }

void Overflow::review(Time now) {
  expire_requests(now);
  end_pauses(now);
  Names in_demand = wanted(now);
  const std::size_t present = present_.size();
  const Names wasted = dismiss_idle(in_demand, now);
  if (present_.size() != present) {
    in_demand = wanted(now);
  }
  for (const SiteOverflow& entry : scheduler_.site().overflow) {
    const auto name = first_startable(entry, in_demand);
    if (name && wasted.contains(entry.name)) {
      back_off(entry.name, "a worker could run none of the jobs that wait", now);
      offer(entry, now);
    } else if (name && !submitting_.contains(entry.name)) {
      request_worker(entry, *name, now);
    }
  }
}

void Overflow::expire_requests(Time now) {
  for (const StoredProvisionRequest& request : std::vector{stored_.provision_requests}) {
    if (now >= deadline_of(request)) {
      const std::string waited = format_duration_roughly(deadline_of(request) - request.time);
      back_off(request.entry, fmt::format("{} did not join within {}", request.node, waited), now);
      release(request.node, "it did not join", now);
    }
  }
}

void Overflow::end_pauses(Time now) {
  for (const SiteOverflow& entry : scheduler_.site().overflow) {
    std::optional<Time>& until = history_of(entry.name).paused_until;
    if (until && (*until <= now || *until > now + longest_pause)) {
      until.reset();
      offer(entry, now);
    }
  }
}

// A worker that is wanted stays, although idle: a wide job is waiting for more workers. Returns the entries of the
// workers that never ran a job.
Overflow::Names Overflow::dismiss_idle(const Names& wanted, Time now) {
  std::vector<std::string> idle;
  Names wasted;
  for (auto& [name, worker] : present_) {
    if (wanted.contains(name) || !runs_.on_node(name).empty()) {
      worker.idle_since.reset();
      continue;
    }
    worker.idle_since = std::min(worker.idle_since.value_or(now), now);
    if (now >= *worker.idle_since + idle_time_of(worker)) {
      idle.push_back(name);
      if (!worker.was_used) {
        wasted.insert(worker.entry);
      }
    }
  }
  for (const std::string& name : idle) {
    release(name, "it is idle", now);
  }
  return wasted;
}

void Overflow::request_worker(const SiteOverflow& entry, const std::string& name, Time now) {
  // Personal masters share a login node, so any free port will do.
  const bool has_port = !records_.setting<StoredAccess>().port.empty();
  const std::string listen = entry.listen.empty() && !has_port ? "0.0.0.0" : entry.listen;
  // The request expires, and takes its token with it.
  const api::IssueToken terms{.lifetime = std::chrono::years{10},
                              .listen = listen.empty() ? "" : split_address(listen, "0").text(),
                              .host = entry.host};
  const Grant grant{.overflow = OverflowGrant{.entry = entry.name, .node = name}};
  submitting_.insert(entry.name);
  tokens_.issue(terms, grant, now, [this, entry, name](const Result<JoinToken>& token, Time later) {
    submitting_.erase(entry.name);
    if (token) {
      submit(entry, name, *token, later);
    } else {
      back_off(entry.name, "the master could not open its port: " + token.error().cause, later);
    }
    offer_absent_nodes(later);
  });
}

void Overflow::submit(const SiteOverflow& entry, const std::string& name, const JoinToken& token, Time now) {
  // While the port was opened, the entry may have changed or the name been taken.
  if (std::ranges::count(scheduler_.site().overflow, entry) == 0 || nodes_.find(name) != nullptr) {
    nodes_.revoke_token(token.key);
    return;
  }
  stored_.provision_requests.push_back({.entry = entry.name, .node = name, .token_key = token.key, .time = now});
  records_.save(stored_);
  submitting_.insert(entry.name);
  outbox_.provision_requests.push_back({.entry = entry, .node = name, .token = token.issued.token});
}

void Overflow::withdraw(const std::string& name) {
  if (const StoredProvisionRequest* request = request_for(name)) {
    nodes_.revoke_token(request->token_key);
    outbox_.withdrawn.push_back(name);
    std::erase_if(stored_.provision_requests, [&](const StoredProvisionRequest& other) { return other.node == name; });
    records_.save(stored_);
  }
}

void Overflow::back_off(const std::string& entry, const std::string& fault, Time now) {
  OverflowHistory& history = history_of(entry);
  const Duration pause = std::min(first_pause * (1U << std::min(history.failures++, 16U)), longest_pause);
  history.paused_until = now + pause;
  history.fault = fault;
  records_.save(stored_);
  outbox_.log.push_back(fmt::format("overflow {} pauses for {}, after {}", entry, format_duration(pause), fault));
  if (history.failures == 1) {
    outbox_.alerts.push_back({.event = "overflow_failing",
                              .text = fmt::format("Overflow {} gets no workers; the master's log says why", entry)});
  }
}

std::optional<Time> Overflow::next_deadline() const {
  std::optional<Time> due;
  for (const StoredProvisionRequest& request : stored_.provision_requests) {
    due = sooner(due, deadline_of(request));
  }
  for (const OverflowHistory& history : stored_.histories) {
    due = sooner(due, history.paused_until);
  }
  for (const auto& [name, worker] : present_) {
    if (worker.idle_since) {
      due = sooner(due, *worker.idle_since + idle_time_of(worker));
    }
  }
  return due;
}

Overflow::Names Overflow::wanted(Time now) const {
  const std::vector<std::string> names = scheduler_.wanted_nodes(now);
  return {names.begin(), names.end()};
}

std::optional<std::string> Overflow::first_startable(const SiteOverflow& entry, const Names& among) const {
  for (const std::string& name : worker_names(entry)) {
    if (among.contains(name) && request_for(name) == nullptr && nodes_.find(name) == nullptr) {
      return name;
    }
  }
  return std::nullopt;
}

const StoredProvisionRequest* Overflow::request_for(const std::string& name) const {
  const auto request = std::ranges::find(stored_.provision_requests, name, &StoredProvisionRequest::node);
  return request == stored_.provision_requests.end() ? nullptr : &*request;
}

Time Overflow::deadline_of(const StoredProvisionRequest& request) const {
  const SiteOverflow* entry = find_overflow(scheduler_.site(), request.entry);
  const Duration allowed = entry != nullptr ? entry->max_wait : Duration{};
  return request.time + (request.answer ? allowed : std::min(allowed, unconfirmed_wait));
}

Duration Overflow::idle_time_of(const PresentWorker& worker) const {
  const SiteOverflow* entry = find_overflow(scheduler_.site(), worker.entry);
  return entry != nullptr ? entry->idle_time : Duration{};
}

OverflowHistory& Overflow::history_of(const std::string& entry) {
  const auto history = std::ranges::find(stored_.histories, entry, &OverflowHistory::entry);
  return history != stored_.histories.end() ? *history
                                            : stored_.histories.emplace_back(OverflowHistory{.entry = entry});
}

}  // namespace allot
