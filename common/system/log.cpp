#include "common/system/log.h"

#include <unistd.h>

#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::log {

void write(Level level, std::string_view text) {
  // The journal keeps the time itself, and reads the level from a prefix.
  static const bool to_journal = environment_variable("JOURNAL_STREAM").has_value();
  const std::string_view word = level == Level::error ? "error: " : level == Level::warning ? "warning: " : "";
  const std::string lead = to_journal ? fmt::format("<{}>", std::to_underlying(level))
                                      : fmt::format("{} {}", format_time(wall_clock()), word);
  std::ignore = write_all(STDERR_FILENO, lead + printable(text) + "\n");
}

}  // namespace allot::log
