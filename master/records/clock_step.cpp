#include "master/records/clock_step.h"

namespace allot {

bool follow_clock(Tables& tables, const StoredClock& clock) {
  Records records{tables};
  const auto before = records.setting<StoredClock>();
  const bool same_boot = before.boot_id == clock.boot_id;
  const bool was_set = same_boot && std::chrono::abs(clock.booted - before.booted) >= least_clock_step;
  if (was_set) {
    carry_over_clock_step(tables, clock.booted - before.booted);
  }
  if (was_set || !same_boot) {
    records.save(clock);
  }
  return was_set;
}

void carry_over_clock_step(Tables& tables, Duration step) {
  Records records{tables};
  const auto moved = [&](Time time) { return time + step; };
  for (StoredRun& stored : records.all<StoredRun>()) {
    stored.run.started += step;
    stored.run.suspended_since = stored.run.suspended_since.transform(moved);
    stored.payer.submitted += step;
    stored.last_report += step;
    stored.began_by = stored.began_by.transform(moved);
    for (UnreachablePart& part : stored.unreachable) {
      part.since += step;
    }
    records.save(stored);
  }
  for (StoredStep& stored : records.all<StoredStep>()) {
    stored.started += step;
    records.save(stored);
  }
  for (Progress& progress : records.all<Progress>()) {
    for (Rerun& rerun : progress.reruns) {
      rerun.not_before = rerun.not_before.transform(moved);
    }
    progress.delayed_until = progress.delayed_until.transform(moved);
    if (!progress.reruns.empty() || progress.delayed_until) {
      records.save(progress);
    }
  }
  for (StoredNode& node : records.all<StoredNode>()) {
    node.leaves_at = node.leaves_at.transform(moved);
    records.save(node);
  }
  for (UsageRecord& usage : records.all<UsageRecord>()) {
    usage.as_of += step;
    records.save(usage);
  }
  for (StoredToken& token : records.all<StoredToken>()) {
    token.expires += step;
    records.save(token);
  }
  for (StoredApiToken& token : records.all<StoredApiToken>()) {
    token.issued += step;
    token.expires += step;
    records.save(token);
  }
  auto overflow = records.setting<StoredOverflow>();
  for (StoredProvisionRequest& request : overflow.provision_requests) {
    request.time += step;
  }
  for (OverflowHistory& history : overflow.histories) {
    history.paused_until = history.paused_until.transform(moved);
  }
  records.save(overflow);
}

}  // namespace allot
