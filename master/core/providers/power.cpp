#include "master/core/providers/power.h"

#include <algorithm>

#include "common/text/units.h"
#include "master/core/effects/mail.h"
#include "master/core/effects/wording.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_power_commands = 64;
constexpr Duration time_to_reconnect = 10s;
constexpr Duration longest_between_looks = 1min;
constexpr Duration look_is_fresh_for = 2s;
// A host that is suspended does not hang up.
constexpr Duration ping_interval = 1s;
constexpr int pings_until_asleep = 5;
// A command may fail because it has worked, as `ssh NODE poweroff` does.
constexpr Duration time_to_take_effect = ping_interval * pings_until_asleep;
// A wake is lost on a host that is still shutting down.
constexpr Duration between_wakes = 30s;

Duration pause_after(std::uint32_t failures, Duration first) { return first * (1U << std::min(failures - 1, 6U)); }

ProvidedNode describe_sleeper(const std::string& name, const StoredSleep& sleep) {
  const auto described = [&](Presence presence, const std::string& status, std::string_view which) {
    return ProvidedNode{.presence = presence,
                        .is_borrowed = false,
                        .status = status,
                        .wait_reason = fmt::format("waiting for {}, which {}{}", name, which, status)};
  };
  switch (sleep.phase) {
    case SleepPhase::going:
      return described(Presence::paused, "going to sleep", "is ");
    case SleepPhase::asleep:
      return described(Presence::startable, "asleep until a job needs it", "is ");
    case SleepPhase::waking:
      return described(Presence::requested, "waking", "is ");
    case SleepPhase::failed:
      return described(Presence::failing, sleep.fault, "");
  }
  std::unreachable();
}

// Of "the command ended with status 1: what it printed".
std::string_view without_printed_text(std::string_view failure) { return failure.substr(0, failure.find(':')); }

bool is_in_phase(const Node& node, SleepPhase phase) { return node.stored.sleep && node.stored.sleep->phase == phase; }

}  // namespace

Power::Power(Records& records, Scheduler& scheduler, NodeRegistry& nodes, const RunTable& runs,
             const Maintenance& maintenance, const Bundles& bundles, const Host& host, Outbox& outbox, Time now)
    : records_(records),
      scheduler_(scheduler),
      nodes_(nodes),
      runs_(runs),
      maintenance_(maintenance),
      bundles_(bundles),
      host_(host),
      outbox_(outbox),
      reconnecting_until_(now + time_to_reconnect) {
  for (const auto& [name, node] : nodes.all()) {
    if (node.is_stopped()) {
      watches_[name] = {.progress = {.since = now,
                                     .boot_id = node.stored.boot_id,
                                     .answered = now,
                                     .is_repeat = true,
                                     .is_inherited = true},
                        .failures = is_in_phase(node, SleepPhase::failed) ? 1U : 0U};
    }
  }
}

bool Power::provides(const std::string& name) const {
  const Node* node = is_in_use() ? nodes_.find(name) : nullptr;
  if (node == nullptr || node->is_stopped()) {
    return node != nullptr;
  }
  const std::optional<Hardware>& hardware = node->stored.hardware;
  return scheduler_.site().power && hardware && hardware->cpus && nodes_.lender_of(name) == nullptr;
}

bool Power::is_in_use() const { return scheduler_.site().power || !watches_.empty(); }

bool Power::is_asleep(const std::string& name) const {
  const Node* node = nodes_.find(name);
  return node != nullptr && node->is_stopped() && !node->connected() && !is_in_phase(*node, SleepPhase::failed);
}

void Power::complete_offer(const Node& node, NodeOffer& offer) const {
  offer.provided = node.stored.sleep ? describe_sleeper(node.name(), *node.stored.sleep)
                                     : ProvidedNode{.presence = Presence::joined, .is_borrowed = false};
}

void Power::describe(const Node& node, NodeView& view) const {
  const auto found = watches_.find(node.name());
  if (found == watches_.end()) {
    return;
  }
  const Watch& watch = found->second;
  view.power_fault = is_in_phase(node, SleepPhase::failed) ? node.stored.sleep->fault : watch.sleep_fault;
  if (view.state == NodeState::idle && view.reason.empty()) {
    view.reason = watch.why_awake.empty() ? watch.sleep_fault : "stays awake: " + watch.why_awake;
  }
}

void Power::on_site_changed(const Site& before, Time now) {
  const std::optional<SitePower>& power = scheduler_.site().power;
  if (power == before.power) {
    return;
  }
  for (const auto& entry : nodes_.all()) {
    Node& node = *nodes_.find(entry.first);
    if (power && node.stored.sleep) {
      node.stored.sleep->wake = power->wake;
      records_.save(node.stored);
    }
    nodes_.offer(node, now);
  }
  for (auto& [name, watch] : watches_) {
    watch.next_command = watch.idleness.next_look = now;  // a command may have been mended
    watch.sleep_fault.clear();
  }
  review_at_once(now);
}

void Power::on_node_up(Node& node, Time now) {
  if (is_in_phase(node, SleepPhase::going)) {
    return;  // it may yet go
  }
  Watch& watch = watches_[node.name()];
  watch.idleness = {};
  if (node.is_stopped()) {
    if (is_in_phase(node, SleepPhase::failed)) {
      outbox_.alerts.push_back({.event = "node_up", .node = node.name(), .text = "is back"});
    }
    watch.failures = 0;
    watch.next_command = now;
    enter(node, std::nullopt, now);
  }
}

void Power::on_run_started(const Run& run) {
  for (const Allotment& part : run.placement) {
    if (const auto watch = watches_.find(part.node); watch != watches_.end()) {
      watch->second.idleness = {};
    }
  }
}

void Power::on_use_found(const std::string& name, const std::string& use, Time now) {
  const auto watch = watches_.find(name);
  if (watch == watches_.end() || !watch->second.idleness.since) {
    return;
  }
  Idleness& idleness = watch->second.idleness;
  const Duration idle = scheduler_.site().power.value_or(SitePower{}).idle;
  idleness.use = quotation(use);
  idleness.since = use.empty() ? *idleness.since : now;
  idleness.found_unused = use.empty() ? std::optional{now} : std::nullopt;
  idleness.next_look = std::clamp(*idleness.since + idle, now + look_is_fresh_for / 2, now + longest_between_looks);
}

void Power::on_command_done(const NodeCommand& order, const Result<std::string>& outcome, Time now) {
  --commands_running_;
  review_at_once(now);
  const auto found = watches_.find(order.node);
  if (found == watches_.end()) {
    return;
  }
  Watch& watch = found->second;
  watch.has_command = false;
  Node* node = nodes_.find(order.node);
  if (node == nullptr || !node->is_stopped() || watch.progress.since != order.occasion) {
    return;
  }
  const bool is_sleep = order.purpose == NodeCommand::Purpose::sleep;
  const std::string failure = outcome ? "" : quotation(outcome.error().cause);
  if (!outcome) {
    outbox_.log.push_back(fmt::format("node {}: {}", order.node, failure));
  }
  watch.progress.answered = now;
  watch.progress.failure = failure;
  // One that has worked may well fail the second time, on a host that is on.
  if (!is_sleep && !std::exchange(watch.progress.is_repeat, true) && !outcome &&
      is_in_phase(*node, SleepPhase::waking)) {
    give_up_waking(*node, watch, failure, now);
  }
}

void Power::wake(const std::string& name, Time now) {
  Node* node = provides(name) ? nodes_.find(name) : nullptr;
  if (node == nullptr) {
    return;
  }
  const bool may_be_asleep = !node->session && !node->stored.grant.local && runs_.on_node(name).empty() &&
                             chosen_.contains(name) && !node->is_stopped();
  if (may_be_asleep || is_in_phase(*node, SleepPhase::failed)) {
    node->health.fault.clear();
    enter(*node, SleepPhase::asleep, now);
  }
  Watch& watch = watches_[name];
  watch.idleness = {};
  watch.is_asked_for = node->is_stopped();
  review_at_once(now);
}

void Power::review(Time now) {
  deadline_.reset();
  // Until the scheduler has started what it can, too many nodes would seem wanted.
  if (scheduler_.wake_at().value_or(Time::max()) <= now) {
    deadline_ = now;
    return;
  }
  std::erase_if(watches_, [&](const auto& entry) { return !entry.second.has_command && !provides(entry.first); });
  const std::optional<SitePower>& power = scheduler_.site().power;
  const auto chosen = power ? scheduler_.nodes_matching(power->nodes) : std::vector<std::string>{};
  chosen_ = {chosen.begin(), chosen.end()};

  const Names wanted = wanted_by_jobs(now);
  for (const auto& entry : nodes_.all()) {
    if (!provides(entry.first)) {
      continue;
    }
    Node& node = *nodes_.find(entry.first);
    Watch& watch = watches_[node.name()];
    const bool is_wanted = wanted.contains(node.name());
    if (is_in_phase(node, SleepPhase::going)) {
      review_going(node, watch, now);
    } else if (node.is_stopped()) {
      review_stopped(node, watch, is_wanted || watch.is_asked_for || !reason_to_be_up(node, now).empty(), now);
    } else {
      review_awake(node, watch, is_wanted, now);
    }
  }
}

// The queue is tried out only if some node could be woken, or is about to sleep.
Power::Names Power::wanted_by_jobs(Time now) {
  bool matters = false;
  bool some_are_away = false;
  for (const auto& [name, node] : nodes_.all()) {
    const auto watch = watches_.find(name);
    matters = matters || node.is_stopped() || (watch != watches_.end() && watch->second.idleness.found_unused);
    some_are_away = some_are_away || (!node.is_stopped() && !node.connected());
  }
  if (!matters) {
    return {};
  }
  const std::vector<std::string> names = scheduler_.wanted_nodes(now);
  Names wanted{names.begin(), names.end()};
  if (some_are_away && !has_come(reconnecting_until_, now)) {
    std::erase_if(wanted, [&](const std::string& name) { return !nodes_.is_connected(name); });
  }
  return wanted;
}

std::string Power::reason_to_be_up(const Node& node, Time now) {
  if (!chosen_.contains(node.name())) {
    return "[power] does not name it";
  }
  if (bundles_.need(node.name())) {
    return "jobs need its files";
  }
  for (const Window& window : maintenance_.all()) {
    if (window.is_booking() && node.drained.empty() && window.covers(node.name()) &&
        has_come(window.start - timeout(), now)) {
      return window.reclaims ? "its owners have it" : "it is booked as " + window.name;
    }
  }
  return "";
}

std::string Power::reason_to_stay_up(const Node& node, Time now) {
  if (node.stored.grant.local) {
    return "it runs a master";
  }
  if (node.has_untrusted_name(host_.facts())) {
    return "it serves only one user";
  }
  if (!node.stored.hardware->capabilities.covers({Capability::sleep})) {
    return "its worker is too old to tell who uses it";
  }
  if (node.health.busy_cards.size() > node.health.gpu_fault.cards.size()) {
    return "a GPU is in use outside allot";
  }
  // Nothing would wake it for that card, or see the card recover.
  if (!node.health.gpu_fault.cards.empty()) {
    return "a GPU has failed";
  }
  // In both cases someone may be about to work on it.
  if (!node.drained.empty()) {
    return "it is drained";
  }
  const auto is_maintenance = [&](const Window& window) {
    return !window.is_booking() && window.start <= now && window.covers(node.name());
  };
  return std::ranges::any_of(maintenance_.all(), is_maintenance) ? "it is in maintenance" : reason_to_be_up(node, now);
}

void Power::review_awake(Node& node, Watch& watch, bool is_wanted, Time now) {
  Idleness& idleness = watch.idleness;
  const bool is_idle = node.connected() && runs_.on_node(node.name()).empty() && chosen_.contains(node.name());
  watch.why_awake = is_idle ? reason_to_stay_up(node, now) : "";
  if (!is_idle || !watch.why_awake.empty()) {
    idleness = {};
    return;
  }
  const Duration idle = scheduler_.site().power->idle;
  const bool is_unused = now < std::exchange(idleness.found_unused, {}).value_or(Time{}) + look_is_fresh_for;
  if (is_wanted) {
    idleness = {.use = "a waiting job will need it"};
  }
  if (!idleness.since) {
    idleness.since = now;
    idleness.next_look = now + std::min(idle, longest_between_looks);
  }
  watch.why_awake = idleness.use;
  if (is_unused && now >= *idleness.since + idle && now >= watch.next_command && !watch.has_command &&
      commands_running_ < most_power_commands / 2) {
    enter(node, SleepPhase::going, now);
    nodes_.note(EventKind::node_asleep, node.name(), "is going to sleep", now);
    order(NodeCommand::Purpose::sleep, node, watch);
  } else if (has_come(std::max(idleness.next_look, watch.next_command), now)) {
    idleness.next_look = now + longest_between_looks;  // in case no answer comes
    has_come(idleness.next_look, now);
    nodes_.send(node.name(),
                link::LookForUse{std::clamp<Duration>(std::chrono::floor<std::chrono::seconds>(idle / 3), 1s, 4s)});
  }
}

void Power::review_going(Node& node, Watch& watch, Time now) {
  Progress& progress = watch.progress;
  if (!progress.answered) {
    return;
  }
  const Time verdict = std::max(*progress.answered + time_to_take_effect,
                                progress.failure.empty() ? progress.since + timeout() : Time{});
  if (node.connected() && node.stored.boot_id != progress.boot_id) {
    enter(node, std::nullopt, now);  // it has been off already
  } else if (node.connected() && node.heard >= verdict && node.heard >= progress.pinged) {
    give_up_sleeping(node, watch, now);
  } else if (node.session && has_come(progress.pinged + ping_interval, now)) {
    progress.unanswered_pings = node.heard >= progress.pinged ? 0 : progress.unanswered_pings + 1;
    progress.pinged = now;
    nodes_.send(node.name(), link::Ping{});
    if (progress.unanswered_pings >= pings_until_asleep) {
      nodes_.end_session(node, "it is asleep", now);
    }
  }
  // One that has not been heard since we started may be on its way back to us.
  const bool has_hung_up = !node.session && (!progress.is_inherited || has_come(reconnecting_until_, now));
  if (has_hung_up) {
    // What it said while it shut down would keep jobs from waking it.
    node.health = {.gpu_fault = {.reason = node.health.gpu_fault.reason}};
    watch.failures = 0;
    watch.sleep_fault.clear();
    enter(node, SleepPhase::asleep, now);
  } else if (node.session) {
    has_come(progress.pinged + ping_interval, now);
  }
}

void Power::review_stopped(Node& node, Watch& watch, bool is_wanted, Time now) {
  const bool can_order = !watch.has_command && commands_running_ < most_power_commands;
  if (is_in_phase(node, SleepPhase::asleep) && is_wanted && can_order) {
    enter(node, SleepPhase::waking, now);
    nodes_.note(EventKind::node_waking, node.name(), "is being woken", now);
    watch.next_command = now;
  }
  watch.is_asked_for = watch.is_asked_for && is_in_phase(node, SleepPhase::asleep);
  if (is_in_phase(node, SleepPhase::waking) && has_come(watch.progress.since + timeout(), now)) {
    give_up_waking(node, watch, "it did not connect within " + format_duration(timeout()), now);
  }
  const bool has_failed = is_in_phase(node, SleepPhase::failed);
  if ((has_failed ? is_wanted : is_in_phase(node, SleepPhase::waking)) && can_order &&
      has_come(watch.next_command, now)) {
    watch.next_command = now + (has_failed ? pause_after(++watch.failures, 1min) : between_wakes);
    order(NodeCommand::Purpose::wake, node, watch);
  }
}

void Power::enter(Node& node, std::optional<SleepPhase> phase, Time now, std::string fault) {
  const std::optional<SitePower>& power = scheduler_.site().power;
  std::optional<StoredSleep>& sleep = node.stored.sleep;
  if (phase) {
    sleep = StoredSleep{.phase = *phase, .wake = power ? power->wake : sleep->wake, .fault = std::move(fault)};
    node.lost = false;
  } else {
    sleep.reset();
  }
  records_.save(node.stored);
  Watch& watch = watches_[node.name()];
  watch.idleness = {};
  watch.progress = {.since = now, .boot_id = node.stored.boot_id};
  watch.is_asked_for = watch.is_asked_for && phase;
  nodes_.offer(node, now);
  deadline_ = now;  // another node may be wanted in its place
}

void Power::order(NodeCommand::Purpose purpose, const Node& node, Watch& watch) {
  watch.has_command = true;
  ++commands_running_;
  outbox_.node_commands.push_back(
      {.purpose = purpose,
       .node = node.name(),
       .occasion = watch.progress.since,
       .command = purpose == NodeCommand::Purpose::sleep ? scheduler_.site().power->sleep : node.stored.sleep->wake,
       .timeout = timeout()});
}

void Power::give_up_sleeping(Node& node, Watch& watch, Time now) {
  const std::string& failure = watch.progress.failure;
  const std::string why = failure.empty() ? "it was still up after " + format_duration(timeout()) : failure;
  watch.sleep_fault = report(node, watch, "sleep_failed", "did not go to sleep", why);
  // Each attempt takes the node from jobs for a while.
  watch.next_command = now + pause_after(watch.failures, 10min);
  enter(node, std::nullopt, now);
  nodes_.note(EventKind::node_up, node.name(), watch.sleep_fault, now);
}

void Power::give_up_waking(Node& node, Watch& watch, const std::string& why, Time now) {
  const std::string fault = report(node, watch, "wake_failed", "did not wake", why);
  watch.next_command = now + pause_after(watch.failures, 1min);
  enter(node, SleepPhase::failed, now, fault);
  nodes_.note(EventKind::node_down, node.name(), fault, now);
}

// Admins hear of the first failure in a row. The command may have printed a secret, so only their mail quotes it.
std::string Power::report(const Node& node, Watch& watch, std::string event, std::string_view gist,
                          std::string_view why) {
  if (++watch.failures == 1) {
    outbox_.alerts.push_back(
        {.event = std::move(event), .node = node.name(), .text = fmt::format("{}; the master's log says why", gist)});
    mail_admins(outbox_, scheduler_.site(), host_.facts(), fmt::format("Node {} {}", node.name(), gist),
                fmt::format("It {}: {}. The command is under [power] in the site file.", gist, why));
  }
  return fmt::format("{}: {}", gist, without_printed_text(why));
}

bool Power::has_come(Time time, Time now) {
  if (now < time) {
    deadline_ = sooner(deadline_, time);
  }
  return now >= time;
}

Duration Power::timeout() const {
  const Site& site = scheduler_.site();
  return site.power && site.power->timeout ? *site.power->timeout : site.node_timeout;
}

}  // namespace allot
