#include "master/handlers/job_view.h"

#include <algorithm>

namespace allot {
namespace {

constexpr std::size_t tasks_in_a_page = 1000;
constexpr std::size_t tasks_in_a_summary = 20;

TaskView view_of(Ended ended, const TaskSet& wanted) {
  return {.tasks = TaskSet{ended.tasks} & wanted,
          .state = ended.outcome.final_state(),
          .reason = ended.outcome.reason(),
          .run = std::move(ended.run),
          .ended = ended.time,
          .outcome = ended.outcome,
          .used = ended.outcome.used};
}

JobView outline_of(const Call& call, const Job& job) {
  if (call.cluster.ledger.active().contains(job.id)) {
    return call.cluster.scheduler.view(job.id, call.now);
  }
  const auto finished = call.cluster.records.finished(job.id);
  if (!finished) {
    throw StoreFailure{fmt::format("job {} is neither active nor finished", job.id)};
  }
  return {.queue = finished->queue,
          .time_limit = job.request.demand.time_limit,
          .tally = finished->tally,
          .first_started = finished->first_started,
          .finished = finished->time};
}

// At most `most` + 1 of each, so that the caller can tell where to cut.
std::vector<TaskView> running_views(const Cluster& cluster, const TaskSet& tasks, std::size_t most) {
  std::vector<TaskView> views;
  for (const JobId task : cluster.runs.among(tasks, most + 1)) {
    views.push_back(view_of(cluster, *cluster.runs.find(task)));
  }
  return views;
}

std::vector<TaskView> finished_views(const Cluster& cluster, const TaskSet& tasks, std::size_t most) {
  std::vector<TaskView> views;
  for (auto range = tasks.begin(); range != tasks.end() && views.size() <= most; ++range) {
    cluster.records.each_ending(*range, [&](Ended ended) {
      views.push_back(view_of(std::move(ended), TaskSet{*range}));
      return views.size() <= most;
    });
  }
  return views;
}

void keep_private(Job& job) {
  job.request.launch.arguments.clear();
  job.request.launch.variables.clear();
  job.request.launch.notes.clear();
}

}  // namespace

TaskView view_of(const Cluster& cluster, const LiveRun& live) {
  TaskView view{
      .tasks = TaskSet{{live.run().id.task, 1}}, .state = State::running, .run = live.run(), .used = live.used()};
  if (const auto& verdict = live.stored.verdict; verdict && !verdict->succeeded()) {
    view.reason = "stopping: " + verdict->reason();
  }
  if (const std::string& head = live.run().placement.front().node; !cluster.fleet.is_connected(head)) {
    view.reason += fmt::format("{}node {} is not answering", view.reason.empty() ? "" : "; ", head);
  }
  return view;
}

PartialView view_job(const Call& call, Job job, ViewWanted wanted) {
  const bool summary = wanted.detail == api::Detail::summary;
  const std::size_t most = summary ? tasks_in_a_summary : tasks_in_a_page;
  PartialView result{.view = outline_of(call, job)};
  JobView& view = result.view;

  const auto add = [&](std::vector<TaskView> views) {
    if (views.size() > most) {
      const JobId cut = views.back().tasks.front();
      views.pop_back();
      if (!summary) {
        wanted.tasks.erase(TaskRange{cut, job.tasks().end() - cut});
        result.more_from = cut;
      }
    }
    std::ranges::move(views, std::back_inserter(view.tasks));
  };
  if (view.tally.running > 0) {
    add(running_views(call.cluster, wanted.tasks, most));
  }
  if (wanted.with_finished && view.tally.finished() > 0) {
    add(finished_views(call.cluster, wanted.tasks, most));
  }
  for (TaskView& task : view.tasks) {
    task.tasks = task.tasks & wanted.tasks;
  }
  std::erase_if(view.tasks, [](const TaskView& task) { return task.tasks.empty(); });
  std::ranges::sort(view.tasks, {}, [](const TaskView& task) { return task.tasks.front(); });

  if (!call.caller.may_manage_jobs_of(job.owner.uid)) {
    keep_private(job);
  }
  job.owner.groups.clear();
  view.job = std::move(job);
  return result;
}

}  // namespace allot
