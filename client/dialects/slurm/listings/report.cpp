#include "client/dialects/slurm/listings/report.h"

#include <thread>

#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/units.h"

namespace allot::slurm {

Options Report::options() {
  const auto parse_seconds = [](const std::string& text) -> Result<Duration> {
    const std::uint32_t seconds = TRY(parse_positive(text));
    return std::chrono::seconds{seconds};
  };
  return {honoured("-h --noheader", "", "Print no header", assign(header, false)),
          honoured("-l --long", "", "Print more fields", assign(long_form, true)),
          honoured("-i --iterate", "SECONDS", "Print it again at this interval", store(interval, parse_seconds)),
          always("-a --all", "", "Include hidden partitions; none is"),
          always("--hide", "", "Leave out hidden partitions; none is")};
}

Result<int> Report::run(const std::function<Result<>()>& print) const {
  while (true) {
    if (header && (long_form || interval)) {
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
  return {always("--local --federation", "", "This cluster, which is all that there is"),
          warned("-v --verbose", "", "there is nothing more to say"),
          refused("--json", "[VERSION]", "allot's own listings have --json"),
          refused("--yaml", "[VERSION]", "allot's own listings have --json")};
}

}  // namespace allot::slurm
