#include "master/store/small_files.h"

#include <chrono>
#include <string>
#include <system_error>
#include <vector>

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

void merge_small_files(rocksdb::DB& db, std::span<rocksdb::ColumnFamilyHandle* const> families) {
  rocksdb::CompactionOptions options;
  options.compression = rocksdb::kLZ4Compression;
  for (rocksdb::ColumnFamilyHandle* family : families) {
    rocksdb::ColumnFamilyMetaData table;
    db.GetColumnFamilyMetaData(family, &table);
    for (const rocksdb::LevelMetaData& level : table.levels) {
      if (const std::vector<std::string> names = small_neighbours(level); level.level > 0 && !names.empty()) {
        // It fails if RocksDB has taken one of them meanwhile. A fault of the disk fails the next commit too.
        db.CompactFiles(options, family, names, level.level).PermitUncheckedError();
      }
    }
  }
}

}  // namespace

void SmallFileMerger::note_written(std::size_t bytes, rocksdb::DB& db,
                                   std::span<rocksdb::ColumnFamilyHandle* const> families) {
  written_ += bytes;
  if (written_ < bytes_between_looks ||
      (merging_.valid() && merging_.wait_for(std::chrono::seconds{0}) != std::future_status::ready)) {
    return;
  }
  written_ = 0;
  try {
    merging_ = std::async(std::launch::async, merge_small_files, std::ref(db), families);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): with no thread to be had, a later look will do
  }
}

}  // namespace allot
