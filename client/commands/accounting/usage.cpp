#include <algorithm>

#include "client/commands/accounting/swf_export.h"
#include "client/commands/accounting/usage_formats.h"
#include "client/commands/entries.h"
#include "client/options/past_time.h"
#include "client/output/console.h"
#include "client/output/json_array.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

class UsageCommand : public Command {
  enum class Format { table, json, csv, swf };

  Usage usage() override {
    const auto choose = [this](Format format) -> Handler {
      return [this, format](const Given& /*given*/) -> Result<> {
        if (format_ != Format::table && format_ != format) {
          return fail("only one of --json, --csv and --swf can be given");
        }
        format_ = format;
        return {};
      };
    };
    return {
        .description =
            "Hours are what runs held, cut to the period, and USED is how much of that they kept busy. Running jobs "
            "and requeued attempts count. A TIME is a date, a time of day or a duration, which means that long ago.",
        .options =
            {
                honoured("--since", "TIME", "From this time; by default, from the beginning", store(since_)),
                honoured("--until", "TIME", "Up to this time; a date means the start of that day", store(until_)),
                honoured("--by", "WHAT,...", "A row for each user (the default), account, queue, node or month",
                         append(by_)),
                honoured("-u --user", "USER,...", "Only these users", append(query_.users)),
                honoured("--account", "ACCOUNT,...", "Only these accounts", append(query_.accounts)),
                honoured("-q --queue", "QUEUE,...", "Only these queues", append(query_.queues)),
                honoured("--node --nodes", "NODES", "Only these nodes, such as g[01-04]",
                         store(query_.nodes, expand_hosts)),
                honoured("--json", "", "Print JSON", choose(Format::json)),
                honoured("--csv", "", "Print CSV", choose(Format::csv)),
                honoured("--swf", "", "Print the finished jobs as a trace for `allot simulate`", choose(Format::swf)),
            },
        .examples = {{"allot usage --since 30d"},
                     {"allot usage --since 2027-01 --until 2027-02 --by account,user --csv", "January, for billing"},
                     {"allot usage --since 2027 --by month,account --csv", "For a grant report"},
                     {"allot usage --since 90d --swf > past.swf", "To try another site file on"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    TRY(read_period());
    if (format_ != Format::swf) {
      TRY(print_report());
    } else if (by_.empty() && query_.accounts.empty()) {
      TRY(print_swf(client_, query_));
    } else {
      return bad_usage("a trace takes neither --by nor --account", "choose its jobs by period, user, queue or node");
    }
    return 0;
  }

  Result<> read_period() {
    const Time now = wall_clock();
    const auto since = since_ ? std::optional{TRY(parse_past_time(*since_, now))} : std::nullopt;
    query_.since = since.value_or(Time{});
    query_.until = until_ ? TRY(parse_past_time(*until_, now, since)) : latest_time;
    if (query_.until < query_.since) {
      return bad_usage(
          fmt::format("the period ends at {}, before it begins at {}", format_time(query_.until), format_time(*since)),
          "swap --since and --until");
    }
    if (query_.until == now) {
      query_.until = latest_time;  // the master's now, which its totals answer for
    }
    return {};
  }

  Result<> print_report() {
    const UsageReport report = TRY(report_usage(client_, query_, by_));
    if (format_ == Format::json) {
      print_json_array(report.lines, [&](const UsageLine& line) { return usage_json(report, line); });
    } else if (format_ == Format::csv) {
      print_usage_csv(report);
    } else if (!report.lines.empty()) {
      print_usage_table(report);
    } else if (is_terminal(stdout)) {
      print_line("No usage.");
    }
    std::ranges::for_each(report.warnings, warn);
    return {};
  }

  Client client_;
  api::ReadUsage query_;
  std::optional<std::string> since_;
  std::optional<std::string> until_;
  Words by_;
  Format format_ = Format::table;
};

}  // namespace

CommandEntry usage_command() { return command<UsageCommand>("usage", "Add up cpu, GPU and memory hours"); }

}  // namespace allot
