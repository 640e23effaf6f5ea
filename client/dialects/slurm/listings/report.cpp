#include "client/dialects/slurm/listings/report.h"

#include <thread>

#include "client/dialects/slurm/output/json_listing.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

Options options_of_every_listing() {
  return {always("--local --federation", "", "This cluster, which is all that there is"),
          refused("--yaml", "[VERSION]", "squeue, sinfo and sacct have --json, which a YAML parser reads too")};
}

}  // namespace

Options Report::options() {
  const auto parse_seconds = [](const std::string& text) -> Result<Duration> {
    const std::uint32_t seconds = TRY(parse_positive(text));
    return std::chrono::seconds{seconds};
  };
  const Options own{
      honoured("-h --noheader", "", "Print no header", assign(header, false)),
      honoured("-l --long", "", "Print more fields", assign(long_form, true)),
      honoured("-i --iterate", "SECONDS", "Print it again at this interval", store(interval, parse_seconds)),
      always("-a --all", "", "Include hidden partitions; none is"),
      always("--hide", "", "Leave out hidden partitions; none is"),
      honoured("-v --verbose", "", "Say which settings are in force", effect([this](const Given&) { ++verbosity; })),
      json_option(json),
  };
  return own + options_of_every_listing();
}

void Report::tell_settings(Settings settings) const {
  if (verbosity == 0) {
    return;
  }
  extend(settings, {{"iterate", std::to_string(whole_seconds(interval.value_or(Duration{})))},
                    {"verbose", std::to_string(verbosity)}});
  for (const auto& [name, value] : settings) {
    if (!value.empty()) {
      tell(fmt::format("{:10} = {}", name, value));
    }
  }
}

Result<int> Report::run(const std::function<Result<>()>& print) const {
  while (true) {
    if (header && !json && (long_form || interval)) {
      print_line("{}", format_time(wall_clock(), "%a %b %d %H:%M:%S %Y"));
    }
    TRY(print());
    if (!interval) {
      return 0;
    }
    print_text("\n");
    flush_output();
    std::this_thread::sleep_for(*interval);
  }
}

Options listing_options() {
  return options_of_every_listing() + Options{warned("-v --verbose", "", "there is nothing more to say")};
}

Option without_json() { return refused("--json", "[VERSION]", "allot shares has --json"); }

}  // namespace allot::slurm
