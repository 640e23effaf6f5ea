#pragma once

#include <cstdint>
#include <string>

namespace allot {

// Keeps a full disk from stopping the master. New jobs are refused well before it is full, and a ballast file is
// given up if something else fills it, so that ends and cancellations can still be written.
class DiskReserve {
 public:
  explicit DiskReserve(std::string directory) : directory_(std::move(directory)) {}

  // Takes the ballast back on first, if it was given up.
  [[nodiscard]] bool admits(std::uint64_t bytes);
  // Opening writes, and RocksDB does not survive every failure to. Gives up the ballast if need be.
  [[nodiscard]] bool free_space_to_open();

 private:
  [[nodiscard]] std::uint64_t free_bytes() const;
  [[nodiscard]] std::string ballast() const { return directory_ + "/ballast"; }

  std::string directory_;
  bool ballasted_ = false;
};

}  // namespace allot
