#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "common/system/stopwatch.h"

namespace allot::stream {

// Says how far a transfer has got, twice a second. A quick one says nothing.
class Progress {
 public:
  // An empty line takes the last one back.
  using Show = std::function<void(const std::string& line)>;

  explicit Progress(Show show = nullptr) : show_(std::move(show)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  // On standard error: in one line of a terminal, and elsewhere a line every few seconds.
  static Show for_user();

  void begin(std::string activity, std::uint64_t total);
  void add(std::uint64_t bytes);
  void say(const std::string& line);
  void clear();

 private:
  Show show_;
  std::string activity_;
  std::uint64_t total_ = 0;
  std::uint64_t done_ = 0;
  Stopwatch since_shown_;
  bool has_shown_ = false;
};

// "1.2G"
std::string format_bytes(std::uint64_t bytes);

}  // namespace allot::stream
