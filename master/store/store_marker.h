#pragma once

#include <cstdint>
#include <string>

#include "common/system/fd.h"

namespace allot {

// Two small files beside the database that say what to expect of it.
//
//   format     the version, which is read without opening, and so without touching, a database we may not know
//   committed  a sequence number that the database has reached
//
// RocksDB takes a log that was cut short or deleted for a crash in mid-write. `committed` tells the two apart: it is
// written after each fsync, so it may lag but is never ahead.
class StoreMarker {
 public:
  static Result<StoreMarker> read(const std::string& directory);

  [[nodiscard]] bool is_new() const { return is_new_; }
  [[nodiscard]] std::string store_path() const { return directory_ + "/store"; }

  // Checks the database's sequence number once it is open.
  Result<> accept(std::uint64_t sequence, bool even_if_short);
  void record_commit(std::uint64_t sequence) const;

  [[nodiscard]] Error damaged(std::string_view how) const;
  [[nodiscard]] Result<> copy_store_aside() const;

 private:
  std::string directory_;
  bool is_new_ = false;
  std::uint64_t committed_ = 0;
  Fd committed_file_;
};

}  // namespace allot
