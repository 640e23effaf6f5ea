#pragma once

#include <memory>

#include <rocksdb/db.h>
#include <rocksdb/version.h>

namespace allot {

// DB::Open(), whose last parameter has another type from RocksDB 10 on.
template <class... Args>
rocksdb::Status open_database(std::unique_ptr<rocksdb::DB>& database, const Args&... arguments) {
#if ROCKSDB_MAJOR >= 10
  return rocksdb::DB::Open(arguments..., &database);
#else
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = rocksdb::DB::Open(arguments..., &opened);
  database.reset(opened);
  return status;
#endif
}

}  // namespace allot
