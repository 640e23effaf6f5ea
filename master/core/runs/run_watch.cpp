#include "master/core/runs/run_watch.h"

#include <algorithm>

#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::uint32_t announced_percent = 90;

std::string idle_text(Duration idle, const Told& told) {
  return fmt::format(
      "has left its GPUs idle for {}{}", format_whole_seconds(idle),
      told.idle_end ? ", and is cancelled once that is " + format_whole_seconds(told.ends_when_idle_for) : "");
}

// It has a time limit, and is not suspended.
std::string limit_text(const Job& job, const Run& run, Time now) {
  const Time end = run.limit_time().value_or(now);
  return fmt::format("reaches its time limit of {} in {}, at {}; `allot extend {} DURATION` asks for more",
                     format_duration(run.time_limit.value_or(Duration{})), format_whole_seconds(end - now),
                     format_time(end), job.task_name(run.id.task));
}

}  // namespace

void RunWatch::on_heartbeat(const std::string& node, Time now) {
  for (const JobId task : runs_.on_node(node)) {
    if (const LiveRun& live = *runs_.find(task); live.stored.phase == RunPhase::running) {
      check_time_limit(live, now);
      check_cards(live, now);
    }
  }
}

void RunWatch::check_cards(const LiveRun& live, Time now) {
  const std::optional<Duration> idle = idle_cards_.idle_time_of(live, now);
  if (!idle) {
    return;
  }
  const Run& run = live.run();
  const std::optional<Duration> warn = scheduler_.site().idle_gpus.warn;
  const std::optional<Duration> end = run.suspended_since ? std::nullopt : scheduler_.site().idle_gpus.end;
  const Duration notice_at = warn.value_or(end.value_or(Duration::max()) / 2);
  Told told = live.stored.told;
  const bool is_due = *idle >= notice_at;
  if (std::exchange(told.idle_gpus, is_due) != is_due || (is_due && told.idle_end != end)) {
    // Whoever hears late, as when `end` has just been set, still has time to act.
    told.idle_end = end;
    told.ends_when_idle_for = end ? std::max(*end, *idle + ((*end - notice_at) / 2)) : Duration{};
    runs_.set_told(run.id.task, told);
    if (is_due && warn) {
      notices_.tell(records_.job(run.job).job, run,
                    {.kind = NoticeKind::gpus_idle, .time = now, .text = idle_text(*idle, told)});
    }
  } else if (is_due && end && *idle >= told.ends_when_idle_for) {
    const std::string why = fmt::format("cancelled because its GPUs were idle for {}", format_duration(*end));
    notices_.tell(records_.job(run.job).job, run, {.kind = NoticeKind::ended_idle, .time = now, .text = "was " + why});
    scheduler_.stop(TaskSet{{run.id.task, 1}}, {.ending = Ending::cancelled, .detail = why});
  }
}

const std::vector<std::uint32_t>& RunWatch::asked_percents_of(const Run& run) {
  const auto [entry, is_new] = asked_percents_.try_emplace(run.id);
  if (is_new) {
    entry->second = records_.job(run.job).job.request.mail.at_percent_of_limit;
  }
  return entry->second;
}

void RunWatch::check_time_limit(const LiveRun& live, Time now) {
  const Run& run = live.run();
  if (!run.time_limit || run.limit_time() <= now) {
    return;
  }
  Told told = live.stored.told;
  const std::uint32_t said = told.time_limit == run.time_limit ? told.percent : 0;
  const auto is_due = [&](std::uint32_t percent) {
    return percent > said && in_seconds(run.run_time(now)) * 100 >= in_seconds(*run.time_limit) * percent;
  };
  std::uint32_t asked = 0;
  for (const std::uint32_t percent : asked_percents_of(run)) {
    asked = is_due(percent) ? std::max(asked, percent) : asked;
  }
  const std::optional<Duration> shortest = scheduler_.site().notices.shortest_limit;
  const bool is_announced = shortest && *run.time_limit >= *shortest && is_due(announced_percent);
  if (asked == 0 && !is_announced) {
    return;
  }
  told.time_limit = run.time_limit;
  told.percent = std::max(asked, is_announced ? announced_percent : 0);
  runs_.set_told(run.id.task, told);
  const Job job = records_.job(run.job).job;
  notices_.tell(
      job, run,
      {.kind = NoticeKind::time_limit, .time = now, .text = limit_text(job, run, now), .asked_for = asked > 0});
}

std::vector<std::string> RunWatch::standing_notices(const LiveRun& live, const Job& job, Time now) const {
  std::vector<std::string> texts;
  const Told& told = live.stored.told;
  if (const auto idle = idle_cards_.idle_time_of(live, now);
      idle && told.idle_gpus && scheduler_.site().idle_gpus.warn) {
    texts.push_back(idle_text(*idle, told));
  }
  if (live.stored.phase == RunPhase::running && live.run().limit_time() && told.time_limit == live.run().time_limit) {
    texts.push_back(limit_text(job, live.run(), now));
  }
  return texts;
}

}  // namespace allot
