#include "master/core/ledger.h"

#include "common/text/host_list.h"
#include "master/core/letters.h"

namespace allot {
namespace {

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

void Ledger::activate(const Job& job) {
  const MailWish& wish = job.request.mail;
  active_.insert_or_assign(
      active_.end(), job.id,
      ActiveJob{.owner = job.owner.uid, .wants_mail = wish.on_begin || wish.on_end || wish.on_failure});
  owner_names_[job.owner.uid] = job.owner.name;
}

void Ledger::settle() {
  Decisions decided = scheduler_.take_decisions();
  monitor_.count(decided);
  for (const Ended& ended : decided.ended) {
    record(ended);
  }
  for (Run& run : decided.started) {
    records_.log({.time = run.started,
                  .kind = EventKind::started,
                  .job = run.job,
                  .tasks = TaskSet{{run.id.task, 1}},
                  .attempt = run.id.attempt,
                  .node = compress_hosts(run.node_names())});
    news_.started.push_back(std::move(run));
  }
  for (const JobId id : decided.began) {
    if (!active_.at(id).wants_mail) {
      continue;
    }
    if (const Job job = records_.job(id).job; job.request.mail.on_begin) {
      outbox_.mail.push_back(letter_of_beginning(scheduler_.site(), job));
    }
  }
  news_.changed.insert(news_.changed.end(), decided.moved_on.begin(), decided.moved_on.end());
  for (const JobFinished& finished : decided.finished) {
    record(finished);
  }
}

void Ledger::save_progress() {
  const Unsaved unsaved = scheduler_.take_unsaved();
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

void Ledger::record(const Ended& ended) {
  records_.save(ended);
  records_.log({.time = ended.time,
                .kind = event_for(ended),
                .job = ended.job,
                .tasks = TaskSet{ended.tasks},
                .attempt = ended.run ? ended.run->id.attempt : Attempt{},
                .node = ended.run ? compress_hosts(ended.run->node_names()) : "",
                .detail = ended.outcome.reason(),
                .exit_code = ended.outcome.exit_code});
  news_.changed.push_back(ended.job);
}

void Ledger::record(const JobFinished& finished) {
  const auto entry = active_.extract(finished.job);
  invariant(!entry.empty(), "the scheduler finished a job that was not active");
  const FinishedJob record{.job = finished.job,
                           .tally = finished.tally,
                           .queue = finished.queue,
                           .user = name_of_owner(entry.mapped().owner),
                           .first_started = finished.first_started,
                           .time = finished.time};
  records_.finish(record);
  news_.finished.push_back(finished.job);
  if (!entry.mapped().wants_mail) {
    return;
  }
  const Job job = records_.job(finished.job).job;
  if (job.request.mail.on_end || (job.request.mail.on_failure && finished.tally.state() != State::completed)) {
    outbox_.mail.push_back(letter_of_ending(scheduler_.site(), job, record,
                                            job.request.array ? std::nullopt : records_.ending_of(job.id)));
  }
}

}  // namespace allot
