#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "master/scheduler/policy/queue_limits.h"
#include "master/scheduler/shares/share_tree.h"
#include "master/scheduler/types/decisions.h"

namespace allot::scheduling {

struct Principal;

// What one user does under one --account.
struct Account {
  Principal* principal = nullptr;
  std::string name;
  BranchIndex leaf = 0;
  std::uint64_t running = 0;
  Meter meter;
  Meter of_ended_runs;
  bool unsaved = false;
};

// A user, with all that counts against them. The uid says who they are, so a new name escapes no limit and no usage.
struct Principal {
  User user;             // as last seen
  Time seen;             // when that was
  bool has_uid = false;  // not yet, if only release 0.1.0's usage records know them
  std::uint64_t active_jobs = 0;
  std::map<std::string, Account> accounts;
  std::set<BranchIndex> leaves;             // where those lead
  std::map<std::string, Load> loads;        // by queue
  std::map<std::string, Load> spare_loads;  // apart, so that they keep none of the user's other jobs waiting
  Time last_spare_start;
};

// Who has used how much. The accounts hold the truth, and the tree adds them up under today's policy.
class UsageTracker {
 public:
  explicit UsageTracker(const FairShare& policy) : tree_(policy) {}

  // Every account's leaf may change.
  void configure(const FairShare& policy, Time now);
  void restore(const UsageRecord& record, Time now);
  // Principals and accounts last for ever. This takes the user's name and groups as today's.
  Principal& identify(const User& user, Time now);
  // The same for a stored record, unless the principal has been seen since it was made.
  Principal& recall(const User& user, Time as_of);
  // Once a user has many, a new name stands for the project that it leads to, or for no account.
  Account& account_for(Principal& principal, const std::string& name);
  [[nodiscard]] std::uint64_t active_jobs_of(Uid user) const;
  [[nodiscard]] const User* last_seen(Uid uid) const {
    const auto known = by_uid_.find(uid);
    return known == by_uid_.end() ? nullptr : &known->second->user;
  }
  // Whether a change of someone's name or groups has moved them, so that configure() is due.
  [[nodiscard]] bool outdated() const { return outdated_; }

  void begin_charging(Account& account, double rate, Time started, Time now);
  void stop_charging(Account& account, double rate, Time started, Time ended, Time now);
  // Undoes a stop_charging().
  void resume_charging(Account& account, double rate, Time started, Time ended, Time now);
  void report(Unsaved& unsaved);

  [[nodiscard]] const std::map<std::string, Principal>& principals() const { return principals_; }
  [[nodiscard]] const ShareTree& tree() const { return tree_; }
  // How much longer a cpu that is in use is likely to stay so, going by the runs that have ended.
  [[nodiscard]] Duration horizon() const;
  // The tree that another policy would give, with today's usage.
  [[nodiscard]] ShareTree tree_under(const FairShare& policy, Time now) const;

 private:
  Principal& find_or_add(const User& user);
  void bind(Principal& principal, Uid uid);
  void rename(Principal& principal, const std::string& name);
  void free_name(const std::string& name);
  Account& account_named(Principal& principal, const std::string& name);
  void check_leaves(const Principal& principal);
  void place_in_tree(Account& account);
  void charge(Account& account, double usage, double rate, Time now);
  void mark_unsaved(Account& account);

  ShareTree tree_;
  std::map<std::string, Principal> principals_;  // by name
  std::unordered_map<Uid, Principal*> by_uid_;
  std::vector<UsageRecord> obsolete_;
  std::vector<Account*> unsaved_;
  Meter ended_usage_;
  Meter ended_usage_times_length_;
  bool outdated_ = false;
};

}  // namespace allot::scheduling
