#include "master/core/cluster.h"

#include "common/text/units.h"

namespace allot {
namespace {

// Each costs a few writes and a message, so an array that lands on a large idle cluster would hold up every client.
constexpr std::size_t most_starts_at_once = 256;

Site stored_site(const Records& records) {
  auto site = parse_site(records.setting<StoredSite>().text);
  if (!site) {
    throw StoreFailure{"the stored site file cannot be read: " + site.error().line()};
  }
  return *std::move(site);
}

}  // namespace

Cluster::Cluster(Tables& tables, Host& on_host, Time now)
    : host(on_host),
      records(tables),
      accounts(tables, records.setting<Horizon>().last_charge),
      drafts(tables, now),
      scheduler(stored_site(records), now),
      monitor(tables, scheduler, now),
      ledger(records, scheduler, monitor, outbox),
      fleet(records, scheduler, host, outbox, now),
      replies(fleet, outbox),
      checkups(fleet, replies),
      runs(records, accounts, scheduler, ledger, fleet),
      waits(scheduler, runs, replies),
      tethers(fleet),
      steps(records, fleet, runs, replies, now),
      calendar(records, scheduler, runs, outbox, now),
      overflow(records, scheduler, fleet, runs, host, outbox, now),
      backups(tables),
      followers(records, replies),
      retention(tables, records, accounts, scheduler, now) {
  records.log({.time = now, .kind = EventKind::master_started, .detail = "each node is down until it is heard from"});
  for (const UsageRecord& usage : records.all<UsageRecord>()) {
    scheduler.restore(usage);
  }
  records.each_active_job([&](const StoredJob& stored, std::span<const Progress> slices) {
    std::vector<Run> under_way;
    for (const JobId task : runs.among(TaskSet{stored.job.tasks()})) {
      under_way.push_back(runs.find(task)->run());
    }
    scheduler.restore(stored.job, slices, under_way);
    ledger.activate(stored.job);
    if (stored.job.request.launch.program == Program::allocation) {
      tethers.await_return(stored.job.id, stored.via, now);
    }
  });
}

Affected Cluster::cancel(const NamedTasks& named, const std::string& why, Time now) {
  if (!ledger.active().contains(named.job)) {
    return {};
  }
  const Outcome outcome{.ending = Ending::cancelled, .detail = why};
  const auto running = runs.among(named.tasks);
  const Affected affected{.waiting = scheduler.cancel(named.job, named.tasks, outcome, now), .running = running.size()};
  ledger.settle();
  for (const JobId task : running) {
    runs.stop(task, outcome, now);
  }
  return affected;
}

void Cluster::client_closed(const ClientId& client, Time now) {
  lobby.drop(client);
  waits.drop(client);
  backups.drop(client);
  followers.drop(client);
  checkups.client_closed(client);
  steps.client_closed(client);
  for (const JobId job : tethers.client_closed(client)) {
    cancel({job, TaskSet{{job, 1}}}, "cancelled because its client has gone", now);
  }
}

void Cluster::spread_news(Time now) {
  for (const std::string& node : fleet.take_departed()) {
    lobby.drop_relayed_by(node);
    waits.drop_relayed_by(node);
    backups.drop_relayed_by(node);
    followers.drop_relayed_by(node);
    checkups.drop_relayed_by(node);
    tethers.relay_departed(node, now);
    steps.node_departed(node, now);
    runs.node_departed(node, now);
  }
  ledger.settle();
  const News news = ledger.take_news();
  for (const RunOver& over : runs.take_over()) {
    steps.run_over(over);
  }
  for (const Run& run : news.started) {
    runs.start(run);
    overflow.on_run_started(run);
  }
  for (const JobId job : news.changed) {
    waits.job_changed(job);
  }
  for (const JobId job : news.finished) {
    tethers.untie(job);
  }
}

void Cluster::advance(Time now) {
  for (const std::string& node : fleet.check_silence(now)) {
    runs.node_lost(node,
                   fmt::format("node {} was lost: nothing was heard from it for {}", node,
                               format_duration(scheduler.site().node_timeout)),
                   now);
    overflow.release(node, "it is lost", now);
  }
  for (const JobId job : tethers.take_abandoned(now)) {
    cancel({job, TaskSet{{job, 1}}}, "cancelled because its client did not come back", now);
  }
  steps.close_abandoned(now);
  drafts.drop_abandoned(now);
  calendar.advance(now);
  spread_news(now);
  scheduler.match(now, most_starts_at_once);
  spread_news(now);
  overflow.advance(now);
  spread_news(now);
  waits.expire(now);
  followers.advance(now);
  checkups.expire(now);
}

std::optional<Time> Cluster::wake_at() const {
  std::optional<Time> first;
  for (const auto due : {lobby.wake_at(), drafts.wake_at(), scheduler.wake_at(), fleet.wake_at(), waits.wake_at(),
                         tethers.wake_at(), steps.wake_at(), calendar.wake_at(), overflow.wake_at(),
                         followers.wake_at(), retention.wake_at(), checkups.wake_at()}) {
    first = sooner(first, due);
  }
  return first;
}

}  // namespace allot
