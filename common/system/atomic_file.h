#pragma once

#include <sys/types.h>

#include <string>

#include "common/system/files.h"

namespace allot {

// A file that is written under a temporary name, and renamed by publish(). Dropped before that, it leaves nothing.
class AtomicFile {
 public:
  static Result<AtomicFile> create(const std::string& path, mode_t mode);
  AtomicFile(AtomicFile&& other) noexcept = default;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] const std::string& working_path() const { return working_path_; }
  Result<> publish(Survive survive);

 private:
  AtomicFile(std::string path, std::string working_path, Fd file)
      : path_(std::move(path)), working_path_(std::move(working_path)), file_(std::move(file)) {}

  std::string path_;
  std::string working_path_;
  Fd file_;  // until it is published
};

// Makes the names in it survive a power cut.
Result<> sync_directory(const std::string& path);

}  // namespace allot
