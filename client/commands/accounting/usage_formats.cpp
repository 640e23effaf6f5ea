#include "client/commands/accounting/usage_formats.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "client/output/console.h"
#include "client/output/table.h"
#include "common/text/csv.h"
#include "common/text/lists.h"
#include "common/text/units.h"

namespace allot {
namespace {

std::string hours_text(double hours) { return hours < 0.005 ? "<0.01" : fmt::format("{:.2f}", hours); }

void add_usage_cells(std::vector<Cell>& cells, const UsageSum& usage, bool counts_add_up = true) {
  cells.emplace_back(counts_add_up ? std::to_string(usage.runs()) : "");
  for (const ResourceHours& hours : cpu_gpu_and_memory(usage)) {
    const auto efficiency = hours.efficiency();
    cells.emplace_back(!efficiency ? "" : hours_text(hours.held));
    cells.emplace_back(!efficiency ? "" : fmt::format("{:.0f}%", 100 * *efficiency));
  }
  const auto wait = mean_wait_of(usage);
  cells.emplace_back(wait ? format_duration_roughly(std::chrono::seconds{std::llround(*wait)}) : "");
  cells.emplace_back(counts_add_up && usage.preempted > 0 ? std::to_string(usage.preempted) : "");
  for (const double seconds : {usage.lost_cpu_seconds, usage.lost_gpu_seconds}) {
    cells.emplace_back(seconds > 0 ? hours_text(seconds / seconds_in_an_hour) : "");
  }
}

}  // namespace

void print_usage_table(const UsageReport& report) {
  const std::vector<Dimension>& dimensions = report.dimensions;
  auto columns =
      transformed(dimensions, [](const Dimension& by) { return Column{.title = upper(by.name), .longest = 32}; });
  for (const char* title : {"RUNS", "CPU HOURS", "USED", "GPU HOURS", "USED", "GB HOURS", "USED", "MEAN WAIT",
                            "PREEMPTED", "LOST CPU HOURS", "LOST GPU HOURS"}) {
    columns.push_back({.title = title, .align = Align::right, .optional = true});
  }
  Table table{std::move(columns)};
  UsageSum total;
  for (const UsageLine& line : report.lines) {
    auto cells = transformed<Cell>(
        dimensions, [&](const Dimension& by) { return (line.*by.member).empty() ? "-" : line.*by.member; });
    add_usage_cells(cells, line.usage);
    table.add(std::move(cells));
    total += line.usage;
  }
  if (report.lines.size() > 1) {
    std::vector<Cell> cells(dimensions.size(), "");
    cells.front() = {"total", Colour::bold};
    // A run counts once on each of its nodes and in each of its months, so those counts do not add up.
    const auto splits_runs = [](const Dimension& by) { return by.name == "node" || by.name == "month"; };
    add_usage_cells(cells, total, std::ranges::none_of(dimensions, splits_runs));
    table.add(std::move(cells));
  }
  print_text(table.text());
  if (!report.time_zone.empty()) {
    print_line("Months are in the time zone {}.", printable(report.time_zone));
  }
}

void print_usage_csv(const UsageReport& report) {
  const bool has_zone = !report.time_zone.empty();
  print_line("{},{}{}", join(report.dimensions, ",", &Dimension::name),
             join(usage_figures({}), ",", &UsageFigure::first), has_zone ? ",time_zone" : "");
  const auto text_of = [](const UsageFigure& figure) {
    return figure.second ? fmt::format("{:.12g}", *figure.second) : "";
  };
  for (const UsageLine& line : report.lines) {
    print_line("{},{}{}", join(report.dimensions, ",", [&](const Dimension& by) { return csv_text(line.*by.member); }),
               join(usage_figures(line.usage), ",", text_of), has_zone ? "," + csv_text(report.time_zone) : "");
  }
}

}  // namespace allot
