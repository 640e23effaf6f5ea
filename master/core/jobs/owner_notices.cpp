#include "master/core/jobs/owner_notices.h"

#include "common/text/host_list.h"
#include "master/core/effects/mail.h"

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

bool gets_mail_of_failure(const Job& job) {
  return !job.request.array && (job.request.mail.on_end || job.request.mail.on_failure);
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

void OwnerNotices::on_ended(const Ended& ended) {
  const std::optional<std::string> yielded = notice_of_yielding(ended);
  if (!ended.run || ended.outcome.never_began() || (!yielded && !ended.requeued)) {
    return;
  }
  const Job job = records_.job(ended.job).job;
  const bool is_asked = ended.requeued && job.request.mail.on_requeue;
  if (yielded && (ended.requeued || !gets_mail_of_failure(job))) {
    tell(job, *ended.run, {.kind = NoticeKind::yielded, .time = ended.time, .text = *yielded, .asked_for = is_asked});
  } else if (is_asked) {
    const std::string reason = ended.outcome.reason();
    tell(job, *ended.run,
         {.kind = NoticeKind::requeued,
          .time = ended.time,
          .text = fmt::format("was requeued{}{}", reason.empty() ? "" : ": ", reason),
          .asked_for = true});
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
  notice.job = job.id;
  notice.run = run.id;
  notice.task = job.task_name(run.id.task);
  notice.name = job.request.name;
  notice.address = mail_address_of(job);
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
  const bool is_wanted = scheduler_.site().notices.mail && !job.request.mail.no_notices &&
                         (notice.kind != NoticeKind::ended_idle || !gets_mail_of_failure(job));
  if (notice.asked_for || is_wanted) {
    mail_.post(job, std::move(notice));
  }
}

}  // namespace allot
