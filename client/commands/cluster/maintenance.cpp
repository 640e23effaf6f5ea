#include <algorithm>

#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/options/node_names.h"
#include "client/output/json_array.h"
#include "client/output/table.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

class AddWindowCommand : public Command {
  Usage usage() override {
    return {.operands = "[NODE...]",
            .description =
                "It prints the window's id. No job starts that would run into it, and jobs that still run "
                "when it begins are requeued. Users see it in `allot status`, at submission and in `allot motd`.",
            .options = {honoured("--start", "WHEN", "Such as now, +2h, 'tomorrow 08:00' or '2027-01-05 08:00'",
                                 store(start_, [](const std::string& text) { return parse_time(text, wall_clock()); })),
                        honoured("--for", "DURATION", "How long it lasts", store(length_, parse_duration)),
                        honoured("--reason", "TEXT", "What users are told", store(window_.reason)),
                        honoured("--nodes", "NODES", "Only these nodes (default: all)",
                                 store(window_.nodes, expand_hosts))},
            .examples = {{"allot maintenance add --start 'tomorrow 08:00' --for 4h --reason 'new storage'"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (!start_ || !length_) {
      return bad_usage("a window needs --start and --for", "for example --start 'tomorrow 08:00' --for 4h");
    }
    extend(window_.nodes, TRY(parse_node_names(line.operands)));
    window_.start = *start_;
    window_.end = *start_ + *length_;
    const Window added = TRY(Client{}.call(api::AddWindow{.window = window_}));
    print_line("{}", added.id);
    tell(added.notice());
    return 0;
  }

  Window window_;
  std::optional<Time> start_;
  std::optional<Duration> length_;
};

class ListWindowsCommand : public Command {
  Usage usage() override {
    return {.options = {honoured("--json", "", "Print JSON", assign(json_, true))},
            .examples = {{"allot maintenance list"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    const std::vector<Window> windows = TRY(Client{}.call(api::DescribeCluster{})).windows;
    if (json_) {
      print_json_array(windows, [](const Window& window) {
        return Json::object({{"id", window.id},
                             {"start_time", json_of(window.start)},
                             {"end_time", json_of(window.end)},
                             {"nodes", window.nodes},
                             {"reason", window.reason}});
      });
      return 0;
    }
    Table table{{{.title = "ID"}, {.title = "START"}, {.title = "END"}, {.title = "NODES"}, {.title = "REASON"}}};
    for (const Window& window : windows) {
      table.add({std::to_string(window.id), format_time(window.start), format_time(window.end),
                 window.nodes.empty() ? "all" : compress_hosts(window.nodes), window.reason});
    }
    print_text(table.text());
    return 0;
  }

  bool json_ = false;
};

class RemoveWindowCommand : public Command {
  Usage usage() override { return {.operands = "ID", .examples = {{"allot maintenance remove 1"}}}; }

  Result<int> run(const CommandLine& line) override {
    const Result<std::uint32_t> id = parse_count(line.operands.size() == 1 ? line.operands.front() : "");
    if (!id) {
      return bad_usage("name one window by its id", "`allot maintenance list` shows them");
    }
    Client client;
    if (std::ranges::count(TRY(client.call(api::DescribeCluster{})).bookings, *id, &Window::id) > 0) {
      return fail({.cause = fmt::format("there is no maintenance window {}", *id),
                   .remedy = "`allot maintenance list` shows them"});
    }
    TRY(client.call(api::RemoveWindow{.id = *id}));
    return 0;
  }
};

class MotdCommand : public Command {
  Usage usage() override {
    return {.description = "With no maintenance planned it prints nothing.",
            .examples = {{"allot motd", "The whole of a script in /etc/update-motd.d"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    const std::vector<Window> windows = TRY(Client{}.call(api::DescribeCluster{})).windows;
    for (const Window& window : windows) {
      print_line("{}", printable(window.notice()));
    }
    return 0;
  }
};

}  // namespace

std::vector<CommandEntry> maintenance_commands() {
  return {
      command<AddWindowCommand>("maintenance add", "Plan downtime for all nodes or some"),
      command<ListWindowsCommand>("maintenance list", "List the planned downtime"),
      command<RemoveWindowCommand>("maintenance remove", "Call downtime off, or end it early"),
      command<MotdCommand>("motd", "Print the notices for the message of the day"),
  };
}

}  // namespace allot
