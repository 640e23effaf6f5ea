#include "master/core/jobs/owner_notices.h"

#include <map>

#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "master/core/effects/mail.h"
#include "master/core/effects/posts.h"
#include "master/core/jobs/job_recorder.h"

namespace allot {
namespace {

// None for what the log has anyway, as the run's end or suspension.
std::optional<EventKind> own_event_of(NoticeKind kind) {
  switch (kind) {
    case NoticeKind::gpus_idle:
      return EventKind::gpus_idle;
    case NoticeKind::time_limit:
      return EventKind::time_limit_near;
    case NoticeKind::yielded:
    case NoticeKind::requeued:
    case NoticeKind::ended_idle:
    case NoticeKind::timed_out:
    case NoticeKind::invalid_dependency:
      return std::nullopt;
  }
  std::unreachable();
}

bool is_mailed_task_by_task(const Job& job) { return job.request.array && job.request.mail.for_each_task; }

bool gets_mail_of_failure(const Job& job) {
  const MailRequest& mail = job.request.mail;
  return (!job.request.array || mail.for_each_task) && (mail.on_end || mail.on_failure);
}

bool gets_post_of_failure(const Job& job) {
  return !job.request.array && (job.request.notify.on_end || job.request.notify.on_failure);
}

std::optional<NoticeKind> asked_notice_of(const MailRequest& mail, Ending ending) {
  if (mail.on_time_limit && ending == Ending::time_limit) {
    return NoticeKind::timed_out;
  }
  return mail.on_invalid_dependency && ending == Ending::dependency ? std::optional{NoticeKind::invalid_dependency}
                                                                    : std::nullopt;
}

bool asks_for_mail_of(const MailRequest& mail, const Outcome& last) {
  return mail.on_end || (mail.on_failure && !last.succeeded()) || asked_notice_of(mail, last.ending);
}

void address_notice(Notice& notice, const Job& job, RunId run) {
  notice.job = job.id;
  notice.run = run;
  notice.task = job.task_name(run.task);
  notice.name = job.request.name;
  notice.address = mail_address_of(job);
}

}  // namespace

std::optional<std::string> notice_of_yielding(const Ended& ended) {
  // On a node that does not know how to yield, a booking ends a run as maintenance does.
  const Outcome& outcome = ended.outcome;
  if (outcome.ending != Ending::preempted &&
      (outcome.ending != Ending::maintenance || !outcome.detail.starts_with("yielded"))) {
    return std::nullopt;
  }
  return fmt::format("{}{}", outcome.reason(), ended.requeued ? "; it was requeued" : "; it has failed");
}

void OwnerNotices::on_decided(const Decisions& decided, Time now) {
  // Few jobs ask for anything, and only those are read: once, however many of their tasks there are here.
  std::map<JobId, Job> asking;
  for (const JobFinished& finished : decided.finished) {
    if (finished.wants_mail) {
      asking.emplace(finished.job, records_.job(finished.job).job);
    }
  }
  const auto if_asking = [&](JobId id) -> const Job* {
    if (!asking.contains(id) && scheduler_.wants_mail(id)) {
      asking.emplace(id, records_.job(id).job);
    }
    const auto found = asking.find(id);
    return found == asking.end() ? nullptr : &found->second;
  };
  for (const std::span<const Ended> endings : alike_endings(decided.ended)) {
    on_interrupted(endings.front());
    if (const Job* job = if_asking(endings.front().job)) {
      on_tasks_ended(*job, endings);
    }
  }
  for (const Run& run : decided.started) {
    if (const Job* job = if_asking(run.job)) {
      on_task_started(*job, run);
    }
  }
  for (const JobBegan& began : decided.began) {
    if (const Job* job = if_asking(began.job)) {
      on_began(*job, now);
    }
  }
  for (const JobFinished& finished : decided.finished) {
    if (finished.wants_mail) {
      on_finished(asking.at(finished.job), finished);
    }
  }
}

void OwnerNotices::on_began(const Job& job, Time now) {
  if (job.request.mail.on_begin && !is_mailed_task_by_task(job)) {
    outbox_.mail.push_back(mail_of_beginning(scheduler_.site(), job));
  }
  if (job.request.notify.on_begin) {
    outbox_.posts.push_back(post_of_beginning(scheduler_.site(), job, now));
  }
}

void OwnerNotices::on_task_started(const Job& job, const Run& run) {
  if (job.request.mail.on_begin && is_mailed_task_by_task(job) && run.id.attempt == first_attempt) {
    outbox_.mail.push_back(mail_of_task_beginning(scheduler_.site(), job, run));
  }
}

void OwnerNotices::on_tasks_ended(const Job& job, std::span<const Ended> endings) {
  const Ended& ended = endings.front();
  const MailRequest& mail = job.request.mail;
  if (!ended.requeued && is_mailed_task_by_task(job)) {
    if (asks_for_mail_of(mail, ended.outcome)) {
      const auto tasks = summed(endings, [](const Ended& one) { return std::uint64_t{one.tasks.count}; });
      outbox_.mail.push_back(mail_of_task_ending(scheduler_.site(), job, ended, tasks - 1));
    }
    return;
  }
  // A plain job that is over hears of it in the mail of its end.
  if (const auto kind = asked_notice_of(mail, ended.outcome.ending); kind && (ended.requeued || job.request.array)) {
    Notice notice{.kind = *kind, .time = ended.time, .text = ended.outcome.reason(), .asked_for = true};
    address_notice(notice, job, ended.run ? ended.run->id : RunId{.task = ended.tasks.first});
    digests_.mail(job, std::move(notice));
  }
}

void OwnerNotices::on_finished(const Job& job, const FinishedJob& finished) {
  const JobRequest& request = job.request;
  const std::optional<Ended> ended = request.array ? std::nullopt : records_.ending_of(job.id);
  const bool has_failed = finished.tally.state() != State::completed;
  if (ended ? asks_for_mail_of(request.mail, ended->outcome)
            : !is_mailed_task_by_task(job) && (request.mail.on_end || (request.mail.on_failure && has_failed))) {
    outbox_.mail.push_back(mail_of_ending(scheduler_.site(), job, finished, ended));
  }
  if (request.notify.on_end || (request.notify.on_failure && has_failed)) {
    outbox_.posts.push_back(post_of_ending(scheduler_.site(), job, finished, ended));
  }
}

void OwnerNotices::on_interrupted(const Ended& ended) {
  const std::optional<std::string> yielded = notice_of_yielding(ended);
  if (!ended.run || ended.outcome.never_began() || (!yielded && !ended.requeued)) {
    return;
  }
  const Job job = records_.job(ended.job).job;
  const std::string reason = ended.outcome.reason();
  Notice notice{.kind = yielded ? NoticeKind::yielded : NoticeKind::requeued,
                .time = ended.time,
                .text = yielded.value_or(fmt::format("was requeued{}{}", reason.empty() ? "" : ": ", reason)),
                .asked_for = ended.requeued && job.request.mail.on_requeue};
  if (notice.asked_for || (yielded && (ended.requeued || !gets_mail_of_failure(job)))) {
    tell(job, *ended.run, notice);
  }
  // Once, whichever of its events it has asked for.
  const NotifyRequest& notify = job.request.notify;
  const bool is_posted_as_requeued = ended.requeued && notify.on_requeue;
  if (is_posted_as_requeued || (yielded && notify.on_warning && (ended.requeued || !gets_post_of_failure(job)))) {
    notice.kind = is_posted_as_requeued ? NoticeKind::requeued : NoticeKind::yielded;
    address_notice(notice, job, ended.run->id);
    digests_.post(job, std::move(notice));
  }
}

void OwnerNotices::on_suspension(const SuspendOrder& order, Time now) {
  if (const LiveRun* live = order.yields_to ? runs_.find(order.run) : nullptr) {
    tell(records_.job(live->run().job).job, live->run(),
         {.kind = NoticeKind::yielded,
          .time = now,
          .text =
              fmt::format("yielded its cpus to job {}; it is suspended until they are free again", *order.yields_to)});
  }
}

void OwnerNotices::tell(const Job& job, const Run& run, Notice notice) {
  address_notice(notice, job, run.id);
  if (const auto kind = own_event_of(notice.kind)) {
    records_.log({.time = notice.time,
                  .kind = *kind,
                  .job = job.id,
                  .tasks = TaskSet{{run.id.task, 1}},
                  .attempt = run.id.attempt,
                  .node = compress_hosts(run.node_names()),
                  .detail = notice.text});
  }
  // A client says by itself why its job has ended.
  const bool goes_on = runs_.find(run.id) != nullptr && notice.kind != NoticeKind::ended_idle;
  if (const auto client = goes_on ? leases_.reader_of_notices(job.id) : std::nullopt) {
    clients_.send(*client, {api::JobNotice{fmt::format("job {} {}", notice.task, notice.text)}});
  }
  if (job.request.notify.on_warning && runs_.find(run.id) != nullptr && notice.kind != NoticeKind::requeued) {
    digests_.post(job, notice);
  }
  const bool is_wanted = scheduler_.site().notices.mail && !job.request.mail.no_notices &&
                         (notice.kind != NoticeKind::ended_idle || !gets_mail_of_failure(job));
  if (notice.asked_for || is_wanted) {
    digests_.mail(job, std::move(notice));
  }
}

}  // namespace allot
