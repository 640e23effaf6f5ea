#include "master/core/overflow.h"

#include <algorithm>

#include "common/text/address.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/core/invitation.h"
#include "master/core/overflow_terms.h"

namespace allot {
namespace {

constexpr Duration review_interval = std::chrono::milliseconds{500};
constexpr Duration first_pause = std::chrono::seconds{5};
constexpr Duration longest_pause = std::chrono::minutes{15};
// The master stopped while the command ran, so the outer job may never have been submitted.
constexpr Duration unconfirmed_wait = std::chrono::minutes{10};
constexpr std::size_t longest_quotation = 400;

std::string quotation(std::string_view printed) {
  return printable(join(words(printed.substr(0, longest_quotation)), " "));
}

// Whether workers that were sent for under the one will do under the other.
bool brings_the_same_workers(SiteOverflow before, const SiteOverflow& after) {
  before.max_workers = after.max_workers;
  before.idle_time = after.idle_time;
  before.max_wait = after.max_wait;
  before.features = after.features;
  return before == after;
}

OverflowWorker prospect_of(const StoredSummons* summons, const OverflowHistory& history) {
  if (summons != nullptr && summons->answer) {
    return {Presence::sent_for, fmt::format("submitted at {}{}", format_time(summons->time),
                                            summons->answer->empty() ? "" : ": " + *summons->answer)};
  }
  if (summons != nullptr) {
    return {Presence::sent_for,
            history.failures == 0 ? "being submitted" : "being submitted again, after " + history.fault};
  }
  if (history.paused_until) {
    return {Presence::paused,
            fmt::format("paused until {}, after {}", format_time(*history.paused_until), history.fault)};
  }
  return {Presence::on_call, "not sent for"};
}

}  // namespace

Overflow::Overflow(Records& records, Scheduler& scheduler, Fleet& fleet, Runs& runs, Host& host, Outbox& outbox,
                   Time now)
    : records_(records),
      scheduler_(scheduler),
      fleet_(fleet),
      runs_(runs),
      host_(host),
      outbox_(outbox),
      stored_(records.setting<StoredOverflow>()) {
  for (const StoredNode& node : records.all<StoredNode>()) {
    if (node.grant.overflow && node.hardware) {
      guests_[node.name] = {.entry = node.grant.overflow->entry, .was_used = true};
    }
  }
  offer_all(now);
}

void Overflow::site_changed(const Site& before, Time now) {
  for (const SiteOverflow& old : before.overflow) {
    const SiteOverflow* entry = find_overflow(scheduler_.site(), old.name);
    const bool same = entry != nullptr && brings_the_same_workers(old, *entry);
    const std::vector<std::string> kept = same ? worker_names(*entry) : std::vector<std::string>{};
    for (const std::string& name : worker_names(old)) {
      if (std::ranges::count(kept, name) > 0 || guests_.contains(name)) {
        continue;
      }
      release(name, "its entry has changed", now);
      if (fleet_.find(name) == nullptr) {
        scheduler_.remove_node(name, now);
      }
    }
    if (!same) {
      std::erase_if(stored_.histories, [&](const OverflowHistory& history) { return history.entry == old.name; });
      records_.save(stored_);
    }
  }
  for (const auto& [name, guest] : guests_) {
    fleet_.offer(*fleet_.find(name), now);
  }
  offer_all(now);
}

void Overflow::on_submitted(const Summons& summons, const Result<std::string>& outcome, Time now) {
  submitting_.erase(summons.entry.name);
  next_review_ = now;
  const auto stored = std::ranges::find(stored_.summonses, summons.node, &StoredSummons::node);
  if (stored == stored_.summonses.end()) {
    return;  // it has arrived already, or is no longer wanted
  }
  if (outcome) {
    stored->answer = quotation(*outcome);
    records_.save(stored_);
    outbox_.log.push_back(fmt::format("overflow worker {} was submitted: {}", summons.node, *stored->answer));
  } else {
    withdraw(summons.node);
    back_off(summons.entry.name, "its submit command failed: " + quotation(outcome.error().cause), now);
  }
  offer_all(now);
}

// What it turns out to have is what the next is expected to have.
void Overflow::on_node_up(const Node& node, Time now) {
  if (!node.stored.grant.overflow || guests_.contains(node.name())) {
    return;
  }
  const std::string& entry = node.stored.grant.overflow->entry;
  guests_[node.name()] = {.entry = entry};
  if (summons_for(node.name()) != nullptr) {
    history_of(entry).hardware = node.stored.hardware;
    withdraw(node.name());
    offer_all(now);
  }
}

void Overflow::on_run_started(const Run& run) {
  for (const Allotment& part : run.placement) {
    const auto guest = guests_.find(part.node);
    if (guest == guests_.end()) {
      continue;
    }
    guest->second.idle_since.reset();
    if (!std::exchange(guest->second.was_used, true)) {
      history_of(guest->second.entry).failures = 0;
      records_.save(stored_);
    }
  }
}

bool Overflow::has(const std::string& name) const { return guests_.contains(name) || summons_for(name) != nullptr; }

void Overflow::release(const std::string& name, std::string_view why, Time now) {
  const Node* node = fleet_.find(name);
  const bool has_joined = node != nullptr && node->stored.grant.overflow;
  if (!has_joined && summons_for(name) == nullptr) {
    return;
  }
  outbox_.log.push_back(fmt::format("overflow worker {} is released: {}", name, why));
  withdraw(name);
  if (has_joined) {
    runs_.node_lost(name, fmt::format("overflow worker {} has gone: {}", name, why), now);
    fleet_.send(name, link::Dismissed{});
    fleet_.remove(name, now);
    guests_.erase(name);
  }
  offer_all(now);
}

void Overflow::offer_all(Time now) {
  for (const SiteOverflow& entry : scheduler_.site().overflow) {
    offer(entry, now);
  }
}

void Overflow::offer(const SiteOverflow& entry, Time now) {
  const OverflowHistory& history = history_of(entry.name);
  const Hardware least{.cpus = Cpus{1}, .memory = Megabytes{4096}};
  const Uid owner = host_.facts().master_uid;
  for (const std::string& name : worker_names(entry)) {
    if (const Node* node = fleet_.find(name); node != nullptr && node->stored.hardware) {
      continue;
    }
    NodeOffer offer{.name = name,
                    .hardware = history.hardware.value_or(entry.hardware.value_or(least)),
                    .only_user = owner == root_uid ? std::nullopt : std::optional{owner}};
    apply_terms(entry, prospect_of(summons_for(name), history), offer);
    scheduler_.update_node(offer, now);
  }
}

void Overflow::advance(Time now) {
  if (scheduler_.site().overflow.empty() && guests_.empty()) {
    review_is_due_ = false;
    return;
  }
  review_is_due_ = now < next_review_ && next_review_ <= now + review_interval;
  if (!review_is_due_) {
    next_review_ = now + review_interval;
    review(now);
  }
}

void Overflow::review(Time now) {
  expire_summonses(now);
  end_pauses(now);
  Names in_demand = wanted(now);
  const std::size_t present = guests_.size();
  const Names wasted = dismiss_idle(in_demand, now);
  if (guests_.size() != present) {
    in_demand = wanted(now);
  }
  for (const SiteOverflow& entry : scheduler_.site().overflow) {
    const auto name = first_on_call(entry, in_demand);
    if (name && wasted.contains(entry.name)) {
      back_off(entry.name, "a worker could run none of the jobs that wait", now);
      offer(entry, now);
    } else if (name && !submitting_.contains(entry.name)) {
      summon(entry, *name, now);
      offer(entry, now);
    }
  }
}

void Overflow::expire_summonses(Time now) {
  for (const StoredSummons& summons : std::vector{stored_.summonses}) {
    if (now >= deadline_of(summons)) {
      const std::string waited = format_duration_roughly(deadline_of(summons) - summons.time);
      back_off(summons.entry, fmt::format("{} did not join within {}", summons.node, waited), now);
      release(summons.node, "it did not join", now);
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

// A worker that is wanted stays, although idle: a wide job is waiting for its fellows. Returns the entries of the
// workers that never ran a job.
Overflow::Names Overflow::dismiss_idle(const Names& wanted, Time now) {
  std::vector<std::string> idle;
  Names wasted;
  for (auto& [name, guest] : guests_) {
    if (wanted.contains(name) || !runs_.on_node(name).empty()) {
      guest.idle_since.reset();
      continue;
    }
    guest.idle_since = std::min(guest.idle_since.value_or(now), now);
    if (now >= *guest.idle_since + idle_time_of(guest)) {
      idle.push_back(name);
      if (!guest.was_used) {
        wasted.insert(guest.entry);
      }
    }
  }
  for (const std::string& name : idle) {
    release(name, "it is idle", now);
  }
  return wasted;
}

void Overflow::summon(const SiteOverflow& entry, const std::string& name, Time now) {
  // Personal masters share a login node, so any free port will do.
  const bool has_port = !records_.setting<StoredAccess>().port.empty();
  const std::string listen = entry.listen.empty() && !has_port ? "0.0.0.0" : entry.listen;
  // The summons expires, and takes its token with it.
  const api::IssueToken terms{.lifetime = std::chrono::years{10},
                              .listen = listen.empty() ? "" : split_address(listen, "0").text(),
                              .host = entry.host};
  const Grant grant{.overflow = OverflowGrant{.entry = entry.name, .node = name}};
  auto invitation = invite(terms, grant, records_, fleet_, host_, now);
  if (!invitation) {
    back_off(entry.name, "the master could not open its port: " + invitation.error().cause, now);
    return;
  }
  stored_.summonses.push_back({.entry = entry.name, .node = name, .token_key = invitation->key, .time = now});
  records_.save(stored_);
  submitting_.insert(entry.name);
  outbox_.summonses.push_back({.entry = entry, .node = name, .token = std::move(invitation->issued.token)});
}

void Overflow::withdraw(const std::string& name) {
  if (const StoredSummons* summons = summons_for(name)) {
    fleet_.revoke_token(summons->token_key);
    outbox_.withdrawn.push_back(name);
    std::erase_if(stored_.summonses, [&](const StoredSummons& other) { return other.node == name; });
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
}

std::optional<Time> Overflow::wake_at() const {
  std::optional<Time> due = review_is_due_ ? std::optional{next_review_} : std::nullopt;
  for (const StoredSummons& summons : stored_.summonses) {
    due = sooner(due, deadline_of(summons));
  }
  for (const OverflowHistory& history : stored_.histories) {
    due = sooner(due, history.paused_until);
  }
  for (const auto& [name, guest] : guests_) {
    if (guest.idle_since) {
      due = sooner(due, *guest.idle_since + idle_time_of(guest));
    }
  }
  return due ? std::optional{std::max(*due, next_review_)} : std::nullopt;
}

Overflow::Names Overflow::wanted(Time now) const {
  const std::vector<std::string> names = scheduler_.wanted_workers(now);
  return {names.begin(), names.end()};
}

std::optional<std::string> Overflow::first_on_call(const SiteOverflow& entry, const Names& among) const {
  for (const std::string& name : worker_names(entry)) {
    if (among.contains(name) && summons_for(name) == nullptr && fleet_.find(name) == nullptr) {
      return name;
    }
  }
  return std::nullopt;
}

const StoredSummons* Overflow::summons_for(const std::string& name) const {
  const auto summons = std::ranges::find(stored_.summonses, name, &StoredSummons::node);
  return summons == stored_.summonses.end() ? nullptr : &*summons;
}

Time Overflow::deadline_of(const StoredSummons& summons) const {
  const SiteOverflow* entry = find_overflow(scheduler_.site(), summons.entry);
  const Duration allowed = entry != nullptr ? entry->max_wait : Duration{};
  return summons.time + (summons.answer ? allowed : std::min(allowed, unconfirmed_wait));
}

Duration Overflow::idle_time_of(const Guest& guest) const {
  const SiteOverflow* entry = find_overflow(scheduler_.site(), guest.entry);
  return entry != nullptr ? entry->idle_time : Duration{};
}

OverflowHistory& Overflow::history_of(const std::string& entry) {
  const auto history = std::ranges::find(stored_.histories, entry, &OverflowHistory::entry);
  return history != stored_.histories.end() ? *history
                                            : stored_.histories.emplace_back(OverflowHistory{.entry = entry});
}

}  // namespace allot
