#pragma once

#include <map>
#include <optional>
#include <string>

#include "master/core/nodes/join_tokens.h"
#include "master/core/runs/run_table.h"

namespace allot {

// Provides nodes by submitting workers as jobs of another cluster, and dismisses them when they are idle.
//
// An entry of the site file has one name for each worker that it allows. A name is free, or has a request, or is a
// node that has joined. A request is on disk before its command runs, and its token admits that one name, so no crash
// and no late arrival can exceed the maximum.
class Overflow final : public NodeLender {
 public:
  Overflow(Records& records, Scheduler& scheduler, NodeRegistry& nodes, JoinTokens& tokens, RunTable& runs, Host& host,
           Outbox& outbox);

  // What the submit command printed, or why it failed.
  void on_submitted(const ProvisionRequest& request, const Result<std::string>& outcome, Time now);

 private:
  struct PresentWorker {
    std::string entry;
    std::optional<Time> idle_since;
    bool was_used = false;
  };

  [[nodiscard]] bool provides(const std::string& name) const override;
  void complete_offer(const Node& node, NodeOffer& offer) const override;
  [[nodiscard]] std::optional<Hardware> declared_hardware(const Node& node) const override;
  void offer_absent_nodes(Time now) override;
  void release(const std::string& name, std::string_view why, Time now) override;
  void on_site_changed(const Site& before, Time now) override;
  void on_node_up(Node& node, Time now) override;
  void on_run_started(const Run& run) override;
  [[nodiscard]] bool is_in_use() const override;
  void review(Time now) override;
  [[nodiscard]] std::optional<Time> next_deadline() const override;

  void expire_requests(Time now);
  void end_pauses(Time now);
  Names dismiss_idle(const Names& wanted, Time now);
  void request_worker(const SiteOverflow& entry, const std::string& name, Time now);
  void submit(const SiteOverflow& entry, const std::string& name, const JoinToken& token, Time now);
  void withdraw(const std::string& name);
  void back_off(const std::string& entry, const std::string& fault, Time now);
  void offer(const SiteOverflow& entry, Time now);

  [[nodiscard]] Names wanted(Time now) const;
  [[nodiscard]] std::optional<std::string> first_startable(const SiteOverflow& entry, const Names& among) const;
  [[nodiscard]] const StoredProvisionRequest* request_for(const std::string& name) const;
  [[nodiscard]] Time deadline_of(const StoredProvisionRequest& request) const;
  [[nodiscard]] Duration idle_time_of(const PresentWorker& worker) const;
  OverflowHistory& history_of(const std::string& entry);

  Records& records_;
  Scheduler& scheduler_;
  NodeRegistry& nodes_;
  JoinTokens& tokens_;
  RunTable& runs_;
  Host& host_;
  Outbox& outbox_;
  StoredOverflow stored_;
  std::map<std::string, PresentWorker> present_;
  Names submitting_;  // the entries whose command is running: one at a time, so that a bad one fails once
};

}  // namespace allot
