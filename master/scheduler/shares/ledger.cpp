#include "master/scheduler/shares/ledger.h"

#include <algorithm>

namespace allot::scheduling {
namespace {

constexpr Duration least_horizon = std::chrono::milliseconds{500};
constexpr Duration most_horizon = std::chrono::hours{12};

double used_between(Time started, Time ended, Time now, const Decay& decay) {
  return decay.accrued_over(ended - started) * decay.left_after(now - ended);
}

}  // namespace

void Ledger::configure(const FairShare& policy, Time now) {
  for (auto& [key, account] : accounts_) {
    // The old half-life holds up to now.
    account.meter.add(0, 0, now, tree_.decay());
    account.of_ended_runs.add(0, 0, now, tree_.decay());
  }
  tree_ = tree_under(policy, now);
  for (auto& [name, person] : people_) {
    person.leaves.clear();
  }
  for (auto& [key, account] : accounts_) {
    place_in_tree(account);
  }
  outdated_ = false;
}

void Ledger::restore(const UsageRecord& record, Time now) {
  Account& account = account_for({.name = record.user, .groups = record.groups}, record.account);
  const double usage = record.cpu_seconds * tree_.decay().left_after(now - record.as_of);
  account.of_ended_runs.add(usage, 0, now, tree_.decay());
  charge(account, usage, 0, now);
}

Account& Ledger::account_for(const User& user, const std::string& name) {
  Person& person = people_[user.name];
  person.user.uid = user.uid;
  if (person.user.name.empty() || person.user.groups != user.groups) {
    person.user = user;
    for (const auto& entry : person.accounts) {
      outdated_ = outdated_ || entry.second->leaf != tree_.leaf_for(user, entry.first);
    }
  }
  Account*& account = person.accounts[name];
  if (account == nullptr) {
    account = &accounts_[{user.name, name}];
    *account = {.person = &person, .name = name};
    place_in_tree(*account);
  }
  return *account;
}

void Ledger::begin_charging(Account& account, double rate, Time started, Time now) {
  charge(account, rate * used_between(started, now, now, tree_.decay()), rate, now);
}

void Ledger::stop_charging(Account& account, double rate, Time started, Time ended, Time now) {
  ended = std::min(std::max(ended, started), now);
  charge(account, -rate * used_between(ended, now, now, tree_.decay()), -rate, now);
  const double usage = rate * used_between(started, ended, now, tree_.decay());
  account.of_ended_runs.add(usage, 0, now, tree_.decay());
  mark_unsaved(account);
  ended_usage_.add(usage, 0, now, tree_.decay());
  ended_usage_times_length_.add(usage * in_seconds(ended - started), 0, now, tree_.decay());
}

void Ledger::resume_charging(Account& account, double rate, Time started, Time ended, Time now) {
  ended = std::min(std::max(ended, started), now);
  begin_charging(account, rate, ended, now);
  account.of_ended_runs.add(-rate * used_between(started, ended, now, tree_.decay()), 0, now, tree_.decay());
  mark_unsaved(account);
}

std::vector<UsageRecord> Ledger::take_changes() {
  std::vector<UsageRecord> records;
  records.reserve(unsaved_.size());
  for (Account* account : unsaved_) {
    account->unsaved = false;
    records.push_back({.user = account->person->user.name,
                       .account = account->name,
                       .cpu_seconds = account->of_ended_runs.usage,
                       .as_of = account->of_ended_runs.as_of,
                       .groups = account->person->user.groups});
  }
  unsaved_.clear();
  return records;
}

Duration Ledger::horizon() const {
  const std::chrono::duration<double> typical_length{
      ended_usage_.usage > 0 ? ended_usage_times_length_.usage / ended_usage_.usage : 0};
  return std::clamp(std::chrono::duration_cast<Duration>(typical_length / 2), least_horizon, most_horizon);
}

ShareTree Ledger::tree_under(const FairShare& policy, Time now) const {
  ShareTree tree(policy);
  for (const auto& [key, account] : accounts_) {
    tree.charge(tree.leaf_for(account.person->user, account.name), account.meter.usage_at(now, tree_.decay()),
                account.meter.rate, now);
  }
  return tree;
}

void Ledger::place_in_tree(Account& account) {
  account.leaf = tree_.leaf_for(account.person->user, account.name);
  account.person->leaves.insert(account.leaf);
}

void Ledger::charge(Account& account, double usage, double rate, Time now) {
  account.meter.add(usage, rate, now, tree_.decay());
  tree_.charge(account.leaf, usage, rate, now);
}

void Ledger::mark_unsaved(Account& account) {
  if (!std::exchange(account.unsaved, true)) {
    unsaved_.push_back(&account);
  }
}

}  // namespace allot::scheduling
