#include "client/library/usage_report.h"

#include <algorithm>
#include <map>

#include "client/library/accounting.h"
#include "client/library/months.h"
#include "client/library/shape.h"
#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::array all_dimensions{
    Dimension{"user", &UsageLine::user, api::UsageBy::user},
    Dimension{"account", &UsageLine::account, api::UsageBy::account},
    Dimension{"queue", &UsageLine::queue, api::UsageBy::queue},
    Dimension{"node", &UsageLine::node, api::UsageBy::node},
    Dimension{"month", &UsageLine::month, std::nullopt},
};

Result<std::vector<Dimension>> parse_dimensions(std::span<const std::string> names) {
  std::vector<Dimension> dimensions;
  for (const std::string& typed : names) {
    const std::string name = lower(trim(typed));
    const auto* found = std::ranges::find_if(all_dimensions, [&](const Dimension& dimension) {
      return name == dimension.name || name == std::string{dimension.name} + 's';
    });
    if (found == all_dimensions.end()) {
      return fail({.cause = fmt::format("usage cannot be grouped by {}", in_quotes(typed)),
                   .remedy = "choose from month, user, account, queue and node",
                   .fault = Fault::usage});
    }
    if (std::ranges::count(dimensions, found->name, &Dimension::name) == 0) {
      dimensions.push_back(*found);
    }
  }
  return dimensions.empty() ? std::vector{all_dimensions.front()} : dimensions;
}

// The edges of periods that the master had to move, from where they were asked for.
using MovedEdges = std::map<Time, Time>;

Result<> add_period(UsageReport& report, MovedEdges& moved, Client& client, const api::ReadUsage& query,
                    const std::string& month) {
  api::UsagePage usage = TRY(read_usage(client, query));
  for (api::UsageRow& row : usage.rows) {
    report.lines.push_back({std::move(row.key), month, row.usage});
  }
  for (const auto& [asked, given] : {std::pair{query.since, usage.since}, {query.until, usage.until}}) {
    if (asked != given) {
      moved[asked] = given;
    }
  }
  return {};
}

api::ReadUsage cut_to(api::ReadUsage query, Month first, Month last) {
  query.since = std::max(query.since, first.start());
  query.until = std::min(query.until, last.end());
  return query;
}

Result<bool> has_usage(Client& client, api::ReadUsage query) {
  for (;; query.continues = true) {
    const api::UsagePage page = TRY(client.call(query));
    if (!page.rows.empty() || !page.more) {
      return !page.rows.empty();
    }
    query.since = page.until;
  }
}

// Each month is a period of its own, so the master cuts the runs that cross its ends.
Result<> add_months(UsageReport& report, MovedEdges& moved, Client& client, const api::ReadUsage& query) {
  const Time end = std::min(query.until - Duration{1}, TRY(client.call(api::DescribeCluster{})).now);
  if (end < query.since) {
    return {};
  }
  Month first = Month::of(query.since);
  const Month last = Month::of(end);
  // A period without a beginning starts with hundreds of empty months.
  for (Month latest_first = last; first.number < latest_first.number;) {
    const Month middle{(first.number + latest_first.number) / 2};
    if (TRY(has_usage(client, cut_to(query, first, middle)))) {
      latest_first = middle;
    } else {
      first = {middle.number + 1};
    }
  }
  for (Month month = first; month.number <= last.number; ++month.number) {
    TRY(add_period(report, moved, client, cut_to(query, month, month), month.text()));
  }
  return {};
}

std::vector<std::string> warnings_of(const MovedEdges& moved) {
  constexpr std::size_t most_named = 2;
  std::vector<std::string> warnings;
  for (const auto& [asked, given] : moved) {
    if (warnings.size() == most_named) {
      warnings.push_back(
          fmt::format("the same goes for the ends of {}", counted(moved.size() - most_named, "later month")));
      break;
    }
    warnings.push_back(fmt::format("{} counts as {}: past the site's keep_finished, only totals are left",
                                   format_time(asked), format_time(given)));
  }
  return warnings;
}

ResourceHours hours_of(double held_seconds, double used_seconds, double unit = 1) {
  return {.held = held_seconds / unit / seconds_in_an_hour,
          .used = std::max(used_seconds, 0.0) / unit / seconds_in_an_hour};
}

}  // namespace

Result<UsageReport> report_usage(Client& client, api::ReadUsage query, std::span<const std::string> by) {
  UsageReport report{.dimensions = TRY(parse_dimensions(by))};
  query.by.clear();
  for (const Dimension& dimension : report.dimensions) {
    if (dimension.by) {
      query.by.push_back(*dimension.by);
    }
  }
  MovedEdges moved;
  if (query.by.size() < report.dimensions.size()) {
    report.time_zone = TRY(time_zone_name());
    TRY(add_months(report, moved, client, query));
  } else {
    TRY(add_period(report, moved, client, query, ""));
  }
  report.warnings = warnings_of(moved);
  std::ranges::sort(report.lines, [&](const UsageLine& a, const UsageLine& b) {
    const auto first =
        std::ranges::find_if(report.dimensions, [&](const Dimension& one) { return a.*one.member != b.*one.member; });
    return first != report.dimensions.end() && host_order(a.*first->member, b.*first->member);
  });
  return report;
}

std::array<ResourceHours, 3> cpu_gpu_and_memory(const UsageSum& usage) {
  constexpr double megabytes_in_a_gigabyte = 1024;
  return {hours_of(usage.cpu_seconds, usage.used_cpu_seconds), hours_of(usage.gpu_seconds, usage.used_gpu_seconds),
          hours_of(usage.memory_seconds, usage.used_memory_seconds, megabytes_in_a_gigabyte)};
}

std::optional<double> mean_wait_of(const UsageSum& usage) {
  return usage.first_attempts > 0 ? std::optional{usage.waited_seconds / static_cast<double>(usage.first_attempts)}
                                  : std::nullopt;
}

std::vector<UsageFigure> usage_figures(const UsageSum& usage) {
  const auto [cpus, gpus, memory] = cpu_gpu_and_memory(usage);
  return {
      {"runs", usage.runs()},
      {"run_hours", in_seconds(usage.run_time) / seconds_in_an_hour},
      {"cpu_hours", cpus.held},
      {"used_cpu_hours", cpus.used},
      {"cpu_efficiency", cpus.efficiency()},
      {"gpu_hours", gpus.held},
      {"used_gpu_hours", gpus.used},
      {"gpu_efficiency", gpus.efficiency()},
      {"memory_gb_hours", memory.held},
      {"used_memory_gb_hours", memory.used},
      {"memory_efficiency", memory.efficiency()},
      {"mean_wait_s", mean_wait_of(usage)},
      {"preempted_runs", usage.preempted},
      {"lost_cpu_hours", usage.lost_cpu_seconds / seconds_in_an_hour},
      {"lost_gpu_hours", usage.lost_gpu_seconds / seconds_in_an_hour},
  };
}

Json usage_json(const UsageReport& report, const UsageLine& line) {
  auto members = transformed(report.dimensions,
                             [&](const Dimension& by) { return Json::Member{by.name, unless_empty(line.*by.member)}; });
  for (const auto& [name, figure] : usage_figures(line.usage)) {
    members.push_back({name, figure});
  }
  if (!report.time_zone.empty()) {
    members.push_back({"time_zone", report.time_zone});
  }
  return Json::object(members);
}

}  // namespace allot
