#include "client/library/bookings.h"

#include <algorithm>

#include "client/library/jobs.h"
#include "common/model/try.h"
#include "common/site/site.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

bool share_nodes(const Window& a, const Window& b) {
  return a.nodes.empty() || std::ranges::any_of(a.nodes, [&](const std::string& node) { return b.covers(node); });
}

// The start of the first time that both are in force.
std::optional<Time> first_overlap(Window a, Window b) {
  constexpr int most_weeks = 520;
  for (int week = 0; week < most_weeks; ++week) {
    if (a.start < b.end && b.start < a.end) {
      return std::max(a.start, b.start);
    }
    Window& earlier = a.end <= b.start ? a : b;
    if (!earlier.weekly) {
      break;
    }
    const Duration length = earlier.end - earlier.start;
    earlier.start = a_week_after(earlier.start);
    earlier.end = earlier.start + length;
  }
  return std::nullopt;
}

// Listings leave out a user's groups, so a group's members cannot be told from others here.
Result<> add_jobs_in_the_way(Client& client, Booked& booked) {
  const Window& booking = booked.booking;
  std::vector<std::string> ids;
  TRY(for_each_row(client, api::ListJobs{}, Rows::folded, [&](const TaskRow& row) {
    const auto is_covered = [&](const Allotment& held) { return booking.covers(held.node); };
    const bool ends_before = row.time_limit() && row.started() <= booking.start - *row.time_limit();
    if (row.state() == State::running && !ends_before && std::ranges::any_of(row.placement(), is_covered) &&
        !People{booking.users}.include(row.job().owner) && (booking.reclaims || row.tier() != spare_tier)) {
      ids.push_back(row.id());
    }
  }));
  constexpr std::size_t most_named = 10;
  if (const std::size_t count = ids.size(); count > 0) {
    ids.resize(std::min(count, most_named));
    booked.warnings.push_back(fmt::format(
        "{} may still run there at {} ({}{}); those of other people are then requeued", counted(count, "job"),
        format_time(booking.start), join(ids, ", "), count > most_named ? " and more" : ""));
  }
  return {};
}

}  // namespace

Result<Booked> book(Client& client, const Window& wanted) {
  const api::ClusterInfo cluster = TRY(client.call(api::DescribeCluster{}));
  Booked booked{TRY(client.call(api::AddWindow{.window = wanted}))};
  if (!booked.booking.is_booking()) {  // an older master has taken it for maintenance
    TRY(client.call(api::RemoveWindow{.id = booked.booking.id}));
    return fail({.cause = "the master does not support bookings", .remedy = "upgrade its host"});
  }
  for (const std::vector<Window>* others : {&cluster.bookings, &cluster.windows}) {
    for (const Window& other : *others) {
      const bool may_meet = other.name != booked.booking.name && share_nodes(booked.booking, other);
      if (const std::optional<Time> when = may_meet ? first_overlap(booked.booking, other) : std::nullopt) {
        booked.warnings.push_back(
            other.is_booking()
                ? fmt::format("it overlaps the booking {} from {}; only users of both may then run there", other.name,
                              format_time(*when))
                : fmt::format("it overlaps maintenance from {}; nothing runs there then", format_time(*when)));
      }
    }
  }
  TRY(add_jobs_in_the_way(client, booked));
  return booked;
}

Result<> remove_booking(Client& client, const std::string& name) {
  const std::vector<Window> bookings = TRY(client.call(api::DescribeCluster{})).bookings;
  const auto found = std::ranges::find(bookings, name, &Window::name);
  if (found == bookings.end()) {
    return fail({.cause = fmt::format("there is no booking {}", in_quotes(name)),
                 .remedy = "`allot book list` shows them",
                 .fault = Fault::not_found});
  }
  TRY(client.call(api::RemoveWindow{.id = found->id}));
  return {};
}

}  // namespace allot
