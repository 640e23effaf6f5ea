#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "master/replication/local_state.h"

namespace allot::replication {

// The standby's end of the stream. It writes what comes, and reports only what is on its disk.
class Follower {
 public:
  Follower(LocalState& local, Time now);

  void on_frame(Envelope envelope, Time now);
  // Commits what has come, and reports.
  void advance(Time now);
  [[nodiscard]] Time wake_at() const { return next_report_; }
  void resign();
  // Before it leads: gives up a copy that is not whole.
  void stop();

  // Asks the master to stop. Once that has, its next start gets no answer.
  void ask_to_lead(bool asks);

  // When a master last spoke, or else when this began.
  [[nodiscard]] Time heard_at() const { return heard_at_; }
  [[nodiscard]] const Term& latest_term() const { return latest_term_; }
  // The last term of a master that has stepped down for the next epoch, and is a standby too.
  [[nodiscard]] const std::optional<Term>& yielded_term() const { return yielded_term_; }
  // Whether it has run without a pause since the master last told it its term.
  [[nodiscard]] bool has_kept_watch() const { return has_kept_watch_; }
  [[nodiscard]] bool is_copying() const { return copy_ != nullptr; }

 private:
  void keep_time(Time now);
  void begin_session();
  [[nodiscard]] bool is_next(const Envelope& envelope);
  void take(const Open& open);
  void take(Rows rows);
  void take(Copied copied);
  void take(const Beat& beat);
  void take(Goodbye goodbye);
  void take(Dismissed dismissed);
  void take(const Report& /*never*/) {}
  void commit();
  void report(bool leaving);

  LocalState& local_;
  Time now_;
  Time heard_at_;
  Time next_report_;
  std::uint64_t nonce_ = 0;
  std::uint64_t session_;
  std::uint64_t stream_ = 0;
  std::uint64_t received_ = 0;
  std::vector<Row> batch_;  // until it is complete
  Tables* copy_ = nullptr;
  bool has_staged_ = false;
  Term latest_term_;
  std::optional<Term> yielded_term_;
  bool has_kept_watch_ = false;
  bool master_had_it_;
  bool wants_to_lead_ = false;
};

}  // namespace allot::replication
