#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "master/core/monitor.h"
#include "master/core/outbox.h"
#include "master/records/records.h"
#include "master/scheduler/scheduler.h"

namespace allot {

// All that stays in memory of an active job outside the scheduler.
struct ActiveJob {
  Uid owner{};
  bool wants_mail = false;
};

// What the rest of the core must act on, once the scheduler's decisions are staged.
struct News {
  std::vector<Run> started;
  std::vector<JobId> changed;
  std::vector<JobId> finished;
};

// Keeps the store, the event log and job mail in step with the scheduler.
class Ledger {
 public:
  Ledger(Records& records, Scheduler& scheduler, Monitor& monitor, Outbox& outbox)
      : records_(records), scheduler_(scheduler), monitor_(monitor), outbox_(outbox) {}

  // Call when a job is submitted, restored or revived.
  void activate(const Job& job);
  // Stages what the scheduler has decided. Call after each change to it, before the store is read again.
  void settle();
  // A job's progress may change many times in a turn, and is staged once, at its end.
  void save_progress();
  News take_news() { return std::exchange(news_, {}); }

  [[nodiscard]] const std::map<JobId, ActiveJob>& active() const { return active_; }
  // The name that an active job's owner last had.
  [[nodiscard]] const std::string& name_of_owner(Uid owner) const { return owner_names_.at(owner); }

 private:
  void record(const Ended& ended);
  void record(const JobFinished& finished);

  Records& records_;
  Scheduler& scheduler_;
  Monitor& monitor_;
  Outbox& outbox_;
  std::map<JobId, ActiveJob> active_;
  std::map<Uid, std::string> owner_names_;
  News news_;
};

}  // namespace allot
