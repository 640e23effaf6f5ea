#include "master/simulate/report.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "common/text/markup.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/simulate/chart.h"

namespace allot {
namespace {

// The largest users get a colour each, and the rest share the next.
constexpr std::size_t coloured_users = 7;

constexpr std::string_view report_style = R"(
:root { color-scheme: light dark; --faint: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 980px; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin: 0; overflow-wrap: anywhere; }
h2 { font-size: 1.05rem; margin: 2rem 0 .5rem; }
dl { display: flex; flex-wrap: wrap; gap: .75rem; }
dl div { flex: 1 0 8rem; padding: .6rem .9rem; border: 1px solid var(--faint); border-radius: 8px; }
dt, th, svg text { opacity: .7; font-size: 13px; font-weight: normal; }
dd { margin: 0; font-size: 1.5rem; font-weight: 600; }
svg text { fill: currentColor; }
.amount { text-anchor: end; }
.time { text-anchor: middle; }
.rule { stroke: var(--faint); }
.key { display: flex; flex-wrap: wrap; gap: 0 1.2rem; }
i { display: inline-block; width: .7em; height: .7em; margin-right: .4em; border-radius: 2px; }
i, [class^=layer] { fill: var(--colour); background: var(--colour); }
.layer0 { --colour: #4269d0; } .layer1 { --colour: #efb118; } .layer2 { --colour: #ff725c; }
.layer3 { --colour: #6cc5b0; } .layer4 { --colour: #a463f2; } .layer5 { --colour: #3ca951; }
.layer6 { --colour: #ff8ab7; } .layer7 { --colour: #9498a0; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .5rem; border-bottom: 1px solid var(--faint); text-align: right; }
tr > :first-child { text-align: left; overflow-wrap: anywhere; }
)";

std::string seconds_text(double seconds) {
  return format_duration_roughly(std::chrono::seconds{std::llround(seconds)});
}

std::string table_row(std::string_view tag, std::initializer_list<std::string> cells) {
  std::string row = "<tr>";
  for (const std::string& cell : cells) {
    row += fmt::format("<{0}>{1}</{0}>", tag, cell);
  }
  return row + "</tr>\n";
}

std::string swatch(std::size_t rank, std::string_view name) {
  return fmt::format(R"(<span><i class="layer{}"></i>{}</span>)", std::min(rank, coloured_users), markup_escaped(name));
}

std::string summary_section(const Trace& trace, const Schedule& schedule, const Figures& figures) {
  std::string markup =
      fmt::format("<p>{} on {}.", counted(schedule.jobs.size(), "job"), counted(schedule.cpus.value, "cpu"));
  for (const auto& [kind, text] : omissions_of(trace, schedule)) {
    markup += fmt::format(" Left out as {}: {}.", kind, markup_escaped(text));
  }
  markup += "</p>\n<dl>";
  const auto tile = [&](std::string_view name, const std::string& value) {
    markup += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  };
  tile("Utilisation", fmt::format("{:.1f} %", 100 * figures.utilisation));
  tile("Median wait", seconds_text(static_cast<double>(figures.median_wait)));
  tile("Mean wait", seconds_text(figures.mean_wait));
  tile("Longest wait", seconds_text(static_cast<double>(figures.longest_wait)));
  tile("Bounded slowdown", fmt::format("{:.1f}", figures.bounded_slowdown));
  return markup + "</dl>\n";
}

std::string charts_section(const Schedule& schedule, const Figures& figures) {
  const std::size_t layers = std::min(figures.users.size(), coloured_users + 1);
  std::map<std::string_view, std::size_t> layer_of;
  std::string key = R"(<p class="key">)";
  for (std::size_t rank = 0; rank < figures.users.size(); ++rank) {
    layer_of[figures.users[rank].user] = std::min(rank, coloured_users);
    if (rank < layers) {
      key += swatch(rank, rank < coloured_users ? figures.users[rank].user : "everyone else");
    }
  }
  const std::int64_t begin = schedule.jobs.front().job.submit;
  const std::int64_t end = std::ranges::max_element(schedule.jobs, {}, &ScheduledJob::end)->end();
  StackedChart busy{begin, end, layers};
  StackedChart waiting = busy;
  for (const ScheduledJob& one : schedule.jobs) {
    const std::size_t layer = layer_of.at(one.job.user);
    busy.add(layer, one.start, one.end(), one.job.cpus);
    waiting.add(layer, one.job.submit, one.start, one.job.cpus);
  }
  return fmt::format("<h2>Cpus in use</h2>\n{}{}</p>\n<h2>Cpus that waiting jobs ask for</h2>\n{}",
                     busy.svg("Cpus in use over time, by user", static_cast<double>(schedule.cpus.value)), key,
                     waiting.svg("Cpus waited for over time, by user", 0));
}

std::string sizes_section(const Schedule& schedule) {
  std::map<std::uint64_t, std::vector<double>> waits_up_to;
  for (const ScheduledJob& one : schedule.jobs) {
    waits_up_to[std::bit_ceil(std::uint64_t{one.job.cpus})].push_back(static_cast<double>(one.wait()));
  }
  std::string markup = "<h2>Waits by size</h2>\n<table>";
  markup += table_row("th", {"Cpus", "Jobs", "Median", "Nine in ten within", "Longest"});
  for (auto& [most, waits] : waits_up_to) {
    std::ranges::sort(waits);
    markup += table_row("td", {most <= 2 ? std::to_string(most) : fmt::format("{} to {}", most / 2 + 1, most),
                               std::to_string(waits.size()), seconds_text(waits[waits.size() / 2]),
                               seconds_text(waits[waits.size() * 9 / 10]), seconds_text(waits.back())});
  }
  return markup + "</table>\n";
}

std::string users_section(const Figures& figures) {
  std::string markup = "<h2>Users</h2>\n<table>" + table_row("th", {"User", "Jobs", "Share of cpu time", "Mean wait"});
  for (std::size_t rank = 0; const UserFigures& user : figures.users) {
    markup += table_row("td", {swatch(rank++, user.user), std::to_string(user.jobs),
                               fmt::format("{:.1f} %", 100 * user.share), seconds_text(user.mean_wait)});
  }
  return markup + "</table>\n";
}

}  // namespace

std::string report_page(std::string_view title, const Trace& trace, const Schedule& schedule, const Figures& figures) {
  std::string body = summary_section(trace, schedule, figures);
  if (!schedule.jobs.empty()) {
    body += charts_section(schedule, figures) + sizes_section(schedule) + users_section(figures);
  }
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
{2}</html>
)",
                     markup_escaped(title), report_style, body);
}

}  // namespace allot
