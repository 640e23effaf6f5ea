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
  if (!std::ranges::all_of(window.name, is_word_character)) {
    return fail("{} cannot name a booking: use letters, digits, '-', '_' and '.'", in_quotes(window.name));
  }
  if (window.users.empty()) {
    return fail({.cause = "the booking is for nobody", .remedy = "name its users, or plan maintenance"});
  }
  for (const SiteNode& node : window.reclaims ? std::span<const SiteNode>{} : call.scheduler.site().nodes) {
    if (node.owners && window.covers(node.name)) {
      return fail("{} is owned by {}, so it cannot be booked", node.name, join(node.owners->names, ", "));
    }
  }
  if (window.weekly && window.end - window.start > std::chrono::days{6}) {
    return fail("a weekly booking lasts at most 6 days");
  }
  if (std::ranges::count(call.maintenance.bookings(), window.name, &Window::name) > 0) {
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

}  // namespace

Result<Window> answer(const AdminCall& call, const api::AddWindow& request) {
  constexpr std::size_t most_windows = 1000;
  const Window window = request.window.reclaims ? TRY(as_reclaim(call, request.window)) : request.window;
  if (!window.reclaims) {
    TRY(require_admin(call.caller, window.is_booking() ? "book nodes" : "plan maintenance"));
  }
  TRY(validate_time(window.start, "the start"));
  TRY(validate_time(window.end, "the end"));
  TRY(validate_name(window.reason, "the reason"));
  if (window.end <= std::max(window.start, call.now)) {
    return fail("that {} would be over at {}, before it is of use", window.is_booking() ? "booking" : "maintenance",
                format_time(window.end));
  }
  if (call.maintenance.windows().size() + call.maintenance.bookings().size() >= most_windows) {
    return fail("{} maintenance windows and bookings are planned, which is the limit", most_windows);
  }
  for (const std::string& name : window.nodes) {
    if (call.nodes.find(name) == nullptr && call.scheduler.site().node(name) == nullptr) {
      return no_such_node(call, name);
    }
  }
  for (const Window& earlier : window.reclaims ? call.maintenance.bookings() : std::vector<Window>{}) {
    if (earlier.reclaims && earlier.name == window.name) {
      call.maintenance.remove(earlier.id, call.now);
    }
  }
  if (window.is_booking()) {
    TRY(check_booking(call, window));
  } else if (window.weekly || !window.users.empty()) {
    return fail("only a booking has users, or recurs");
  }
  return call.maintenance.add(window, call.now);
}

Result<api::Done> answer(const AdminCall& call, const api::RemoveWindow& request) {
  const std::vector<Window> bookings = call.maintenance.bookings();
  const auto booking = std::ranges::find(bookings, request.id, &Window::id);
  if (booking == bookings.end()) {
    TRY(require_admin(call.caller, "call maintenance off"));
  } else if (!booking->reclaims || !as_reclaim(call, *booking)) {
    TRY(require_admin(call.caller, "remove a booking"));
  }
  if (!call.maintenance.remove(request.id, call.now)) {
    return fail(Error{.cause = fmt::format("there is no maintenance window {}", request.id),
                      .remedy = "`allot maintenance list` shows them",
                      .fault = Fault::not_found});
  }
  return api::Done{};
}

}  // namespace allot
