#include "master/scheduler/shares/usage_tracker.h"

#include <algorithm>

namespace allot::scheduling {
namespace {

constexpr Duration least_horizon = std::chrono::milliseconds{500};
constexpr Duration most_horizon = std::chrono::hours{12};

// Usage is kept by name so that it follows an account that later becomes a project. But anyone can make names up.
constexpr std::size_t most_account_names = 100;

double used_between(Time started, Time ended, Time now, const Decay& decay) {
  return decay.accrued_over(ended - started) * decay.left_after(now - ended);
}

}  // namespace

void UsageTracker::configure(const FairShare& policy, Time now) {
  const Decay old_decay = tree_.decay();  // which holds up to now
  tree_ = tree_under(policy, now);
  for (auto& [name, principal] : principals_) {
    principal.leaves.clear();
    for (auto& [account_name, account] : principal.accounts) {
      account.meter.add(0, 0, now, old_decay);
      account.of_ended_runs.add(0, 0, now, old_decay);
      place_in_tree(account);
    }
  }
  outdated_ = false;
}

void UsageTracker::restore(const UsageRecord& record, Time now) {
  Principal& principal = principals_[record.user];
  if (record.as_of >= principal.seen) {
    principal.user.name = record.user;
    principal.user.groups = record.groups;
    principal.seen = record.as_of;
    check_leaves(principal);
  }
  if (record.uid && !principal.has_uid && !by_uid_.contains(*record.uid)) {
    bind(principal, *record.uid);
  }
  Account& account = account_named(principal, record.account);
  const double usage = record.cpu_seconds * tree_.decay().left_after(now - record.as_of);
  account.of_ended_runs.add(usage, 0, now, tree_.decay());
  charge(account, usage, 0, now);
}

Principal& UsageTracker::identify(const User& user, Time now) {
  Principal& principal = find_or_add(user);
  principal.seen = now;
  // A name in digits means only that the account database gave no answer.
  if ((principal.user.name != user.name || principal.user.groups != user.groups) &&
      user.name != fmt::format("{}", user.uid)) {
    rename(principal, user.name);
    principal.user.groups = user.groups;
    check_leaves(principal);
  }
  return principal;
}

Principal& UsageTracker::recall(const User& user, Time as_of) {
  Principal& principal = find_or_add(user);
  return as_of < principal.seen ? principal : identify(user, as_of);
}

// A login that was made again under another uid keeps its usage, unless the old uid still has jobs.
Principal& UsageTracker::find_or_add(const User& user) {
  if (const auto known = by_uid_.find(user.uid); known != by_uid_.end()) {
    return *known->second;
  }
  if (const auto named = principals_.find(user.name); named != principals_.end() && named->second.active_jobs > 0) {
    free_name(user.name);
  }
  Principal& principal = principals_.try_emplace(user.name, Principal{.user = user}).first->second;
  bind(principal, user.uid);
  return principal;
}

void UsageTracker::bind(Principal& principal, Uid uid) {
  if (std::exchange(principal.has_uid, true)) {
    by_uid_.erase(principal.user.uid);
  }
  principal.user.uid = uid;
  by_uid_[uid] = &principal;
}

void UsageTracker::rename(Principal& principal, const std::string& name) {
  if (principal.user.name == name) {
    return;
  }
  auto entry = principals_.extract(principal.user.name);  // the principal stays at its address
  free_name(name);
  for (auto& [account_name, account] : principal.accounts) {
    obsolete_.push_back({.user = principal.user.name, .account = account_name});
    mark_unsaved(account);
  }
  entry.key() = principal.user.name = name;
  principals_.insert(std::move(entry));
  outdated_ = true;
}

// The share tree and the stored usage go by name, so no two principals may have the same.
void UsageTracker::free_name(const std::string& name) {
  if (const auto holder = principals_.find(name); holder != principals_.end()) {
    rename(holder->second, name + " (former)");
  }
}

void UsageTracker::check_leaves(const Principal& principal) {
  for (const auto& [name, account] : principal.accounts) {
    outdated_ = outdated_ || account.leaf != tree_.leaf_for(principal.user, name);
  }
}

Account& UsageTracker::account_for(Principal& principal, const std::string& name) {
  if (principal.accounts.size() < most_account_names || principal.accounts.contains(name)) {
    return account_named(principal, name);
  }
  const BranchIndex leaf = tree_.leaf_for(principal.user, name);
  const bool is_usual = leaf == tree_.leaf_for(principal.user, "");
  return account_named(principal, is_usual ? std::string{} : tree_[tree_[leaf].parent].path);
}

Account& UsageTracker::account_named(Principal& principal, const std::string& name) {
  const auto [entry, added] = principal.accounts.try_emplace(name);
  if (added) {
    entry->second = {.principal = &principal, .name = name};
    place_in_tree(entry->second);
  }
  return entry->second;
}

std::uint64_t UsageTracker::active_jobs_of(Uid user) const {
  const auto found = by_uid_.find(user);
  return found == by_uid_.end() ? 0 : found->second->active_jobs;
}

void UsageTracker::begin_charging(Account& account, double rate, Time started, Time now) {
  charge(account, rate * used_between(started, now, now, tree_.decay()), rate, now);
}

void UsageTracker::stop_charging(Account& account, double rate, Time started, Time ended, Time now) {
  ended = std::min(std::max(ended, started), now);
  charge(account, -rate * used_between(ended, now, now, tree_.decay()), -rate, now);
  const double usage = rate * used_between(started, ended, now, tree_.decay());
  account.of_ended_runs.add(usage, 0, now, tree_.decay());
  mark_unsaved(account);
  ended_usage_.add(usage, 0, now, tree_.decay());
  ended_usage_times_length_.add(usage * in_seconds(ended - started), 0, now, tree_.decay());
}

void UsageTracker::resume_charging(Account& account, double rate, Time started, Time ended, Time now) {
  ended = std::min(std::max(ended, started), now);
  begin_charging(account, rate, ended, now);
  account.of_ended_runs.add(-rate * used_between(started, ended, now, tree_.decay()), 0, now, tree_.decay());
  mark_unsaved(account);
}

void UsageTracker::report(Unsaved& unsaved) {
  unsaved.obsolete_usage = std::exchange(obsolete_, {});
  for (Account* account : unsaved_) {
    account->unsaved = false;
    const Principal& principal = *account->principal;
    unsaved.usage.push_back({.user = principal.user.name,
                             .account = account->name,
                             .cpu_seconds = account->of_ended_runs.usage,
                             .as_of = account->of_ended_runs.as_of,
                             .groups = principal.user.groups,
                             .uid = principal.has_uid ? std::optional{principal.user.uid} : std::nullopt});
  }
  unsaved_.clear();
}

Duration UsageTracker::horizon() const {
  const std::chrono::duration<double> typical_length{
      ended_usage_.usage > 0 ? ended_usage_times_length_.usage / ended_usage_.usage : 0};
  return std::clamp(std::chrono::duration_cast<Duration>(typical_length / 2), least_horizon, most_horizon);
}

ShareTree UsageTracker::tree_under(const FairShare& policy, Time now) const {
  ShareTree tree(policy);
  for (const auto& [name, principal] : principals_) {
    for (const auto& [account_name, account] : principal.accounts) {
      tree.charge(tree.leaf_for(principal.user, account_name), account.meter.usage_at(now, tree_.decay()),
                  account.meter.rate, now);
    }
  }
  return tree;
}

void UsageTracker::place_in_tree(Account& account) {
  account.leaf = tree_.leaf_for(account.principal->user, account.name);
  account.principal->leaves.insert(account.leaf);
}

void UsageTracker::charge(Account& account, double usage, double rate, Time now) {
  account.meter.add(usage, rate, now, tree_.decay());
  tree_.charge(account.leaf, usage, rate, now);
}

void UsageTracker::mark_unsaved(Account& account) {
  if (!std::exchange(account.unsaved, true)) {
    unsaved_.push_back(&account);
  }
}

}  // namespace allot::scheduling
