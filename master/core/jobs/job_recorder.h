#pragma once

#include "master/core/effects/outbox.h"
#include "master/records/records.h"
#include "master/scheduler/scheduler.h"

namespace allot {

// Writes what the scheduler has decided to the store and the event log, and sends the jobs' mail.
class JobRecorder {
 public:
  JobRecorder(Records& records, const Scheduler& scheduler, Outbox& outbox)
      : records_(records), scheduler_(scheduler), outbox_(outbox) {}

  void record(const Decisions& decided);
  // A job's progress may change many times in a turn, and is staged once, at its end.
  void record(const Unsaved& unsaved);

 private:
  // They are alike, and are logged as one.
  void record(std::span<const Ended> endings);
  void record(const JobFinished& finished);

  Records& records_;
  const Scheduler& scheduler_;
  Outbox& outbox_;
};

}  // namespace allot
