#pragma once

#include <span>

#include "master/core/effects/notice_digests.h"
#include "master/core/jobs/allocation_leases.h"

namespace allot {

// Every notice for the owner of a job passes through here, on its way to the event log, a terminal, mail and webhooks.
// It is saved by the commit that saves its cause, and so is given once.
class OwnerNotices {
 public:
  OwnerNotices(Records& records, const Scheduler& scheduler, const RunTable& runs, const AllocationLeases& leases,
               Clients& clients, NoticeDigests& digests, Outbox& outbox)
      : records_(records),
        scheduler_(scheduler),
        runs_(runs),
        leases_(leases),
        clients_(clients),
        digests_(digests),
        outbox_(outbox) {}

  // `notice` needs only its kind, time and text, and whether mail was asked for.
  void tell(const Job& job, const Run& run, Notice notice);
  // Once they are recorded.
  void on_decided(const Decisions& decided, Time now);
  void on_suspension(const SuspendOrder& order, Time now);

 private:
  void on_interrupted(const Ended& ended);
  // These four are for jobs that have asked to hear of their beginning or end.
  void on_began(const Job& job, Time now);
  void on_task_started(const Job& job, const Run& run);
  // They are alike, and if there are several none has run.
  void on_tasks_ended(const Job& job, std::span<const Ended> endings);
  void on_finished(const Job& job, const FinishedJob& finished);

  Records& records_;
  const Scheduler& scheduler_;
  const RunTable& runs_;
  const AllocationLeases& leases_;
  Clients& clients_;
  NoticeDigests& digests_;
  Outbox& outbox_;
};

// "yielded to job 14 of amy; it was requeued". None if it ended for another reason.
std::optional<std::string> notice_of_yielding(const Ended& ended);

}  // namespace allot
