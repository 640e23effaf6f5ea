#include <limits>

#include "client/commands/entries.h"
#include "client/library/accounting.h"
#include "client/library/objects.h"
#include "client/options/job_refs.h"
#include "client/options/past_time.h"
#include "client/output/json_array.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

std::string event_line(const api::EventView& event) {
  Words parts;
  if (event.job) {
    parts.push_back(fmt::format("job {} ({}) of {}", event.job->text(), event.name, event.user));
  }
  if (!event.nodes.empty()) {
    parts.push_back((event.job ? "on " : "") + compress_hosts(event.nodes));
  }
  if (!event.detail.empty() && event.job) {
    parts.back() += ':';
  }
  if (!event.detail.empty()) {
    parts.push_back(event.detail);
  }
  return printable(
      fmt::format("{:>6}  {}  {:<19}  {}", event.position, format_time(event.time), event.kind, join(parts, " ")));
}

class EventsCommand : public Command {
  Usage usage() override {
    const auto parse_position = [](const std::string& text) {
      return parse_integer(text, 0, std::numeric_limits<std::int64_t>::max());
    };
    const auto parse_since = [](const std::string& text) { return parse_past_time(text, wall_clock()); };
    return {
        .operands = "[JOB...]",
        .description =
            "Every change of state has a position in the log. Give --after the last one that you have dealt with, "
            "and none is missed or repeated. --follow goes on through restarts of the master.",
        .options =
            {
                honoured("-f --follow", "", "Go on printing them as they happen", assign(follow_, true)),
                honoured("--after", "POSITION", "Those after this one", store(query_.after, parse_position)),
                honoured("--since", "TIME", "Those from this time on, such as 2h, yesterday or now",
                         store(query_.since, parse_since)),
                honoured("-u --user", "USER,...", "Only these users' jobs", append(query_.users)),
                honoured("--json", "", "Print JSON: an array, or with --follow one object a line", assign(json_, true)),
            },
        .examples = {{"allot events 12", "All that has happened to a job"},
                     {"allot events --follow --since now"},
                     {"allot events --follow --json --after 4711", "Go on where a tool left off"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (query_.after && query_.since) {
      return bad_usage("--after and --since both say where to begin", "give one of them");
    }
    query_.jobs = TRY(parse_job_refs(line.operands));
    TRY(follow_ ? follow() : list());
    return 0;
  }

  Result<> list() {
    JsonArray array;
    for (bool more = true; more;) {
      const std::vector<api::EventView> events = TRY(next_events(client_, query_));
      for (const api::EventView& event : events) {
        json_ ? array.add(event_shape()(event)) : print_line("{}", event_line(event));
      }
      more = !events.empty();
    }
    if (json_) {
      array.finish();
    }
    return {};
  }

  Result<> follow() {
    query_.wait = std::chrono::minutes{10};
    client_.persist();
    while (true) {
      for (const api::EventView& event : TRY(next_events(client_, query_))) {
        print_line("{}", json_ ? event_shape()(event).text() : event_line(event));
      }
      flush_output();
    }
  }

  Client client_;
  api::ReadEvents query_;
  bool follow_ = false;
  bool json_ = false;
};

}  // namespace

CommandEntry events_command() { return command<EventsCommand>("events", "List or follow every change of state"); }

}  // namespace allot
