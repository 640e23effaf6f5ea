#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "master/core/runs.h"

namespace allot {

// Sends for workers on other clusters while jobs wait, and dismisses them when they are idle.
//
// An entry of the site file has one name for each worker that it allows. A name is on call, or has a summons, or is a
// node of the fleet. A summons is on disk before its command runs, and its token admits that one name, so no crash
// and no late arrival can exceed the maximum.
class Overflow {
 public:
  Overflow(Records& records, Scheduler& scheduler, Fleet& fleet, Runs& runs, Host& host, Outbox& outbox, Time now);

  void site_changed(const Site& before, Time now);
  // What the submit command printed, or why it failed.
  void on_submitted(const Summons& summons, const Result<std::string>& outcome, Time now);
  void on_node_up(const Node& node, Time now);
  void on_run_started(const Run& run);

  // Whether that is a worker of ours, or has been sent for.
  [[nodiscard]] bool has(const std::string& name) const;
  // Requeues its jobs, revokes its key or token, and puts its name on call again. Does nothing for any other name.
  void release(const std::string& name, std::string_view why, Time now);
  // After a node that may have had one of our names is removed.
  void offer_all(Time now);

  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  struct Guest {
    std::string entry;
    std::optional<Time> idle_since;
    bool was_used = false;
  };
  using Names = std::set<std::string>;

  void review(Time now);
  void expire_summonses(Time now);
  void end_pauses(Time now);
  Names dismiss_idle(const Names& wanted, Time now);
  void summon(const SiteOverflow& entry, const std::string& name, Time now);
  void withdraw(const std::string& name);
  void back_off(const std::string& entry, const std::string& fault, Time now);
  void offer(const SiteOverflow& entry, Time now);

  [[nodiscard]] Names wanted(Time now) const;
  [[nodiscard]] std::optional<std::string> first_on_call(const SiteOverflow& entry, const Names& among) const;
  [[nodiscard]] const StoredSummons* summons_for(const std::string& name) const;
  [[nodiscard]] Time deadline_of(const StoredSummons& summons) const;
  [[nodiscard]] Duration idle_time_of(const Guest& guest) const;
  OverflowHistory& history_of(const std::string& entry);

  Records& records_;
  Scheduler& scheduler_;
  Fleet& fleet_;
  Runs& runs_;
  Host& host_;
  Outbox& outbox_;
  StoredOverflow stored_;
  std::map<std::string, Guest> guests_;
  Names submitting_;  // the entries whose command is running: one at a time, so that a bad one fails once
  Time next_review_;
  bool review_is_due_ = true;
};

}  // namespace allot
