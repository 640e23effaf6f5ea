#pragma once

#include <memory>
#include <string>

#include "common/model/error.h"
#include "master/store/committer.h"
#include "master/store/tables.h"

namespace rocksdb {
class Env;
}

namespace allot {

struct StoreOptions {
  // Opens a damaged store as far as it is whole, after copying it aside.
  bool salvage = false;
  rocksdb::Env* environment = nullptr;  // for tests that lose what was not synced
};

// The tables, in RocksDB. For one thread.
class Store final : public Tables, public Committer {
 public:
  // Refuses a newer format untouched, and a store that lacks anything it once committed.
  static Result<std::unique_ptr<Store>> open(const std::string& directory, StoreOptions options = {});
  ~Store() override;

  void put(Table table, std::string_view key, std::string_view value) override;
  void erase(Table table, std::string_view key) override;
  [[nodiscard]] std::optional<std::string> get(Table table, std::string_view key) const override;
  [[nodiscard]] std::optional<std::string> get_floor(Table table, std::string_view key) const override;
  void scan(Table table, std::string_view from, const Visitor& visit) const override;
  void scan_between(Table table, std::string_view from, std::string_view before, const Visitor& visit) const override;
  [[nodiscard]] std::unique_ptr<Snapshot> snapshot() const override;
  // False for one that a later version added.
  [[nodiscard]] static bool has(Table table);

  // Makes all that is staged durable, whole or not at all, with one fsync. After a StoreFailure, drop the store.
  // Returns whether anything was staged.
  bool commit();
  void commit_then(Then then) override { then(commit()); }

 private:
  struct Database;
  explicit Store(std::unique_ptr<Database> database);
  std::unique_ptr<Database> database_;
};

}  // namespace allot
