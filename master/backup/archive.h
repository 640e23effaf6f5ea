#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/model/error.h"
#include "common/model/time.h"
#include "master/store/tables.h"

// A backup file: the line "allot backup", and then blocks of rows. Each block is its length (4 bytes, big-endian), an
// ArchiveBlock, and a digest of those two and the digest before. It holds none of RocksDB's files, so making one needs
// no flush and no room on the master's disk, and reads back every row.
namespace allot {

struct ArchivedRow {
  std::uint8_t table = 0;
  std::string key;
  std::string value;
};

struct ArchiveBlock {
  std::uint32_t store_format = 0;
  Time taken;
  std::vector<ArchivedRow> rows;
  bool last = false;
};

// Makes the file a little at a time.
class ArchiveWriter {
 public:
  ArchiveWriter(std::unique_ptr<Snapshot> snapshot, Time now);

  std::string next_piece();
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] bool done() const { return !snapshot_ && unsent_.empty(); }

 private:
  void add_block();

  std::unique_ptr<Snapshot> snapshot_;
  Time taken_;
  std::string digest_;
  std::string unsent_;
  std::uint64_t offset_ = 0;
};

// Gives the next so many bytes, or fewer at the end.
using ByteSource = std::function<Result<std::string>(std::size_t count)>;

// Visits each block once it is checked. Only success says that the file is whole; it returns when that was taken.
Result<Time> read_archive(const ByteSource& read, const std::function<Result<>(const ArchiveBlock&)>& visit);

}  // namespace allot
