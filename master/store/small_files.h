#pragma once

#include <cstddef>
#include <future>
#include <span>

#include <rocksdb/db.h>

namespace allot {

// Merges a database's small files in the background. Most keys only rise, so no flushed file overlaps another, and
// RocksDB would keep each as it is: thousands for a million jobs. Its destructor waits for a merge that is under way.
class SmallFileMerger {
 public:
  // Call it before each write. It may start a merge, and fails if the last one met a fault of the disk. The database
  // must then be reopened.
  rocksdb::Status advance(std::size_t bytes, rocksdb::DB& db, std::span<rocksdb::ColumnFamilyHandle* const> families);

 private:
  std::size_t written_ = 0;  // since it last looked
  std::future<rocksdb::Status> merging_;
};

}  // namespace allot
