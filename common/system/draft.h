#pragma once

#include <sys/types.h>

#include <string>

#include "common/system/files.h"

namespace allot {

// A file that takes its name only once it is whole. Dropped before that, it leaves nothing.
class Draft {
 public:
  static Result<Draft> of(const std::string& path, mode_t mode);
  Draft(Draft&& other) noexcept = default;
  Draft& operator=(Draft&&) = delete;
  ~Draft();

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] const std::string& working_path() const { return working_path_; }
  Result<> publish(Survive survive);

 private:
  Draft(std::string path, std::string working_path, Fd file)
      : path_(std::move(path)), working_path_(std::move(working_path)), file_(std::move(file)) {}

  std::string path_;
  std::string working_path_;
  Fd file_;  // until it is published
};

// Makes the names in it survive a power cut.
Result<> sync_directory(const std::string& path);

}  // namespace allot
