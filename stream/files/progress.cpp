#include "stream/files/progress.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "common/system/files.h"
#include "common/text/units.h"

namespace allot::stream {

Progress::Show Progress::for_user() {
  if (::isatty(STDERR_FILENO) != 0) {
    return [](const std::string& line) { std::ignore = write_all(STDERR_FILENO, "\r\x1b[K" + line); };
  }
  return [since = std::optional<Stopwatch>{}](const std::string& line) mutable {
    if (!line.empty() && (!since || since->elapsed() >= std::chrono::seconds{5})) {
      since.emplace();
      std::ignore = write_all(STDERR_FILENO, fmt::format("allot: {}\n", line));
    }
  };
}

void Progress::begin(std::string activity, std::uint64_t total) {
  activity_ = std::move(activity);
  total_ = total;
  done_ = 0;
}

void Progress::add(std::uint64_t bytes) {
  done_ += bytes;
  if (show_ && total_ > 0 && since_shown_.elapsed() >= std::chrono::milliseconds{500}) {
    const std::uint64_t done = std::min(done_, total_);
    say(fmt::format("{}: {} of {} ({}%)", activity_, format_bytes(done), format_bytes(total_), done * 100 / total_));
  }
}

void Progress::say(const std::string& line) {
  if (show_) {
    show_(line);
    has_shown_ = true;
    since_shown_.lap();
  }
}

void Progress::clear() {
  if (std::exchange(has_shown_, false)) {
    show_("");
  }
}

std::string format_bytes(std::uint64_t bytes) {
  return format_size_roughly(Megabytes{static_cast<std::int64_t>((bytes >> 20U) + (bytes % (1U << 20U) != 0 ? 1 : 0))});
}

}  // namespace allot::stream
