#include "client/commands/overview/frame.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>

#include "client/library/idle_holders.h"
#include "client/library/job_summary.h"
#include "client/library/windows.h"
#include "client/output/share_tree.h"
#include "client/output/table.h"
#include "client/output/timeline.h"
#include "common/model/sums.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::top {
namespace {

using Lines = std::vector<std::string>;

Lines lines_in(const std::string& text) {
  const auto lines = lines_of(text);
  return {lines.begin(), lines.end()};
}

std::string repeated(std::string_view glyph, std::size_t times) {
  std::string text;
  while (times-- > 0) {
    text += glyph;
  }
  return text;
}

// Whatever is held at all takes a cell.
std::size_t cells_for(std::int64_t part, std::int64_t whole, std::size_t width) {
  const double cells =
      static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1)) * static_cast<double>(width);
  return std::min(width, static_cast<std::size_t>(std::ceil(cells)));
}

std::string meter(std::string_view label, std::int64_t part, std::int64_t whole, const std::string& figures) {
  constexpr std::size_t width = 8;
  const std::size_t cells = cells_for(part, whole, width);
  return fmt::format("{} {}{} {}", label, painted(repeated("█", cells), Colour::blue),
                     painted(repeated("░", width - cells), Colour::faint), figures);
}

std::string meters(const Resources& held, const Resources& all) {
  std::string text =
      meter("cpus", held.cpus.value, all.cpus.value, fmt::format("{}/{}", held.cpus.value, all.cpus.value));
  text += meter("  memory", held.memory.value, all.memory.value,
                format_size_roughly(held.memory) + "/" + format_size_roughly(all.memory));
  if (all.gpus) {
    text += meter("  GPUs", held.gpus.value, all.gpus.value, format_gpus(held.gpus) + "/" + format_gpus(all.gpus));
  }
  return text;
}

// How many of an array's tasks are in the state shown for it. Held tasks wait along with pending ones.
std::uint32_t tasks_behind_state(const Tally& tally) {
  for (const std::uint32_t count :
       {tally.running - tally.suspended, tally.suspended, tally.active(), tally.failed, tally.cancelled}) {
    if (count > 0) {
      return count;
    }
  }
  return tally.completed;
}

Lines summary(const api::Overview& overview) {
  std::map<NodeState, int> by_state;
  for (const NodeView& node : overview.nodes) {
    ++by_state[node.state];
  }
  const std::string states =
      join(by_state, ", ", [](const auto& each) { return fmt::format("{} {}", each.second, name_of(each.first)); });
  const Workload all = sum_of(overview.workloads);
  std::string jobs = fmt::format("{} running, {} pending, {} held", all.running - all.suspended, all.pending, all.held);
  if (all.suspended > 0) {
    jobs += fmt::format(", {} suspended", all.suspended);
  }
  if (all.ready_since) {
    jobs += "; longest wait " + format_whole_seconds(overview.now - *all.ready_since);
  }
  if (const api::Histogram& waits = overview.statistics.waits; waits.count > 0) {
    const std::chrono::duration<double> mean{waits.sum_seconds / static_cast<double>(waits.count)};
    jobs += "; mean wait to start " + format_whole_seconds(std::chrono::floor<Duration>(mean));
  }
  return {fmt::format("{}  {}  {}{}{}", painted(printable(overview.name), Colour::bold), format_time(overview.now),
                      counted(overview.nodes.size(), "node"), states.empty() ? "" : ": ", states),
          meters(overview.allocated, overview.capacity), jobs};
}

Lines notices(const api::Overview& overview) {
  Lines lines = transformed(windows_of(overview),
                            [](const Window& window) { return painted(printable(window.notice()), Colour::yellow); });
  for (const api::RolloutView& rollout : overview.rollouts) {
    lines.push_back(
        fmt::format("Rollout of {}: {}{}", compress_hosts(rollout.nodes), rollout.phase,
                    rollout.phase == "gradual" ? fmt::format(", {:g}% of jobs", 100 * rollout.portion) : ""));
  }
  return lines;
}

// Only where some job is not in the usual one.
Lines tier_table(const std::vector<TierLoad>& tiers) {
  Table table{{{.title = "TIER"},
               {.title = "RUNNING", .align = Align::right},
               {.title = "SUSPENDED", .align = Align::right, .optional = true},
               {.title = "WAITING", .align = Align::right},
               {.title = "CPUS", .align = Align::right},
               {.title = "GPUS", .align = Align::right, .optional = true}}};
  bool any_other = false;
  for (const TierLoad& load : tiers) {
    if (load.running + load.pending + load.held > 0) {
      any_other = any_other || load.tier != normal_tier;
      table.add({load.tier, std::to_string(load.running - load.suspended),
                 load.suspended > 0 ? std::to_string(load.suspended) : "", std::to_string(load.pending + load.held),
                 std::to_string(load.allocated.cpus.value),
                 load.allocated.gpus ? format_gpus(load.allocated.gpus) : ""});
    }
  }
  return any_other ? lines_in(table.text()) : Lines{};
}

Lines idle_table(const api::Overview& overview) {
  Table table{{{.title = "IDLE GPUS", .align = Align::right},
               {.title = "FOR", .align = Align::right},
               {.title = "JOB"},
               {.title = "USER", .longest = 12},
               {.title = "NODES"}}};
  for (const IdleHolder& holder : idle_holders(overview)) {
    table.add({format_gpus(holder.gpus),
               {format_whole_seconds(holder.idle), Colour::yellow},
               fmt::format("{}", holder.job),
               holder.user,
               compress_hosts(holder.nodes)});
  }
  return table.empty() ? Lines{} : lines_in(table.text());
}

// Its cpus, with a piece for each job: the owner's initial, in a colour that differs from its neighbours'.
std::string slot(const NodeView& node, std::size_t width) {
  constexpr std::array colours{Colour::blue, Colour::green, Colour::yellow};
  std::string text;
  std::size_t drawn = 0;
  std::size_t pieces = 0;
  Cpus held;
  for (const NodeTask& task : node.tasks) {
    held += task.resources.cpus;
    if (const std::size_t end = cells_for(held.value, node.hardware.cpus.value, width); end > drawn) {
      const std::string initial = padded(clipped(printable(task.user), 1), 1);
      text += painted(upper(initial) + repeated(initial, end - drawn - 1), colours.at(pieces++ % colours.size()));
      drawn = end;
    }
  }
  if (takes_jobs(node.state) || drawn > 0) {
    const bool draining = !takes_jobs(node.state);
    return text + painted(repeated(draining ? "x" : "·", width - drawn), draining ? Colour::red : Colour::faint);
  }
  const Colour out_of_service = node.state == NodeState::down ? Colour::red : Colour::yellow;
  return painted(padded(clipped(name_of(node.state), width), width),
                 node.state == NodeState::asleep ? Colour::faint : out_of_service);
}

// The slots get the greatest width at which all of them fit.
Lines node_grid(const std::vector<NodeView>& nodes, Canvas canvas) {
  std::size_t name_width = 0;
  for (const NodeView& node : nodes) {
    name_width = std::max(name_width, node.name.size());
  }
  const auto in_a_row = [&](std::size_t width) {
    return std::max<std::size_t>((canvas.columns + 2) / (name_width + width + 5), 1);
  };
  std::size_t width = 16;
  while (width > 4 && in_a_row(width) * canvas.rows < nodes.size()) {
    width /= 2;
  }
  Lines lines;
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    std::string& line = at % in_a_row(width) == 0 ? lines.emplace_back() : lines.back().append("  ");
    line += fmt::format("{} [{}]", padded(nodes[at].name, name_width), slot(nodes[at], width));
  }
  return lines;
}

Lines job_table(std::string title, std::span<const JobView> jobs, const Picture& picture) {
  const Time now = picture.overview.now;
  Table table{{{.title = std::move(title)},
               {.title = "NAME", .longest = 20},
               {.title = "USER", .longest = 12},
               {.title = "TIER", .longest = 12, .optional = true},
               {.title = "STATE"},
               {.title = "CPUS", .align = Align::right},
               {.title = "GPUS", .align = Align::right, .optional = true},
               {.title = "TIME", .align = Align::right},
               {.title = "NODES OR REASON"}}};
  for (const JobView& view : jobs.first(std::min(jobs.size(), picture.most_listed))) {
    const JobSummary job = summary_of(view);
    const Tally& tally = view.tally;
    const std::uint32_t tasks = tally.active() + tally.finished();
    const bool waits = tally.running == 0 && !job.ended;
    const Time since = waits ? job.submitted : job.started.value_or(job.ended.value_or(now));
    const std::string state{job.suspended ? "suspended" : name_of(tally.state())};
    table.add({job.id,
               job.name,
               job.user,
               job.tier == normal_tier ? "" : job.tier,
               {tasks > 1 ? fmt::format("{} {}/{}", state, tasks_behind_state(tally), tasks) : state,
                tally.state() == State::failed ? Colour::red : Colour::plain},
               std::to_string(job.resources.cpus.value),
               job.resources.gpus ? format_gpus(job.resources.gpus) : "",
               format_whole_seconds(job.suspended_since.value_or(job.ended.value_or(now)) - since - job.suspended_for),
               job.suspended                             ? fmt::format("{}: {}", compress_hosts(job.nodes), job.reason)
               : job.reason.empty() || tally.running > 0 ? compress_hosts(job.nodes)
                                                         : job.reason});
  }
  return table.empty() ? Lines{} : lines_in(table.text() + (jobs.size() > picture.most_listed ? "…" : ""));
}

// Each gets an equal part of the rows, and what one does not need goes to the others.
std::vector<std::size_t> share_out(const std::vector<Lines>& sections, std::size_t rows) {
  std::vector<std::size_t> given(sections.size());
  for (bool wanted = true; wanted;) {
    wanted = false;
    for (std::size_t at = 0; at < sections.size() && rows > 0; ++at) {
      if (!sections[at].empty() && given[at] <= sections[at].size()) {  // one is for the blank line above
        ++given[at];
        --rows;
        wanted = true;
      }
    }
  }
  return given;
}

}  // namespace

std::string fitted(std::string_view line, std::size_t columns) {
  std::string text;
  while (!line.empty()) {
    const bool is_colour = line.starts_with('\x1b');
    const std::string_view piece = line.substr(0, is_colour ? line.find('m') + 1 : line.find('\x1b'));
    const std::string kept = is_colour ? std::string{piece} : clipped(piece, columns);
    columns = is_colour ? columns : kept == piece ? columns - display_width(kept) : 0;
    text += kept;
    line.remove_prefix(piece.size());
  }
  return text;
}

std::vector<std::string> draw(const Picture& picture, Pane pane, Canvas canvas) {
  const api::Overview& overview = picture.overview;
  Lines lines = summary(overview);
  const std::size_t rows = canvas.rows - std::min(canvas.rows, lines.size());
  std::vector<Lines> sections;
  const auto add = [&](Pane of, Lines section) {
    if (pane == Pane::all || pane == of) {
      sections.push_back(std::move(section));
    }
  };
  add(Pane::nodes, notices(overview));
  add(Pane::nodes, node_grid(overview.nodes, {pane == Pane::all ? rows / 4 : rows * 3 / 4, canvas.columns}));
  add(Pane::nodes, idle_table(overview));
  add(Pane::nodes, timeline_of(windows_of(overview), overview.now));
  add(Pane::shares, tier_table(overview.tiers));
  add(Pane::shares, overview.shares.empty() ? Lines{} : lines_in(share_tree_text(overview.shares)));
  add(Pane::running, job_table("RUNNING", picture.running, picture));
  add(Pane::waiting, job_table("WAITING", picture.waiting, picture));
  add(Pane::ended, job_table("ENDED", picture.ended, picture));

  const std::vector<std::size_t> given = share_out(sections, rows);
  for (std::size_t at = 0; at < sections.size(); ++at) {
    if (Lines& section = sections[at]; given[at] > 1) {
      if (section.size() >= given[at]) {
        section.resize(given[at] - 1);
        section.back() += painted(" …", Colour::faint);
      }
      lines.emplace_back();
      extend(lines, std::move(section));
    }
  }
  lines.resize(std::min(lines.size(), canvas.rows));
  for (std::string& line : lines) {
    line = fitted(line, canvas.columns);
  }
  return lines;
}

}  // namespace allot::top
