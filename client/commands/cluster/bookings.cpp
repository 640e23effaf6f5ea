#include "client/library/bookings.h"

#include <algorithm>

#include "client/commands/entries.h"
#include "client/library/objects.h"
#include "client/options/node_names.h"
#include "client/output/json_array.h"
#include "client/output/table.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

Result<> book_and_tell(Client& client, const Window& wanted) {
  const api::Booked booked = TRY(book(client, wanted));
  tell(booked.booking.notice());
  std::ranges::for_each(booked.warnings, warn);
  return {};
}

Result<Words> some_nodes(const CommandLine& line) {
  Words nodes = TRY(parse_node_names(line.operands));
  return nodes.empty() ? bad_usage("name a node") : Result<Words>{std::move(nodes)};
}

class AddBookingCommand : public Command {
  Usage usage() override {
    const auto parse_period = [](const std::string& text) -> Result<bool> {
      return equal_ignoring_case(text, "week") ? Result<bool>{true} : fail("a booking can only recur every week");
    };
    return {
        .operands = "NAME [NODE...]",
        .description =
            "Its users' jobs use it unasked. Of other people's only spare ones may run into it, and those that "
            "still run when it begins are requeued.",
        .options = {honoured("--users", "NAME,...", "Whom it is for; a group is @NAME", append(booking_.users)),
                    honoured("--start", "WHEN", "Such as now, +2h or 'tuesday 09:00'",
                             store(start_, [](const std::string& text) { return parse_time(text, wall_clock()); })),
                    honoured("--for", "DURATION", "How long it lasts", store(length_, parse_duration)),
                    honoured("--every", "week", "At the same local time each week",
                             store(booking_.weekly, parse_period)),
                    honoured("--gpus", "N",
                             "So many cards, with their part of the cpus and memory, and not whole nodes",
                             store(gpus_, parse_positive)),
                    honoured("--cpus", "N", "So many cpus, and not whole nodes", store(cpus_, parse_positive))},
        .examples = {{"allot book add class --users @students --start 'tuesday 09:00' --for 3h --every week gpu[1-2]"},
                     {"allot book add demo --users amy --start +1h --for 2h --gpus 2", "On any nodes"}}};
  }

  Result<int> run(const CommandLine& line) override {
    booking_.amount = {.cpus = {cpus_}, .gpus = one_gpu * gpus_};
    if (line.operands.size() < (booking_.is_of_amount() ? 1 : 2) || line.operands.front().empty() || !start_ ||
        !length_ || booking_.users.empty()) {
      return bad_usage("a booking needs a name, --users, --start, --for, and nodes, --gpus or --cpus",
                       "see `allot book add --help`");
    }
    booking_.name = line.operands.front();
    booking_.nodes = TRY(parse_node_names(Words{line.operands.begin() + 1, line.operands.end()}));
    booking_.start = *start_;
    booking_.end = *start_ + *length_;
    Client client;
    TRY(book_and_tell(client, booking_));
    return 0;
  }

  Window booking_;
  std::optional<Time> start_;
  std::optional<Duration> length_;
  std::uint32_t gpus_ = 0;
  std::uint32_t cpus_ = 0;
};

class ListBookingsCommand : public Command {
  Usage usage() override {
    return {.options = {honoured("--json", "", "Print JSON", assign(json_, true))}, .examples = {{"allot book list"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    const std::vector<Window> bookings = TRY(Client{}.call(api::DescribeCluster{})).bookings;
    if (json_) {
      print_json_array(bookings, booking_shape());
      return 0;
    }
    Table table{{{.title = "NAME"},
                 {.title = "START"},
                 {.title = "END"},
                 {.title = "EVERY"},
                 {.title = "BOOKED"},
                 {.title = "USERS"}}};
    for (const Window& booking : bookings) {
      table.add({booking.name, format_time(booking.start), format_time(booking.end), booking.weekly ? "week" : "",
                 booking.extent(), join(booking.users, ",")});
    }
    print_text(table.text());
    return 0;
  }

  bool json_ = false;
};

class RemoveBookingCommand : public Command {
  Usage usage() override { return {.operands = "NAME", .examples = {{"allot book remove class"}}}; }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() != 1) {
      return bad_usage("name one booking", "`allot book list` shows them");
    }
    Client client;
    TRY(remove_booking(client, line.operands.front()));
    return 0;
  }
};

class ReclaimCommand : public Command {
  Usage usage() override {
    return {.operands = "NODE...",
            .description = "Other people's jobs there yield at once, and none starts until the time is up.",
            .options = {honoured("--for", "DURATION", "For so long (default: 8h)", store(length_, parse_duration))},
            .examples = {{"allot reclaim gpu4 --for 8h"}}};
  }

  Result<int> run(const CommandLine& line) override {
    Client client;
    for (const std::string& node : TRY(some_nodes(line))) {
      const Time now = wall_clock();
      TRY(book_and_tell(client, {.start = now, .end = now + length_, .nodes = {node}, .reclaims = true}));
    }
    return 0;
  }

  Duration length_ = std::chrono::hours{8};
};

class LendCommand : public Command {
  Usage usage() override { return {.operands = "NODE...", .examples = {{"allot lend gpu4"}}}; }

  Result<int> run(const CommandLine& line) override {
    Client client;
    const std::vector<Window> bookings = TRY(client.call(api::DescribeCluster{})).bookings;
    for (const std::string& node : TRY(some_nodes(line))) {
      const auto reclaim = [&](bool while_present) {
        return std::ranges::find_if(bookings, [&](const Window& one) {
          return one.reclaims && one.while_present == while_present && one.covers(node);
        });
      };
      const auto by_hand = reclaim(false);
      const auto in_use = reclaim(true);
      if (by_hand == bookings.end()) {
        return in_use == bookings.end() ? fail("{} is not reclaimed", in_quotes(node))
                                        : fail("{} is in use: {}", node, in_use->reason);
      }
      TRY(client.call(api::RemoveWindow{.id = by_hand->id}));
      if (in_use != bookings.end()) {
        warn(fmt::format("{} is still in use: {}", node, in_use->reason));
      }
    }
    return 0;
  }
};

}  // namespace

std::vector<CommandEntry> booking_commands() {
  return {
      command<AddBookingCommand>("book add", "Keep nodes for some users, once or every week"),
      command<ListBookingsCommand>("book list", "List the bookings"),
      command<RemoveBookingCommand>("book remove", "Call a booking off, or end it early"),
      command<ReclaimCommand>("reclaim", "Take your workstation back for a while"),
      command<LendCommand>("lend", "Let spare jobs use it again"),
  };
}

}  // namespace allot
