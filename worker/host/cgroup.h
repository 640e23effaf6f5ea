#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/time.h"
#include "common/system/fd.h"

namespace allot::worker {

// One group of cgroup v2. Any controller may be missing, so setting and reading say whether they could.
class Cgroup {
 public:
  static Result<Cgroup> open(std::string path);
  static Result<Cgroup> open_or_create(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int fd() const { return directory_.get(); }

  bool set(const char* file, std::string_view value) const;
  [[nodiscard]] std::string text(const char* file) const;
  // A file's one number, or the number on its line "KEY NUMBER".
  [[nodiscard]] std::optional<std::int64_t> number(const char* file, std::string_view key = {}) const;

  [[nodiscard]] std::optional<Duration> cpu_time() const;

  void kill() const { set("cgroup.kill", "1"); }
  // With the groups beneath it. False while it has processes.
  bool remove() const;

 private:
  Cgroup(std::string path, Fd directory) : path_(std::move(path)), directory_(std::move(directory)) {}

  std::string path_;
  Fd directory_;
};

// The number that follows `key` at the start of a line, as in many files of /proc and /sys.
std::optional<std::int64_t> number_after(std::string_view text, std::string_view key = {});

}  // namespace allot::worker
