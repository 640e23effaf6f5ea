#include "worker/daemon/use_check.h"

#include <algorithm>

#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "worker/hardware/owner_signs.h"
#include "worker/host/user_cache.h"

namespace allot::worker {
namespace {

// Leads the process's answer, since a library may print too.
constexpr std::string_view use_prefix = "use:";

std::string use_of_host(const Options& options, Duration span) {
  if (path_exists(options.cluster.peer_file())) {
    return "it runs a master or the standby";
  }
  // A boot may clear the scratch directory.
  if (const auto job =
          job_with_kept_results(StateDirectory{options.cluster.worker_state(options.node)}, system_time())) {
    return fmt::format("it keeps results for `allot fetch {}`", *job);
  }
  // A pretended node is not this host.
  return options.role == Role::pretend ? "" : look_for_use(span);
}

}  // namespace

void UseCheck::start(Duration span) {
  if (children_.size() > 0) {
    return;
  }
  span = std::clamp<Duration>(span, std::chrono::seconds{1}, std::chrono::seconds{10});
  // Not by its path, where an upgrade may have put another release.
  std::vector<std::string> arguments{"/proc/self/exe", "--look-for-use", "--look-for=" + format_duration(span),
                                     "--dir=" + options_.cluster.path(), "--name=" + options_.node};
  if (options_.role == Role::pretend) {
    arguments.emplace_back("--pretend");
  }
  const auto started = children_.start({.spawn = {.arguments = std::move(arguments)},
                                        .input = "",
                                        .timeout = std::chrono::seconds{30},
                                        .name = "the check",
                                        .on_end = [this](const Result<std::string>& printed) { on_end(printed); }});
  if (!started) {
    on_end(fail(started.error()));
  }
}

void UseCheck::on_end(const Result<std::string>& printed) {
  for (const std::string& line : split(printed.value_or(""), '\n')) {
    if (line.starts_with(use_prefix)) {
      on_found_(line.substr(use_prefix.size()));
      return;
    }
  }
  on_found_("it cannot tell who uses it: " + (printed ? "the check gave no answer" : printed.error().cause));
}

void print_use(const Options& options, Duration span) {
  fmt::print("{}{}\n", use_prefix, printable(use_of_host(options, span)));
}

}  // namespace allot::worker
