#include <algorithm>
#include <span>

#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

Result<> check_booking(const AdminCall& call, const Window& window) {
  TRY(validate_name(window.name, "the booking's name"));
  TRY(validate_name(join(window.users, ","), "the list of the booking's users"));
  if (window.name.empty() || !std::ranges::all_of(window.name, is_word_character)) {
    return fail("{} cannot name a booking: use letters, digits, '-', '_' and '.'", in_quotes(window.name));
  }
  if (window.users.empty()) {
    return fail({.cause = "the booking is for nobody", .remedy = "name its users, or plan maintenance"});
  }
  if (window.amount.gpus.value % one_gpu.value != 0 || !window.amount.covers({}) || window.amount.memory ||
      window.amount.scratch || !Resources{.cpus = {1 << 30}, .gpus = one_gpu * (1 << 30)}.covers(window.amount)) {
    return fail("a booking is of whole nodes, whole GPUs or cpus");
  }
  for (const SiteNode& node :
       window.reclaims || window.is_of_amount() ? std::span<const SiteNode>{} : call.scheduler.site().nodes) {
    if (node.owners && window.covers(node.name)) {
      return fail("{} is owned by {}, so it cannot be booked", node.name, join(node.owners->names, ", "));
    }
  }
  if (window.weekly && window.end - window.start > std::chrono::days{6}) {
    return fail("a weekly booking lasts at most 6 days");
  }
  if (!window.reclaims && (window.name.starts_with("reclaimed-") || window.name.starts_with("in-use-"))) {
    return fail("names that begin with 'reclaimed-' or 'in-use-' are kept for nodes' owners");
  }
  if (std::ranges::all_of(window.name, is_digit)) {
    return fail("a booking's name needs a letter, since a number stands for its id");
  }
  if (!window.reclaims && std::ranges::count(call.maintenance.all(), window.name, &Window::name) > 0) {
    return fail("there is already a booking {}", window.name);
  }
  return {};
}

// It is for the owners of its one node.
Result<Window> as_reclaim(const AdminCall& call, const Window& asked) {
  const SiteNode* node = asked.nodes.size() == 1 ? call.scheduler.site().node(asked.nodes.front()) : nullptr;
  if (node == nullptr || !node->owners) {
    return fail({.cause = fmt::format("{} has no owners", in_quotes(join(asked.nodes, ","))),
                 .remedy = "an admin can name them as `owners` under [[nodes]] in the site file"});
  }
  if (!call.caller.admin && !node->owners->include(call.caller.user)) {
    return fail({.cause = fmt::format("only {} may reclaim {}", join(node->owners->names, ", "), node->name),
                 .fault = Fault::denied});
  }
  return Window{.start = call.now,
                .end = asked.end,
                .nodes = {node->name},
                .name = "reclaimed-" + node->name,
                .users = node->owners->names,
                .reclaims = true};
}

// `action` completes "only an admin may".
Result<> check_may_book(const AdminCall& call, const Window& booking, std::string_view action) {
  const User& user = call.caller.user;
  const bool is_booker = call.scheduler.site().bookers.include(user);
  Result<> allowed = require_admin(call.caller, action);
  if (allowed || (is_booker && booking.users == std::vector{user.name})) {
    return {};
  }
  allowed.error().remedy +=
      is_booker ? "; your own bookings are for yourself alone" : "; the site's 'bookers' may book for themselves";
  return allowed;
}

Result<> check_window(const AdminCall& call, const Window& window) {
  constexpr std::size_t most_windows = 1000;
  TRY(validate_time(window.start, "the start"));
  TRY(validate_time(window.end, "the end"));
  TRY(validate_name(window.reason, "the reason"));
  if (window.end <= std::max(window.start, call.now)) {
    return fail("that {} would be over at {}, before it is of use", window.is_booking() ? "booking" : "maintenance",
                format_time(window.end));
  }
  if (call.maintenance.all().size() >= most_windows) {
    return fail("{} maintenance windows and bookings are planned, which is the limit", most_windows);
  }
  for (const std::string& name : window.nodes) {
    if (call.nodes.find(name) == nullptr && call.scheduler.site().node(name) == nullptr) {
      return no_such_node(call, name);
    }
  }
  return {};
}

std::vector<std::string> overlaps_of(const AdminCall& call, const Window& booking) {
  std::vector<std::string> warnings;
  for (const Window& other : call.maintenance.all()) {
    const auto is_shared = [&](const std::string& node) { return other.covers(node); };
    const bool may_meet = (booking.nodes.empty() || std::ranges::any_of(booking.nodes, is_shared)) &&
                          !(booking.is_of_amount() && other.is_of_amount());
    if (const std::optional<Time> when = may_meet ? first_overlap(booking, other) : std::nullopt) {
      warnings.push_back(
          other.is_booking()
              ? fmt::format("it overlaps the booking {} from {}; only users of both may then use what both have",
                            other.name, format_time(*when))
              : fmt::format("it overlaps maintenance from {}; nothing runs there then", format_time(*when)));
    }
  }
  constexpr std::size_t most_named = 10;
  if (std::vector<JobId> tasks = call.scheduler.runs_in_the_way(booking); !tasks.empty()) {
    const std::size_t count = tasks.size();
    tasks.resize(std::min(count, most_named));
    const auto name_of_task = [&](JobId task) {
      return call.records.job(call.runs.find(task)->run().job).job.task_name(task);
    };
    warnings.push_back(fmt::format("{} of other people may still run there at {} ({}{}), and must then yield",
                                   counted(count, "job"), format_time(booking.start), join(tasks, ", ", name_of_task),
                                   count > most_named ? " and more" : ""));
  }
  return warnings;
}

}  // namespace

Result<Window> answer(const AdminCall& call, const api::AddWindow& request) {
  TRY(require_admin(call.caller, "plan maintenance"));
  const Window& asked = request.window;
  const Window window{.start = asked.start, .end = asked.end, .nodes = asked.nodes, .reason = asked.reason};
  TRY(check_window(call, window));
  return call.maintenance.add(window, call.now);
}

Result<api::Booked> answer(const AdminCall& call, const api::AddBooking& request) {
  Window booking = request.booking.reclaims ? TRY(as_reclaim(call, request.booking)) : request.booking;
  if (!booking.reclaims) {
    TRY(check_may_book(call, booking, "book nodes"));
  }
  booking.id = 0;
  booking.shares.clear();
  TRY(check_booking(call, booking));
  TRY(check_window(call, booking));
  if (booking.is_of_amount()) {
    booking = TRY(call.scheduler.place_booking(std::move(booking)));
  }
  if (const auto earlier = std::ranges::find(call.maintenance.all(), booking.name, &Window::name);
      earlier != call.maintenance.all().end()) {
    call.maintenance.remove(earlier->id, call.now);  // a reclaim, which this one replaces
  }
  std::vector<std::string> warnings = overlaps_of(call, booking);
  return api::Booked{call.maintenance.add(std::move(booking), call.now), std::move(warnings)};
}

Result<api::Done> answer(const AdminCall& call, const api::RemoveWindow& request) {
  const std::vector<Window> bookings = call.maintenance.bookings();
  const auto booking = std::ranges::find(bookings, request.id, &Window::id);
  if (booking == bookings.end()) {
    TRY(require_admin(call.caller, "call maintenance off"));
  } else if (!booking->reclaims || !as_reclaim(call, *booking)) {
    TRY(check_may_book(call, *booking, "remove a booking"));
  }
  if (booking != bookings.end() && booking->reclaims && booking->while_present) {  // it would be back at once
    return fail("{} is in use: {}", booking->nodes.front(), booking->reason);
  }
  if (!call.maintenance.remove(request.id, call.now)) {
    return fail(Error{.cause = fmt::format("there is no maintenance window {}", request.id),
                      .remedy = "`allot maintenance list` shows them",
                      .fault = Fault::not_found});
  }
  return api::Done{};
}

}  // namespace allot
