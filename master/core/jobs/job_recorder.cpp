#include "master/core/jobs/job_recorder.h"

#include "common/text/host_list.h"

namespace allot {
namespace {

// Whether one order ended `b` after `a`, before either ran.
bool ended_together(const Ended& a, const Ended& b) {
  return !a.run && !b.run && a.job == b.job && a.tasks.end() <= b.tasks.first && a.time == b.time &&
         a.outcome.ending == b.outcome.ending && a.outcome.detail == b.outcome.detail;
}

EventKind event_for(const Ended& ended) {
  if (ended.requeued) {
    return EventKind::requeued;
  }
  const State state = ended.outcome.final_state();
  return state == State::completed ? EventKind::completed
         : state == State::failed  ? EventKind::failed
                                   : EventKind::cancelled;
}

}  // namespace

std::vector<std::span<const Ended>> alike_endings(std::span<const Ended> endings) {
  std::vector<std::span<const Ended>> groups;
  for (auto first = endings.begin(); first != endings.end();) {
    auto end = first + 1;
    while (end != endings.end() && ended_together(*(end - 1), *end)) {
      ++end;
    }
    groups.emplace_back(first, end);
    first = end;
  }
  return groups;
}

void JobRecorder::record(const Decisions& decided) {
  for (const std::span<const Ended> endings : alike_endings(decided.ended)) {
    record(endings);
  }
  for (const Run& run : decided.started) {
    records_.log({.time = run.started,
                  .kind = EventKind::started,
                  .job = run.job,
                  .tasks = TaskSet{{run.id.task, 1}},
                  .attempt = run.id.attempt,
                  .node = compress_hosts(run.node_names())});
  }
  for (const JobFinished& finished : decided.finished) {
    records_.finish(finished);
  }
}

void JobRecorder::record(const Unsaved& unsaved) {
  for (const UsageRecord& usage : unsaved.obsolete_usage) {
    records_.erase(usage);
  }
  for (const Progress& progress : unsaved.obsolete) {
    records_.erase(progress);
  }
  for (const Progress& progress : unsaved.progress) {
    records_.save(progress);
  }
  for (const UsageRecord& usage : unsaved.usage) {
    records_.save(usage);
  }
}

void JobRecorder::record(std::span<const Ended> endings) {
  records_.save_alike(endings);
  TaskSet tasks;
  for (const Ended& ended : endings) {
    tasks.insert(ended.tasks);
  }
  const Ended& ended = endings.front();
  records_.log({.time = ended.time,
                .kind = event_for(ended),
                .job = ended.job,
                .tasks = std::move(tasks),
                .attempt = ended.run ? ended.run->id.attempt : Attempt{},
                .node = ended.run ? compress_hosts(ended.run->node_names()) : "",
                .detail = ended.outcome.reason(),
                .exit_code = ended.outcome.exit_code});
}

}  // namespace allot
