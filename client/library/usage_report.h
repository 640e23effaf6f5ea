#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/library/client.h"
#include "common/text/json.h"

// What `allot usage` reports.
namespace allot {

struct UsageLine : UsageKey {
  std::string month;
  UsageSum usage;
};

// What usage can be grouped by.
struct Dimension {
  std::string_view name;
  std::string UsageLine::* member;
  std::optional<api::UsageBy> by;  // none: the master does not group by it
};

struct UsageReport {
  std::vector<Dimension> dimensions;
  std::vector<UsageLine> lines;  // sorted by those
  std::string time_zone;         // of its months; empty if it has none
  std::vector<std::string> warnings;
};

// `by` has names as --by takes them, and takes the place of the query's. None means by user.
Result<UsageReport> report_usage(Client& client, api::ReadUsage query, std::span<const std::string> by);

struct ResourceHours {
  double held = 0;
  double used = 0;

  [[nodiscard]] std::optional<double> efficiency() const {
    return held > 0 ? std::optional{used / held} : std::nullopt;
  }
};

inline constexpr double seconds_in_an_hour = 3600;

std::array<ResourceHours, 3> cpu_gpu_and_memory(const UsageSum& usage);
std::optional<double> mean_wait_of(const UsageSum& usage);

using UsageFigure = std::pair<std::string_view, std::optional<double>>;

// The keys of the JSON, and the columns of the CSV, after the dimensions.
std::vector<UsageFigure> usage_figures(const UsageSum& usage);
Json usage_json(const UsageReport& report, const UsageLine& line);

}  // namespace allot
