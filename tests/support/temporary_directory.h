#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "common/system/files.h"

namespace allot {

class TemporaryDirectory {
 public:
  TemporaryDirectory() { EXPECT_NE(::mkdtemp(path_.data()), nullptr); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_from(path_, name); }

  void write(std::string_view name, std::string_view text) const {
    EXPECT_TRUE(make_directories(parent_of(*this / name), 0755));
    EXPECT_TRUE(replace_file(*this / name, text, 0644));
  }

 private:
  std::string path_ = testing::TempDir() + "allot-test-XXXXXX";
};

}  // namespace allot
