#include "master/simulate/replay.h"

#include <algorithm>
#include <map>
#include <queue>

#include "common/text/lists.h"
#include "master/scheduler/scheduler.h"

namespace allot {
namespace {

Time at_second(std::int64_t second) { return Time{std::chrono::seconds{second}}; }

// A trace job's id here is its position in the trace, plus one.
class Replay {
 public:
  Replay(const Site& site, const Trace& trace)
      : jobs_(trace.jobs),
        legend_(trace.legend),
        now_(jobs_.empty() ? 0 : jobs_.front().submit),
        scheduler_(site, at_second(now_)),
        starts_(jobs_.size()) {
    for (const SiteNode& node : site.nodes) {
      if (node.hardware) {
        scheduler_.update_node({.name = node.name, .hardware = *node.hardware, .connected = true}, at_second(now_));
        schedule_.cpus += node.hardware->cpus;
      } else {
        scheduler_.update_node({.name = node.name}, at_second(now_));
      }
    }
  }

  [[nodiscard]] Cpus cpus() const { return schedule_.cpus; }

  Schedule run() && {
    while (const auto moment = next_moment()) {
      now_ = *moment;
      for (; !ends_.empty() && ends_.top().first <= now_; ends_.pop()) {
        scheduler_.end({.id = ends_.top().second}, {.exit_code = 0}, at_second(now_), at_second(now_));
      }
      for (; submitted_ < jobs_.size() && jobs_[submitted_].submit <= now_; ++submitted_) {
        submit(jobs_[submitted_], JobId{submitted_ + 1});
      }
      scheduler_.match(at_second(now_));
      Decisions decided = scheduler_.take_decisions();
      // A job yields at once here, and is recorded with its last start.
      while (!decided.stops.empty()) {
        for (const StopOrder& order : std::exchange(decided.stops, {})) {
          scheduler_.end({.id = order.run}, order.outcome, at_second(now_), at_second(now_));
        }
        scheduler_.match(at_second(now_));
        Decisions more = scheduler_.take_decisions();
        extend(decided.started, std::move(more.started));
        decided.stops = std::move(more.stops);
      }
      for (const Run& run : decided.started) {
        const std::size_t position = run.job - JobId{1};
        ScheduledJob& scheduled = starts_[position].emplace(ScheduledJob{jobs_[position], now_});
        if (legend_.requests.contains(scheduled.job.request_number)) {
          // Whole nodes and default limits are as this site has them.
          scheduled.job.cpus = static_cast<std::uint32_t>(run.total().cpus.value);
          scheduled.job.run = std::min(scheduled.job.run, whole_seconds(run.time_limit.value_or(Duration::max())));
        }
        ends_.emplace(scheduled.end(), run.id);
      }
    }
    for (std::optional<ScheduledJob>& scheduled : starts_) {
      if (scheduled) {
        schedule_.jobs.push_back(*std::move(scheduled));
      }
    }
    schedule_.never_started = jobs_.size() - schedule_.jobs.size() - schedule_.refused;
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> next_moment() const {
    std::optional<std::int64_t> moment;
    const auto no_later_than = [&](std::int64_t second) { moment = std::min(moment.value_or(second), second); };
    if (submitted_ < jobs_.size()) {
      no_later_than(jobs_[submitted_].submit);
    }
    if (!ends_.empty()) {
      no_later_than(ends_.top().first);
    }
    if (const auto wake = scheduler_.wake_at()) {
      no_later_than(std::chrono::ceil<std::chrono::seconds>(wake->time_since_epoch()).count());
    }
    return moment;
  }

  [[nodiscard]] JobRequest request_of(const TraceJob& traced) const {
    JobRequest request;
    if (const auto known = legend_.requests.find(traced.request_number); known != legend_.requests.end()) {
      request.account = known->second.account;
      request.demand = known->second.demand;
      // The jobs of a queue that this site has done away with go to its default one.
      std::erase_if(request.demand.queues,
                    [&](const std::string& name) { return scheduler_.site().queue(name) == nullptr; });
    } else {
      request.demand.parts.front().tasks = traced.cpus;
    }
    if (traced.limit > 0) {
      request.demand.time_limit = std::chrono::seconds{traced.limit};
    }
    return request;
  }

  void submit(const TraceJob& traced, JobId id) {
    const Uid uid = uids_.try_emplace(traced.user, Uid{static_cast<std::uint32_t>(uids_.size() + 1)}).first->second;
    Job job{.id = id, .batch = id, .owner = {.uid = uid, .name = traced.user}, .submitted = at_second(now_)};
    if (const auto user = legend_.users.find(traced.user_number); user != legend_.users.end()) {
      job.owner.groups = user->second.groups;
    }
    job.request = request_of(traced);
    const auto valid = validate(job.request.demand);
    const auto admission = valid ? scheduler_.admit(job.request, job.owner) : fail(valid.error());
    if (admission) {
      scheduler_.submit(job, {}, at_second(now_));
    } else if (schedule_.refused++ == 0) {
      schedule_.first_refusal = fmt::format("job {}: {}", traced.id, admission.error().cause);
    }
  }

  using End = std::pair<std::int64_t, RunId>;

  const std::vector<TraceJob>& jobs_;
  const SwfLegend& legend_;
  std::int64_t now_;
  Scheduler scheduler_;
  std::size_t submitted_ = 0;
  std::map<std::string, Uid> uids_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  std::vector<std::optional<ScheduledJob>> starts_;
  Schedule schedule_;
};

}  // namespace

Result<Schedule> replay(const Site& site, const Trace& trace) {
  Replay replay(site, trace);
  if (!replay.cpus()) {
    return fail(Error{"the site declares no node with cpus",
                      R"(add one: [[nodes]] with names = "n1" and hardware = { cpus = 100, memory = "100G" })"});
  }
  return std::move(replay).run();
}

std::vector<std::pair<std::string, std::string>> omissions_of(const Trace& trace, const Schedule& schedule) {
  std::vector<std::pair<std::string, std::string>> omissions;
  if (trace.skipped > 0) {
    omissions.emplace_back("skipped", fmt::format("{} without a run time, a limit or a size", trace.skipped));
  }
  if (schedule.refused > 0) {
    omissions.emplace_back("refused", fmt::format("{}, such as {}", schedule.refused, schedule.first_refusal));
  }
  if (schedule.never_started > 0) {
    omissions.emplace_back("never started", fmt::format("{}, whose users have no shares", schedule.never_started));
  }
  return omissions;
}

Figures figures_of(const Schedule& schedule) {
  constexpr std::int64_t shortest_counted_run = 10;
  Figures figures;
  if (schedule.jobs.empty()) {
    return figures;
  }
  const auto count = static_cast<double>(schedule.jobs.size());
  std::map<std::string, UserFigures> users;
  std::vector<std::int64_t> waits;
  double cpu_seconds = 0;
  std::int64_t last_end = schedule.jobs.front().end();
  for (const ScheduledJob& scheduled : schedule.jobs) {
    const TraceJob& job = scheduled.job;
    const auto wait = static_cast<double>(waits.emplace_back(scheduled.wait()));
    const auto run = static_cast<double>(job.run);
    figures.mean_wait += wait / count;
    figures.bounded_slowdown += std::max(1.0, (wait + run) / std::max<double>(run, shortest_counted_run)) / count;
    cpu_seconds += run * job.cpus;
    last_end = std::max(last_end, scheduled.end());
    UserFigures& user = users[job.user];
    ++user.jobs;
    user.share += run * job.cpus;
    user.mean_wait += wait;
  }
  std::ranges::sort(waits);
  figures.median_wait = waits[waits.size() / 2];
  figures.longest_wait = waits.back();
  const std::int64_t span = std::max<std::int64_t>(last_end - schedule.jobs.front().job.submit, 1);
  figures.utilisation = cpu_seconds / static_cast<double>(span) / static_cast<double>(schedule.cpus.value);
  for (const auto& [name, sums] : users) {
    figures.users.push_back(
        {name, sums.jobs, sums.share / std::max(cpu_seconds, 1.0), sums.mean_wait / static_cast<double>(sums.jobs)});
  }
  std::ranges::stable_sort(figures.users, std::greater{}, &UserFigures::share);
  return figures;
}

}  // namespace allot
