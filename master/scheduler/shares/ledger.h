#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "master/scheduler/records.h"
#include "master/scheduler/shapes/queue_limits.h"
#include "master/scheduler/shares/share_tree.h"

namespace allot::scheduling {

struct Account;

struct Person {
  User user;  // as last seen
  std::map<std::string, Account*> accounts;
  std::set<BranchIndex> leaves;       // where those lead
  std::map<std::string, Load> loads;  // by queue
};

// What one user does under one --account.
struct Account {
  Person* person = nullptr;
  std::string name;
  BranchIndex leaf = 0;
  std::uint64_t running = 0;
  Meter meter;
  Meter of_ended_runs;
  bool unsaved = false;
};

// Who has used how much. The accounts hold the truth, and the tree adds them up under today's policy.
class Ledger {
 public:
  explicit Ledger(const FairShare& policy) : tree_(policy) {}

  // Every account's leaf may change.
  void configure(const FairShare& policy, Time now);
  void restore(const UsageRecord& record, Time now);
  // Accounts last for ever.
  Account& account_for(const User& user, const std::string& name);
  // Whether a change of someone's groups has moved them, so that configure() is due.
  [[nodiscard]] bool outdated() const { return outdated_; }

  void begin_charging(Account& account, double rate, Time started, Time now);
  void stop_charging(Account& account, double rate, Time started, Time ended, Time now);
  // Undoes a stop_charging().
  void resume_charging(Account& account, double rate, Time started, Time ended, Time now);
  [[nodiscard]] std::vector<UsageRecord> take_changes();

  [[nodiscard]] const std::map<std::string, Person>& people() const { return people_; }
  [[nodiscard]] const ShareTree& tree() const { return tree_; }
  // How much longer a cpu that is in use is likely to stay so, going by the runs that have ended.
  [[nodiscard]] Duration horizon() const;
  // The tree that another policy would give, with today's usage.
  [[nodiscard]] ShareTree tree_under(const FairShare& policy, Time now) const;

 private:
  void place_in_tree(Account& account);
  void charge(Account& account, double usage, double rate, Time now);
  void mark_unsaved(Account& account);

  ShareTree tree_;
  std::map<std::string, Person> people_;
  std::map<std::pair<std::string, std::string>, Account> accounts_;
  std::vector<Account*> unsaved_;
  Meter ended_usage_;
  Meter ended_usage_times_length_;
  bool outdated_ = false;
};

}  // namespace allot::scheduling
