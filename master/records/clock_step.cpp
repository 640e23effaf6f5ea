#include "master/records/clock_step.h"

namespace allot {

void carry_over_clock_step(Tables& tables, Duration step) {
  Records records{tables};
  for (StoredRun& stored : records.all<StoredRun>()) {
    stored.run.started += step;
    stored.payer.submitted += step;
    stored.last_report += step;
    records.save(stored);
  }
  for (UsageRecord& usage : records.all<UsageRecord>()) {
    usage.as_of += step;
    records.save(usage);
  }
  for (StoredToken& token : records.all<StoredToken>()) {
    token.expires += step;
    records.save(token);
  }
  auto overflow = records.setting<StoredOverflow>();
  for (StoredProvisionRequest& request : overflow.provision_requests) {
    request.time += step;
  }
  for (OverflowHistory& history : overflow.histories) {
    history.paused_until = history.paused_until.transform([&](Time until) { return until + step; });
  }
  records.save(overflow);
}

}  // namespace allot
