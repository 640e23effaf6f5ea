#pragma once

#include <utility>
#include <vector>

#include "master/replication/messages.h"
#include "master/replication/replica_host.h"

namespace allot::replication {

// The host's store. While it records, it also keeps each write for the standby.
class RecordedTables final : public Tables {
 public:
  explicit RecordedTables(ReplicaHost& host) : host_(host) {}

  void record(bool on) {
    recording_ = on;
    rows_.clear();
  }
  [[nodiscard]] bool has_rows() const { return !rows_.empty(); }
  [[nodiscard]] std::vector<Row> take_rows() { return std::exchange(rows_, {}); }

  void put(Table table, std::string_view key, std::string_view value) override {
    host_.store().put(table, key, value);
    if (recording_) {
      rows_.push_back({.table = std::to_underlying(table), .key = std::string{key}, .value = std::string{value}});
    }
  }
  void erase(Table table, std::string_view key) override {
    host_.store().erase(table, key);
    if (recording_) {
      rows_.push_back({.table = std::to_underlying(table), .key = std::string{key}, .erased = true});
    }
  }
  [[nodiscard]] std::optional<std::string> get(Table table, std::string_view key) const override {
    return host_.store().get(table, key);
  }
  [[nodiscard]] std::optional<std::string> get_floor(Table table, std::string_view key) const override {
    return host_.store().get_floor(table, key);
  }
  void scan(Table table, std::string_view from, const Visitor& visit) const override {
    host_.store().scan(table, from, visit);
  }
  void scan_between(Table table, std::string_view from, std::string_view before, const Visitor& visit) const override {
    host_.store().scan_between(table, from, before, visit);
  }
  [[nodiscard]] std::unique_ptr<Snapshot> snapshot() const override { return host_.store().snapshot(); }

 private:
  ReplicaHost& host_;
  bool recording_ = false;
  std::vector<Row> rows_;
};

}  // namespace allot::replication
