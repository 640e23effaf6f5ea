#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/system/fd.h"
#include "worker/protocol/records.h"

namespace allot::worker {

// The runs that a node knows, one to a page of one file. A page is overwritten in place by one system call, so a
// killed writer never leaves half a record, and a full disk cannot lose the end of a run that has begun. A run's
// supervisor is the only writer of its page, and after that the worker is.
//
// Nothing is synced: what a power cut loses is covered by the boot id.
class RunJournal {
 public:
  static Result<RunJournal> open(const std::string& path);
  // For the worker: makes the file if it is missing, and drops what is damaged.
  static Result<RunJournal> open_or_create(const std::string& path);

  // Changes whenever records may have been lost.
  [[nodiscard]] std::uint64_t identity() const;
  [[nodiscard]] std::vector<RunRecord> records() const;
  [[nodiscard]] std::optional<RunRecord> read(std::uint32_t page) const;

  Result<> write(const RunRecord& record) const;
  void erase(std::uint32_t page) const;

 private:
  explicit RunJournal(Fd file) : file_(std::move(file)) {}
  [[nodiscard]] std::uint32_t page_count() const;

  Fd file_;
};

}  // namespace allot::worker
