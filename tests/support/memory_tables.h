#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "master/store/tables.h"

namespace allot {

// Tables that can crash: what was staged and not committed is then gone.
class MemoryTables final : public Tables {
 public:
  void put(Table table, std::string_view key, std::string_view value) override {
    prepare_write(table, key);
    rows_[Key{table, key}] = value;
  }
  void erase(Table table, std::string_view key) override {
    prepare_write(table, key);
    rows_.erase(Key{table, key});
  }
  [[nodiscard]] std::optional<std::string> get(Table table, std::string_view key) const override {
    const auto row = rows_.find(Key{table, key});
    return row == rows_.end() ? std::nullopt : std::optional{row->second};
  }
  [[nodiscard]] std::optional<std::string> get_floor(Table table, std::string_view key) const override {
    const auto row = std::make_reverse_iterator(rows_.upper_bound(Key{table, key}));
    return row == rows_.rend() || row->first.first != table ? std::nullopt : std::optional{row->second};
  }
  void scan(Table table, std::string_view from, const Visitor& visit) const override {
    auto row = rows_.lower_bound(Key{table, from});
    while (row != rows_.end() && row->first.first == table && visit(row->first.second, row->second)) {
      ++row;
    }
  }
  [[nodiscard]] std::unique_ptr<Snapshot> snapshot() const override {
    MemoryTables committed = *this;
    committed.crash();
    return std::make_unique<Copy>(std::move(committed.rows_));
  }

  [[nodiscard]] bool has_staged() const { return !undo_.empty(); }
  void commit() { undo_.clear(); }
  void fail_after(std::uint32_t writes) { writes_left_ = writes; }
  void crash() {
    writes_left_.reset();
    for (; !undo_.empty(); undo_.pop_back()) {
      if (const auto& [key, before] = undo_.back(); before) {
        rows_[key] = *before;
      } else {
        rows_.erase(key);
      }
    }
  }

 private:
  using Key = std::pair<Table, std::string>;

  struct Copy final : Snapshot {
    explicit Copy(std::map<Key, std::string> rows) : left(std::move(rows)) {}

    bool read_on(const Visitor& visit) override {
      while (const auto row = left.empty() ? decltype(left)::node_type{} : left.extract(left.begin())) {
        if (!visit(row.key().first, row.key().second, row.mapped())) {
          return true;
        }
      }
      return false;
    }

    std::map<Key, std::string> left;
  };

  void prepare_write(Table table, std::string_view key) {
    if (writes_left_ && (*writes_left_)-- == 0) {
      throw StoreFailure{"the disk failed"};
    }
    undo_.emplace_back(Key{table, key}, get(table, key));
  }

  std::map<Key, std::string> rows_;
  std::vector<std::pair<Key, std::optional<std::string>>> undo_;
  std::optional<std::uint32_t> writes_left_;
};

}  // namespace allot
