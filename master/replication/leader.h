#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

#include "master/replication/local_state.h"
#include "master/replication/recorded_tables.h"
#include "master/replication/shipper.h"

namespace allot::replication {

// The master of a pair. It decides whether a turn waits for the standby, and when it is the master no longer.
class Leader {
 public:
  // `role` is master or asking.
  Leader(LocalState& local, RecordedTables& tables, Role role, Time now);

  [[nodiscard]] Role role() const { return role_; }

  void on_frame(const Envelope& envelope, Time now);
  void on_reading(const Reading& reading, Time now);
  void advance(Time now);
  [[nodiscard]] Time wake_at() const;
  [[nodiscard]] std::optional<EtcdOrders::Swap> swap() const;
  void resign();

  // Commits what is staged, with any change of the agreement that is due.
  void commit_then(Committer::Then then, const SiteFailover& failover);
  [[nodiscard]] bool is_waiting() const { return !held_.empty(); }
  void dismiss() { dismissing_ = true; }
  [[nodiscard]] bool has_dismissed() const { return sent_dismissal_ && held_.empty(); }
  [[nodiscard]] StandbyView view() const;

 private:
  struct Held {
    std::uint64_t sequence = 0;
    bool wrote = false;
    Committer::Then then;
  };

  void keep_time(Time now);
  void on_report(const Envelope& envelope, const Report& report);
  void step_down(std::string_view why);
  void doubt_own_store(std::string_view why);
  void agree(const SiteFailover& failover);
  void release();
  void note_copy_state();

  [[nodiscard]] const Term& term() const { return local_.agreement.term; }
  [[nodiscard]] Term next_term() const { return {term().epoch, term().generation + 1, !term().in_sync}; }
  [[nodiscard]] bool has_asked_enough() const;
  [[nodiscard]] bool is_overdue() const;
  [[nodiscard]] bool wants_to_go_alone() const;
  [[nodiscard]] bool may_go_alone() const;

  LocalState& local_;
  RecordedTables& tables_;
  Role role_;
  Time now_;
  Shipper shipper_;
  std::deque<Held> held_;
  std::uint64_t writer_;
  std::uint64_t first_sequence_;   // what its store had when it began
  std::uint64_t agreed_sequence_;  // of the last change of the agreement
  Time next_beat_;
  std::optional<Time> owed_since_;  // a report
  bool heard_ = false;              // from the standby, since it began or was paused
  std::optional<Time> etcd_empty_since_;
  bool standby_left_ = false;
  bool etcd_says_alone_ = false;
  bool dismissing_ = false;
  bool sent_dismissal_ = false;
  CopyState copy_state_ = CopyState::away;
  Time copy_state_since_;
};

}  // namespace allot::replication
