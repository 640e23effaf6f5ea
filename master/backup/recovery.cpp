#include "master/backup/recovery.h"

#include <algorithm>

#include "common/text/units.h"
#include "master/records/pending_submissions.h"
#include "master/records/step_numbers.h"

namespace allot {
namespace {

constexpr std::uint64_t id_leap = 100'000'000;
// Where nothing is left of what came after a backup, only the clock tells one restore of it from the next.
constexpr Duration time_per_id = std::chrono::microseconds{100};

JobId advanced(JobId id, Duration passed) {
  return JobId{std::to_underlying(id) + static_cast<std::uint64_t>(std::max(passed, Duration{}) / time_per_id)};
}

// A job that was waiting may since have run, or have been cancelled.
void hold_what_may_have_run(Records& records, Time now, Recovered& recovered) {
  std::vector<Progress> to_hold;
  records.each_active_job([&](const StoredJob& /*stored*/, std::span<const Progress> slices) {
    ++recovered.active_jobs;
    const std::size_t before = to_hold.size();
    std::ranges::copy_if(slices, std::back_inserter(to_hold),
                         [](const Progress& slice) { return slice.held != slice.waiting; });
    recovered.held_jobs += to_hold.size() > before ? 1 : 0;
  });
  for (Progress& progress : to_hold) {
    records.log({.time = now,
                 .kind = EventKind::held,
                 .job = progress.job,
                 .tasks = progress.waiting - progress.held,
                 .detail = std::string{may_have_run_since}});
    progress.held = progress.waiting;
    records.save(progress);
  }
}

// So may the jobs of a large submission that were accepted, and still on their way into the queue.
void hold_what_was_promised(Tables& tables, Time now, Recovered& recovered) {
  PendingSubmissions{tables, now}.revise_promised([&](JobRequest& job) {
    ++recovered.active_jobs;
    if (!job.hold) {
      job.hold = true;
      ++recovered.held_jobs;
    }
  });
}

// Not if it is another cluster's, or was itself restored from a backup that is older than this one.
bool knows_members_better(const LaterStore& later, const Records& backup, Time taken) {
  const Time since = later.counters.members_restored_from;
  return !later.access.secret_key.empty() && later.access.secret_key == backup.setting<StoredAccess>().secret_key &&
         (since >= taken || since == backup.setting<Counters>().members_restored_from);
}

// A node that was removed, a port that was closed and a dashboard's token that was replaced all stay so.
void keep_revocations(Records records, const Recovery& recovery) {
  const LaterStore& later = recovery.later;
  const bool keeps = knows_members_better(later, records, recovery.taken);
  auto counters = records.setting<Counters>();
  counters.members_restored_from = keeps ? later.counters.members_restored_from : recovery.taken;
  records.save(counters);
  if (!keeps) {
    return;
  }
  records.save(later.access);
  records.save(later.dashboard);
  for (StoredNode& node : records.all<StoredNode>()) {
    const auto member = std::ranges::find(later.nodes, node.name, &StoredNode::name);
    // The node stays on record, for the sake of its runs, under a key that no peer can have.
    node.key = member != later.nodes.end() ? member->key : "revoked " + node.name;
    records.save(node);
  }
}

// Job ids move on, far past `reached` and the store's own.
Recovered mend_history(Tables& tables, JobId reached, std::string how, Time now) {
  Records records{tables};
  auto counters = records.setting<Counters>();
  counters.next_job = std::max(counters.next_job, reached) + id_leap;
  counters.first_job_since_restore = counters.next_job;
  records.save(counters);
  Recovered recovered{.next_job = counters.next_job};
  records.log_restore(now, std::move(how));
  for (StoredNode& node : records.all<StoredNode>()) {
    node.restored = true;
    records.save(node);
  }
  for (const StoredToken& token : records.all<StoredToken>()) {
    if (!token.grant.overflow) {
      records.erase(token);  // it may have been revoked since
    }
  }
  for (const StoredApiToken& token : records.all<StoredApiToken>()) {
    records.erase(token);  // likewise
  }
  for (StoredRun& run : records.all<StoredRun>()) {
    skip_used_step_numbers(run, now);
    run.from_backup = true;
    records.save(run);
  }
  hold_what_may_have_run(records, now, recovered);
  hold_what_was_promised(tables, now, recovered);
  return recovered;
}

}  // namespace

LaterStore LaterStore::read(Tables& tables) {
  const Records records{tables};
  return {.counters = records.setting<Counters>(),
          .access = records.setting<StoredAccess>(),
          .dashboard = records.setting<StoredDashboard>(),
          .nodes = records.all<StoredNode>()};
}

Recovered recover(Tables& tables, const Recovery& recovery, Time now) {
  keep_revocations(Records{tables}, recovery);
  const JobId by_the_clock = advanced(Records{tables}.setting<Counters>().next_job, now - recovery.taken);
  return mend_history(tables, std::max(by_the_clock, recovery.later.counters.next_job),
                      "from the backup of " + format_time(recovery.taken), now);
}

Recovered recover_stale_copy(Tables& tables, Time as_of, Time now) {
  const JobId by_the_clock = advanced(Records{tables}.setting<Counters>().next_job, now - as_of);
  return mend_history(tables, by_the_clock, "from this host's copy of " + format_time(as_of), now);
}

Recovered skip_possible_ids(Tables& tables, Time as_of, Time now) {
  Records records{tables};
  auto counters = records.setting<Counters>();
  counters.next_job = advanced(counters.next_job, now - as_of) + id_leap;
  records.save(counters);
  return {.next_job = counters.next_job};
}

Recovered recover_salvaged(Tables& tables, Time now) { return mend_history(tables, JobId{}, "by salvage", now); }

}  // namespace allot
