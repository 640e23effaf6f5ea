#pragma once

#include <string>

#include "common/system/fd.h"

namespace allot {

// A Unix socket's address holds 107 bytes. A longer path is reached through its directory, which this keeps open.
class SocketPath {
 public:
  static Result<SocketPath> to(const std::string& path);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  SocketPath(std::string text, Fd directory) : text_(std::move(text)), directory_(std::move(directory)) {}

  std::string text_;
  Fd directory_;
};

}  // namespace allot
