#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace allot {

// Of a store, and of a backup of it. It goes up with any change that old data cannot be read under.
inline constexpr int store_format = 1;

// Each is a column family, so that the tombstones of the busy ones never slow the others. Only ever append.
enum class Table : std::uint8_t {
  settings,           // name -> one of a kind: counters, the site file, the master's key
  jobs,               // id -> what was submitted
  payloads,           // hash -> a script, or an environment
  receipts,           // user, request key -> the ids it was given
  progress,           // id -> an active job's state
  runs,               // task -> its attempt under way
  steps,              // task, step -> a step under way
  finished,           // id -> a finished job's tally
  finish_times,       // time, id -> the same
  endings,            // first task -> how it ended for good
  attempts,           // task, attempt -> how one that was requeued ended
  nodes,              // name
  tokens,             // public key
  windows,            // id
  usage,              // user, account
  events,             // sequence number -> a change of state
  failures,           // first task -> how many tasks: the endings that are not a success, but for a job's first
  payload_uses,       // hash -> how many jobs refer to it
  dependents,         // task, id... -> nothing: those jobs' requests name the task
  charges,            // length, end, task, attempt -> an attempt that has ended
  totals,             // series, time, user, queue, node, account -> the charges, rolled up
  history,            // slot -> a sample for the dashboard's charts
  submissions,        // user, request key -> a large submission and its pieces, until they are in the queue
  deliveries,         // id -> a message that has not been sent yet
  scattered_endings,  // first task -> how many ranges of tasks, which lie close together, ended without running
  step_records,       // task, attempt, step -> a step, from its start until its job is pruned
  notices,            // owner, kind -> notices that wait to be mailed, and how much has been
  api_tokens,         // hash -> a user's token
};

// The one exception of the master. What is in memory may now be ahead of the disk, so it is all built again.
class StoreFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Every row of every table, as of one commit. It must not outlive the tables, and may throw StoreFailure.
class Snapshot {
 public:
  // Returns whether to go on.
  using Visitor = std::function<bool(Table table, std::string_view key, std::string_view value)>;

  virtual ~Snapshot() = default;

  // Goes on after the last row that was visited. Returns false once none is left.
  virtual bool read_on(const Visitor& visit) = 0;
};

// Sorted tables of bytes, as the master's core sees its store. A write is only staged: later reads see it, and the
// core's caller commits all that is staged before it sends anything. Any call may throw StoreFailure.
class Tables {
 public:
  // Returns whether to go on. It must not write.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~Tables() = default;

  virtual void put(Table table, std::string_view key, std::string_view value) = 0;
  virtual void erase(Table table, std::string_view key) = 0;

  [[nodiscard]] virtual std::optional<std::string> get(Table table, std::string_view key) const = 0;
  // The value of the last key that is not after `key`.
  [[nodiscard]] virtual std::optional<std::string> get_floor(Table table, std::string_view key) const = 0;
  virtual void scan(Table table, std::string_view from, const Visitor& visit) const = 0;
  // For tables that are erased from in bulk: a store must step over what it has lately erased, but only up to `before`.
  virtual void scan_between(Table table, std::string_view from, std::string_view before, const Visitor& visit) const {
    scan(table, from, [&](std::string_view key, std::string_view value) { return key < before && visit(key, value); });
  }
  // Without what is only staged. It copies nothing.
  [[nodiscard]] virtual std::unique_ptr<Snapshot> snapshot() const = 0;
};

}  // namespace allot
