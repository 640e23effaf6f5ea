#include "master/store/small_files.h"

#include <chrono>
#include <string>
#include <system_error>
#include <vector>

#include <rocksdb/version.h>

namespace allot {
namespace {

constexpr std::size_t bytes_between_looks = 4U << 20U;
constexpr std::size_t small_file_bytes = 1U << 20U;
constexpr std::size_t fewest_merged = 16;
constexpr std::size_t most_merged = 64;  // so that closing the store never waits long

// The first stretch of neighbours that is worth merging, or none.
std::vector<std::string> small_neighbours(const rocksdb::LevelMetaData& level) {
  std::vector<std::string> names;
  for (const rocksdb::SstFileMetaData& file : level.files) {
    if (file.size < small_file_bytes && !file.being_compacted && names.size() < most_merged) {
      names.push_back(file.name);
    } else if (names.size() >= fewest_merged) {
      break;
    } else {
      names.clear();
    }
  }
  return names.size() >= fewest_merged ? names : std::vector<std::string>{};
}

// If the manifest names the merged file but cannot be synced, RocksDB 7 deletes that file, and the store is damaged. So
// after a fault of the disk, nothing is deleted until the store is reopened.
rocksdb::Status merge(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family, const std::vector<std::string>& names,
                      int level) {
  rocksdb::CompactionOptions options;
  options.compression = rocksdb::kLZ4Compression;
  db.DisableFileDeletions().PermitUncheckedError();
  // Any other failure means that RocksDB has taken one of the files meanwhile.
  if (rocksdb::Status status = db.CompactFiles(options, family, names, level); status.IsIOError()) {
    return status;
  }
#if ROCKSDB_MAJOR >= 9
  return db.EnableFileDeletions();
#else
  return db.EnableFileDeletions(/*force=*/false);
#endif
}

rocksdb::Status merge_small_files(rocksdb::DB& db, std::span<rocksdb::ColumnFamilyHandle* const> families) {
  for (rocksdb::ColumnFamilyHandle* family : families) {
    rocksdb::ColumnFamilyMetaData table;
    db.GetColumnFamilyMetaData(family, &table);
    for (const rocksdb::LevelMetaData& level : table.levels) {
      if (const std::vector<std::string> names = small_neighbours(level); level.level > 0 && !names.empty()) {
        if (rocksdb::Status status = merge(db, family, names, level.level); !status.ok()) {
          return status;
        }
      }
    }
  }
  return {};
}

}  // namespace

rocksdb::Status SmallFileMerger::advance(std::size_t bytes, rocksdb::DB& db,
                                         std::span<rocksdb::ColumnFamilyHandle* const> families) {
  written_ += bytes;
  if (merging_.valid()) {
    return merging_.wait_for(std::chrono::seconds{0}) == std::future_status::ready ? merging_.get() : rocksdb::Status{};
  }
  if (written_ >= bytes_between_looks) {
    written_ = 0;
    try {
      merging_ = std::async(std::launch::async, merge_small_files, std::ref(db), families);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): there is no thread now, and it can wait
    }
  }
  return {};
}

}  // namespace allot
