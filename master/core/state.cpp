#include "master/core/state.h"

#include "common/text/lists.h"

namespace allot {
namespace {

// Each costs a few writes and a message, so an array that lands on a large idle cluster would hold up every client.
constexpr std::size_t most_starts_at_once = 256;
constexpr std::size_t most_settled_in_a_turn = 1500;
constexpr std::size_t most_bytes_started_at_once = 4U << 20U;

Site stored_site(const Records& records) {
  auto site = parse_site(records.setting<StoredSite>().text);
  if (!site) {
    throw StoreFailure{"the stored site file cannot be read: " + site.error().line()};
  }
  return *std::move(site);
}

// If its host is away, the order is lost. A later one then finds the bundle unused.
void release_files(Streams& streams, const MasterPair& pair, StoredJob last_job, Bundles::Unused unused) {
  const bool lists_all = unused.in_use.has_value();
  api::ReleaseFiles release{.bundle = std::move(unused.bundle),
                            .keep = unused.may_be_wanted,
                            .in_use = std::move(unused.in_use).value_or(std::vector<std::string>{}),
                            .lists_all = lists_all};
  if (const Result<std::string> host = pair.submit_host_of(last_job)) {
    std::ignore = streams.order(*host, {.job = std::move(last_job.job), .service = {std::move(release)}});
  }
}

}  // namespace

MasterState::MasterState(Tables& tables, Host& on_host, Time now)
    : host(on_host),
      records(tables),
      accounts(tables, records.setting<RetentionMark>().last_charge),
      submissions(tables, now),
      scheduler(stored_site(records), now),
      monitor(tables, scheduler, now),
      retention(tables, records, accounts, scheduler, now),
      maintenance(records, scheduler, outbox, now),
      nodes(records, scheduler, host, outbox, now),
      pair(records, scheduler, nodes, host, outbox, now),
      power(records, scheduler, nodes, runs, maintenance, bundles, host, outbox, now),
      backups(tables, clients, outbox),
      steps(records, nodes, runs, clients, now) {
  scheduler.allow_settling(most_settled_in_a_turn);
  nodes.add_provider(power);
  nodes.add_lender(overflow);
  nodes.offer_all(now);
  reclaims.follow_site(now);
  records.log({.time = now, .kind = EventKind::master_started, .detail = "each node is down until it is heard from"});
  for (const UsageRecord& usage : records.all<UsageRecord>()) {
    scheduler.restore(usage);
  }
  records.each_active_job([&](const StoredJob& stored, std::span<const Progress> slices) {
    const auto run_of = [&](JobId task) { return runs.find(task)->run(); };
    const std::vector<JobId> running = runs.among(TaskSet{stored.job.tasks()});
    scheduler.restore(stored.job, slices, transformed(running, run_of));
    for (const JobId task : running) {
      // The scheduler must know that it is going, or it would pick another victim.
      if (const auto& outcome = runs.find(task)->stored.outcome; outcome && outcome->ending == Ending::preempted) {
        scheduler.stop(TaskSet{{task, 1}}, *outcome);
      }
    }
    deadlines.watch(stored.job);
    bundles.add(stored);
    if (stored.job.request.launch.program == Program::allocation) {
      leases.of(stored.job.id).await_return(stored.via, now);
    }
  });
}

void MasterState::apply_changes(Time now) {
  for (const std::string& node : nodes.take_departed()) {
    clients.relay_lost(node, now);
    runs.node_departed(node, now);
  }
  // Stopping a run may end it, which is another decision.
  for (Decisions decided = scheduler.take_decisions(); !decided.empty(); decided = scheduler.take_decisions()) {
    monitor.count(decided);
    recorder.record(decided);
    apply_to_runs(decided, now);
    notices.on_decided(decided, now);
    tell_clients(decided);
  }
}

void MasterState::apply_to_runs(const Decisions& decided, Time now) {
  for (const Ended& ended : decided.ended) {
    if (ended.requeued) {
      runs.on_requeued(ended, now);
      deadlines.on_requeued(ended.job);
    }
  }
  for (const Run& run : decided.started) {
    runs.start(deadlines.cut_short(run, now));
    for (NodeProvider* provider : nodes.providers()) {
      provider->on_run_started(run);
    }
  }
  for (const SuspendOrder& order : decided.suspensions) {
    runs.suspend(order, now);
    notices.on_suspension(order, now);
  }
  for (const StopOrder& order : decided.stops) {
    runs.stop(order, now);
    steps.refuse_queued(order.run);
  }
  for (const JobFinished& finished : decided.finished) {
    deadlines.on_finished(finished.job);
    if (auto unused = bundles.remove(finished.job, finished.tally.state() == State::completed)) {
      // The rest of a large submission may have yet to enter the queue.
      unused->may_be_wanted = unused->may_be_wanted || submissions.wake_at();
      release_files(streams, pair, records.job(finished.job), *std::move(unused));
    }
  }
}

void MasterState::tell_clients(const Decisions& decided) {
  for (const Ended& ended : decided.ended) {
    if (ended.run) {
      steps.run_ended(ended.run->id, ended.outcome, ended.time);
      run_watch.on_ended(ended.run->id);
      use_charts.on_ended(ended.run->id);
    }
    waits.job_changed(ended.job);
  }
  for (const Run& run : decided.started) {
    waits.job_changed(run.job);
  }
  for (const JobId job : decided.adopted) {
    waits.job_changed(job);
  }
  for (const JobFinished& finished : decided.finished) {
    leases.drop(finished.job);
  }
}

void MasterState::schedule(Time now) {
  apply_changes(now);
  deadlines.advance(now);
  std::size_t starts = 0;
  std::size_t bytes = 0;
  std::pair<JobId, std::size_t> last_weighed;
  scheduler.match(now, [&](JobId job) {
    if (job != last_weighed.first) {
      last_weighed = {job, records.launch_bytes(job)};
    }
    bytes += last_weighed.second;
    return ++starts < most_starts_at_once && bytes < most_bytes_started_at_once;
  });
  apply_changes(now);
  accounts.save_totals();
}

void MasterState::advance(Time now) {
  pair.advance(now);
  for (const std::string& node : nodes.check_silence(now)) {
    lost_nodes.on_lost(node, now);
    steps.node_unreachable(node);
  }
  lost_nodes.advance(now);
  submissions.drop_abandoned(now);
  maintenance.advance(now);
  runs.continue_overdue(now);
  schedule(now);
  for (NodeProvider* provider : nodes.providers()) {
    provider->advance(now);
  }
  apply_changes(now);
}

void MasterState::end_turn(Time now) {
  subscribers.check_for_events(now);
  clients.run_timers(now);
  apply_changes(now);
  subscribers.check_for_events(now);  // a timer may have ended a job
  retention.advance(now);
  recorder.record(scheduler.take_unsaved());
  scheduler.allow_settling(most_settled_in_a_turn);
  accounts.save_totals();
  monitor.sample_if_due(now);
  digests.advance(now);
  alerts.advance(scheduler.site(), now);
  deliveries.advance(scheduler.site(), now);
  long_reads.start_due(now);
}

std::optional<Time> MasterState::wake_at() const {
  std::optional<Time> first;
  for (const auto due :
       {throttle.wake_at(), clients.wake_at(), submissions.wake_at(), scheduler.wake_at(), nodes.wake_at(),
        lost_nodes.wake_at(), maintenance.wake_at(), retention.wake_at(), users.wake_at(), deliveries.wake_at(),
        deadlines.wake_at(), runs.wake_at(), digests.wake_at(), pair.wake_at()}) {
    first = sooner(first, due);
  }
  for (const NodeProvider* provider : nodes.providers()) {
    first = sooner(first, provider->wake_at());
  }
  return first;
}

}  // namespace allot
