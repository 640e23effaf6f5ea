#include "master/handlers/job_view.h"

#include <algorithm>

#include "common/text/lists.h"

namespace allot {
namespace {

constexpr std::size_t tasks_in_a_page = 1000;
constexpr std::size_t tasks_in_a_summary = 20;
constexpr std::size_t named_ranges_in_a_page = 200;
constexpr std::size_t waiting_ranges_in_a_page = 5000;
constexpr std::size_t allotments_in_a_page = 10'000;

// Takes views until it has one too many, so that the caller can tell where to cut.
struct SomeViews {
  std::size_t most = 0;
  std::vector<TaskView> views;
  std::size_t allotments = 0;

  [[nodiscard]] bool is_overfull() const {
    return views.size() > most || (views.size() > 1 && allotments > allotments_in_a_page);
  }
  // Returns whether it takes more.
  bool add(TaskView view) {
    allotments += view.run ? view.run->placement.size() : 0;
    views.push_back(std::move(view));
    return !is_overfull();
  }
};

TaskView view_of(const MasterState& state, Ended ended, const TaskSet& wanted) {
  auto account = ended.run ? state.accounts.account_charged(*ended.run, ended.time) : std::nullopt;
  return {.tasks = TaskSet{ended.tasks} & wanted,
          .state = ended.outcome.final_state(),
          .reason = ended.outcome.reason(),
          .run = std::move(ended.run),
          .ended = ended.time,
          .outcome = ended.outcome,
          .used = ended.outcome.used,
          .account = std::move(account)};
}

JobView outline_of(const Call& call, const Job& job, const TaskSet& tasks) {
  if (call.state.scheduler.is_active(job.id)) {
    return outline_of_active(call, job.id, tasks);
  }
  const auto finished = call.state.records.finished(job.id);
  if (!finished) {
    throw StoreFailure{fmt::format("job {} is neither active nor finished", job.id)};
  }
  return {.queue = finished->queue,
          .time_limit = finished->time_limit ? finished->time_limit : job.request.demand.time_limit,
          .tally = finished->tally,
          .first_started = finished->first_started,
          .finished = finished->time,
          .project = finished->project};
}

SomeViews running_views(const Call& call, const TaskSet& tasks, std::size_t most) {
  SomeViews some{most};
  for (const JobId task : call.state.runs.among(tasks, most + 1)) {
    if (!some.add(view_of(call, *call.state.runs.find(task)))) {
      break;
    }
  }
  return some;
}

SomeViews finished_views(const MasterState& state, const TaskSet& tasks, std::size_t most) {
  SomeViews some{most};
  for (const auto* range = tasks.begin(); range != tasks.end() && !some.is_overfull(); ++range) {
    state.records.each_ending(*range,
                              [&](Ended ended) { return some.add(view_of(state, std::move(ended), TaskSet{*range})); });
  }
  return some;
}

void add_history(const Call& call, const Job& job, TaskView& task) {
  if (task.state == State::running) {
    task.notices = call.state.run_watch.standing_notices(*call.state.runs.find(task.tasks.front()), job, call.now);
  } else if (!task.run && task.tasks.task_count() == 1) {
    const auto last = call.state.records.last_requeued_attempt(task.tasks.front());
    task.restarts = last ? std::to_underlying(last->run->id.attempt) : 0;
    if (const auto yielded = last && is_waiting(task.state) ? notice_of_yielding(*last) : std::nullopt) {
      task.notices.push_back(*yielded);
    }
  }
}

void keep_private(Job& job) {
  job.request.launch.arguments.clear();
  job.request.launch.variables.clear();
  job.request.launch.notes.clear();
  if (auto& transfer = job.request.launch.transfer) {
    transfer = Transfer{.in_place = transfer->in_place};
  }
}

}  // namespace

JobView outline_of_active(const Call& call, JobId job, const TaskSet& tasks) {
  JobView view = call.state.scheduler.view(job, tasks, call.now);
  view.project = call.state.scheduler.project_of(job);
  if (view.tally.running == 1 && view.tally.active() + view.tally.finished() == 1) {
    const Run& run = call.state.runs.find(job)->run();
    view.queue = run.queue;
    view.time_limit = run.time_limit;
  }
  return view;
}

TaskView view_of(const Call& call, const LiveRun& live) {
  const MasterState& state = call.state;
  TaskView view{.tasks = TaskSet{{live.run().id.task, 1}},
                .state = State::running,
                .run = live.run(),
                .used = live.used(),
                .account = live.stored.payer.account};
  view.gpu_idle = state.idle_cards.idle_time_of(live, call.now);
  switch (live.stored.phase) {
    case RunPhase::running:
      view.reason = live.suspension();
      break;
    case RunPhase::stopping:
    case RunPhase::completing:
      view.stopping = !live.stored.outcome->succeeded();
      view.reason = view.stopping ? "stopping: " + live.stored.outcome->reason() : "";
      break;
  }
  for (const std::string& more : {live.activity, state.lost_nodes.reason_of(live)}) {
    view.reason += (view.reason.empty() || more.empty() ? "" : "; ") + more;
  }
  return view;
}

PartialView view_job(const Call& call, Job job, ViewWanted wanted) {
  const bool summary = wanted.detail == api::Detail::summary;
  const std::size_t most = summary ? tasks_in_a_summary : tasks_in_a_page;
  PartialView result;
  const auto cut_at = [&](JobId cut) {
    if (const JobId next = wanted.tasks.first_from(cut); next != past_every_task) {
      wanted.tasks = wanted.tasks.between(job.id, cut);
      result.more_from = summary ? std::nullopt : std::optional{next};
    }
  };
  const JobId from = wanted.tasks.first_from(job.id);
  cut_at(wanted.tasks.cut_after(from, named_ranges_in_a_page));
  const JobId end_of_waiting = call.state.scheduler.cut_waiting_after(job.id, from, waiting_ranges_in_a_page);
  if (!summary) {
    cut_at(end_of_waiting);
  }
  JobView& view = result.view = outline_of(call, job, wanted.tasks.between(from, end_of_waiting));
  const auto add = [&](SomeViews some) {
    if (some.is_overfull()) {
      if (!summary) {
        cut_at(some.views.back().tasks.front());
      }
      some.views.pop_back();
    }
    extend(view.tasks, std::move(some.views));
  };
  if (view.tally.running > 0) {
    add(running_views(call, wanted.tasks, most));
  }
  if (wanted.with_finished && view.tally.finished() > 0) {
    add(finished_views(call.state, wanted.tasks, most));
  }
  for (TaskView& task : view.tasks) {
    task.tasks = task.tasks & wanted.tasks;
  }
  std::erase_if(view.tasks, [](const TaskView& task) { return task.tasks.empty(); });
  std::ranges::sort(view.tasks, {}, [](const TaskView& task) { return task.tasks.front(); });
  if (view.first_started) {
    std::ranges::for_each(view.tasks, [&](TaskView& task) { add_history(call, job, task); });
  }
  view.default_memory_per_cpu = call.state.scheduler.site().default_memory_per_cpu;

  if (!call.caller.may_manage_jobs_of(job.owner.uid)) {
    keep_private(job);
  }
  job.owner.groups.clear();
  view.job = std::move(job);
  return result;
}

Result<api::AttemptPage> answer(const Call& call, const api::ListAttempts& request) {
  api::AttemptPage page;
  std::size_t allotments = 0;
  call.state.records.each_requeued_attempt(request.from, request.end, [&](Ended ended) {
    if (allotments >= tasks_in_a_page) {
      page.more_from = ended.run->id;
      return false;
    }
    allotments += ended.run->placement.size();
    const TaskSet task{ended.tasks};
    page.attempts.push_back(view_of(call.state, std::move(ended), task));
    return true;
  });
  return page;
}

}  // namespace allot
