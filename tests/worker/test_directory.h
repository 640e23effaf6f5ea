#pragma once

#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "common/system/files.h"
#include "common/system/host.h"
#include "worker/host/remove_tree.h"

namespace allot::worker {

class TestDirectory {
 public:
  TestDirectory() { EXPECT_TRUE(make_directories(path_, 0755)); }
  TestDirectory(const TestDirectory&) = delete;
  TestDirectory& operator=(const TestDirectory&) = delete;
  ~TestDirectory() { remove_tree(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_from(path_, name); }

  void write(std::string_view name, std::string_view text) const {
    EXPECT_TRUE(make_directories(parent_of(*this / name), 0755));
    EXPECT_TRUE(replace_file(*this / name, text, 0644));
  }

 private:
  std::string path_ = fmt::format("{}allot-unit-{:x}", testing::TempDir(), random_number());
};

}  // namespace allot::worker
