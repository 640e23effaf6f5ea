#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/model/error.h"
#include "common/model/standby.h"
#include "common/site/site.h"

// What a master and its standby say to each other, and what each keeps of it.
//
//   Enrol -> Enrolment              once, with the key of a standby's token
//   Report                          from the standby, after each commit and as its heartbeat
//   Open, Rows..., Beat...          from the master: a stream, numbered from 1
//
// A standby asks for a stream by naming a new session. After a gap it names another, so nothing is ever repeated.
namespace allot::replication {

// Names the contents of a store: two with the same position hold the same rows.
struct Position {
  std::uint64_t epoch = 0;  // all four are of the last batch
  std::uint64_t sequence = 0;
  std::uint64_t writer = 0;  // random, since a master that restarts may use a sequence number again
  Time time;
  bool operator==(const Position&) const = default;
};

// A row of the store, and so the same on both hosts at the same position.
struct Agreement {
  Term term;
  SiteFailover failover;
  bool failover_is_changing = false;     // meanwhile the standby does not take over by itself
  std::vector<std::string> former_keys;  // of the last few standbys that were removed or replaced
  bool operator==(const Agreement&) const = default;
};

struct Member {
  std::string host;
  std::string endpoint;  // "tcp://head:7118"
  std::string key;       // the public half
};

// What one of the two hosts knows of itself. It is kept beside the store, and is never copied.
struct Membership {
  std::uint32_t seat = 0;   // 0 or 1: it leads only in epochs of this parity, so no epoch has two masters
  std::uint64_t epoch = 0;  // the highest that it knows of
  Member self;
  Member peer;
  std::string secret_key;       // of `self`
  std::string cluster_key;      // the secret one, which both hosts show to workers
  std::string listen;           // "0.0.0.0:7118"
  bool has_copy = false;        // its store is one that a master has had
  bool master_stopped = false;  // in order, and with nothing that the copy lacks
  bool dismissed = false;
};

struct Row {
  std::uint8_t table = 0;
  std::string key;
  std::string value;
  bool erased = false;
};

// From the standby

struct Report {
  std::optional<Position> position;  // of its store; none while it has no copy, or is making one
  bool wants_to_lead = false;        // asks the master for a Goodbye
  bool leaving = false;              // the master need not wait for it
  Term term;                         // of its store
  bool master_had_it = false;        // the last batch too is known to have been on the master's disk
};

// From the master

struct Open {
  bool copy = false;  // the rows go into a new store, until Copied
};

// A batch, or the next part of a copy. Batches go on during a copy, and each part is as of the batch before it.
struct Rows {
  std::vector<Row> rows;
  bool incomplete = false;  // the batch goes on in the next frame
};

struct Copied {};

// Outside a stream too, with the number 0.
struct Beat {
  Term term;
};

// The master has stopped, and will not go on alone before it has heard from its standby again.
struct Goodbye {};

// The standby has been removed. Outside a stream too, since it may have been away, and may think itself the master.
struct Dismissed {};

struct Envelope {
  std::uint64_t epoch = 0;
  std::uint64_t nonce = 0;  // the master's, which a Report echoes, so that a late one is known for late
  std::uint64_t session = 0;
  std::uint64_t stream = 0;  // 0 in a Report: it asks for one
  std::uint64_t number = 0;  // in a Report: of the last frame that it has taken in
  std::variant<Report, Open, Rows, Copied, Beat, Goodbye, Dismissed> body;
};

// Joining

struct Enrol {
  Member self;
  std::string master_endpoint;  // as the standby has reached it
  Uid uid{};
  bool serves_everyone = false;
  std::string release;
  std::string worker_key;  // the public half of a token for one of its workers
};

struct Enrolment {
  std::optional<Error> refusal;
  Membership membership;  // but for what only the standby knows
};

}  // namespace allot::replication
