#include "common/system/log.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::log {
namespace {

thread_local int destination = STDERR_FILENO;

// The variable is inherited by programs whose stderr has been sent elsewhere.
bool stderr_is_journal() {
  struct stat facts{};
  return ::fstat(STDERR_FILENO, &facts) == 0 &&
         environment_variable("JOURNAL_STREAM") == fmt::format("{}:{}", facts.st_dev, facts.st_ino);
}

}  // namespace

void direct_to(int fd) { destination = fd; }
int descriptor() { return destination; }

void write(Level level, std::string_view text) {
  // The journal keeps the time itself, and reads the level from a prefix.
  static const bool has_journal = stderr_is_journal();
  const bool to_journal = has_journal && destination == STDERR_FILENO;
  const std::string_view word = level == Level::error ? "error: " : level == Level::warning ? "warning: " : "";
  const std::string lead = to_journal ? fmt::format("<{}>", std::to_underlying(level))
                                      : fmt::format("{} {}", format_time(system_time()), word);
  std::ignore = write_all(destination, lead + printable(text) + "\n");
}

}  // namespace allot::log
