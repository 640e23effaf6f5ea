#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "master/replication/local_state.h"

namespace allot::replication {

// The master's end of the stream. It holds a few megabytes at most: a standby that needs more gets a new copy.
class Shipper {
 public:
  // `now` is its owner's clock.
  Shipper(const LocalState& local, const Time& now);

  // Ends the stream. From now on only a Report that was written later counts.
  void renew_nonce();
  [[nodiscard]] bool is_fresh(const Envelope& report) const { return report.nonce == nonce_; }
  void close() { stream_.reset(); }

  // Of a fresh report. Returns whether the standby has taken in more.
  bool on_report(const Envelope& envelope, const Report& report);
  void ship(const Position& after, std::vector<Row> rows);
  // Outside the stream, if there is none.
  void send(decltype(Envelope::body) body);
  // Sends the next part of a copy. Nothing may be staged.
  void copy_on();
  [[nodiscard]] bool can_copy_on() const;

  [[nodiscard]] bool is_open() const { return stream_.has_value(); }
  // Whether the standby's store follows this stream, and so is not waiting for a copy.
  [[nodiscard]] bool is_followed() const { return stream_ && stream_->followed; }
  [[nodiscard]] bool is_copying() const { return stream_ && stream_->is_copy && !stream_->followed; }
  [[nodiscard]] bool is_owed_a_report() const { return !stream_ || !stream_->unreported.empty(); }
  // The standby was still following at this time, or later. None unless it follows.
  [[nodiscard]] std::optional<Time> followed_at() const;
  [[nodiscard]] bool is_nearly_level() const;
  // Whether the batch with this sequence number is known to be on the standby's disk.
  [[nodiscard]] bool has_arrived(std::uint64_t sequence) const { return arrived_ && *arrived_ >= sequence; }

 private:
  struct Batch {
    Position before;
    std::vector<Row> rows;
    std::size_t bytes = 0;
  };
  struct Cursor {
    std::uint8_t table = 0;
    std::string key;
  };
  struct Sent {
    std::size_t bytes = 0;
    Time time;
  };
  struct Stream {
    std::uint64_t session = 0;
    std::uint64_t id = 0;
    bool is_copy = false;
    std::optional<Cursor> rest;  // of the copy
    bool followed = false;
    std::uint64_t reported = 0;
    Time reported_was_sent;
    std::deque<Sent> unreported;  // the later frames
    std::size_t unreported_bytes = 0;
  };

  void open(std::uint64_t session, const std::optional<Position>& from);
  void send_batch(const std::vector<Row>& rows);

  const LocalState& local_;
  const Time& now_;
  std::uint64_t nonce_;
  Position latest_;
  std::deque<Batch> backlog_;
  std::size_t backlog_bytes_ = 0;
  std::optional<Stream> stream_;
  std::optional<std::uint64_t> arrived_;
};

}  // namespace allot::replication
