#include "master/core/jobs/deadlines.h"

#include "common/text/units.h"

namespace allot {

void Deadlines::watch(const Job& job) {
  if (const std::optional<Time> latest_start = job.request.latest_start()) {
    on_finished(job.id);
    jobs_[job.id] = {
        .tasks = job.tasks(), .latest_start = *latest_start, .deadline = job.request.deadline.value_or(Time{})};
    due_.emplace(*latest_start, job.id);
  }
}

Run Deadlines::cut_short(Run run, Time now) {
  if (const auto found = jobs_.find(run.job); found != jobs_.end()) {
    if (const auto limit = run.limit_to_end_by(found->second.deadline, now)) {
      run.time_limit = limit;
      scheduler_.update_run(run, now);
    }
  }
  return run;
}

void Deadlines::on_requeued(JobId job) {
  if (const auto found = jobs_.find(job); found != jobs_.end()) {
    due_.emplace(found->second.latest_start, job);
  }
}

void Deadlines::on_finished(JobId job) {
  if (const auto gone = jobs_.extract(job)) {
    due_.erase({gone.mapped().latest_start, job});
  }
}

void Deadlines::advance(Time now) {
  while (!due_.empty() && due_.begin()->first <= now) {
    const JobId job = due_.extract(due_.begin()).value().second;
    const Watched& watched = jobs_.at(job);
    if (const TaskSet waiting = scheduler_.waiting_among(job, TaskSet{watched.tasks}); !waiting.empty()) {
      const Outcome late{.ending = Ending::cancelled,
                         .detail = fmt::format("{} {}", missed_deadline, format_time(watched.deadline))};
      scheduler_.cancel(job, waiting, late, now);
    }
  }
}

std::optional<Time> Deadlines::wake_at() const {
  return due_.empty() ? std::nullopt : std::optional{due_.begin()->first};
}

}  // namespace allot
