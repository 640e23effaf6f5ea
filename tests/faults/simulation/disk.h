#pragma once

#include <cstdint>

#include "master/store/tables.h"
#include "tests/support/memory_tables.h"

namespace allot::faults {

// What the master's store is kept on.
class Disk {
 public:
  virtual ~Disk() = default;

  virtual Tables& tables() = 0;
  virtual void commit() = 0;
  // If it cannot tell, it says yes.
  [[nodiscard]] virtual bool has_staged() const { return true; }
  // What was staged is gone, and tables() must be asked for again.
  virtual void crash() = 0;
  // If it can, it throws StoreFailure in place of the write after so many, unless a crash comes first.
  virtual void fail_after(std::uint32_t /*writes*/) {}
};

class MemoryDisk final : public Disk {
 public:
  Tables& tables() override { return tables_; }
  void commit() override { tables_.commit(); }
  [[nodiscard]] bool has_staged() const override { return tables_.has_staged(); }
  void crash() override { tables_.crash(); }
  void fail_after(std::uint32_t writes) override { tables_.fail_after(writes); }

 private:
  MemoryTables tables_;
};

}  // namespace allot::faults
