#include "master/core/steps/step_router.h"

#include <algorithm>
#include <csignal>
#include <set>

#include "common/model/try.h"
#include "common/text/lists.h"
#include "master/core/steps/step_layout.h"

namespace allot {
namespace {

bool runs_on(const StepLayout& layout, const std::string& node) {
  return std::ranges::find(layout.nodes, node, &StepShare::node) != layout.nodes.end();
}

StepView record_of(const StoredStep& step) {
  const auto allotment_of = [](const StepShare& share) {
    Allotment held{.node = share.node,
                   .tasks = share.tasks,
                   .resources = {.cpus = share.cpus, .memory = share.memory.value_or(Megabytes{})},
                   .memory_limited = share.memory.has_value(),
                   .cards = share.cards.value_or(std::vector<GpuShare>{})};
    held.resources.gpus = summed(held.cards, &GpuShare::amount);
    return held;
  };
  return {.key = {step.layout.run, step.layout.step},
          .name = step.name,
          .placement = transformed(step.layout.nodes, allotment_of),
          .started = step.started};
}

Outcome deserted() { return {.ending = Ending::cancelled, .detail = "the command that started it has gone"}; }

}  // namespace

Error job_is_ending() { return {.cause = "the job is ending, and starts no more steps", .fault = Fault::finished}; }

StepRouter::StepRouter(Records& records, NodeRegistry& nodes, RunTable& runs, Clients& clients, Time now)
    : records_(records), nodes_(nodes), runs_(runs), clients_(clients) {
  for (StoredStep& stored : records.all<StoredStep>()) {
    if (const LiveRun* live = runs.find(stored.layout.run)) {  // release 0.1.0 stored no time
      stored.started = std::max(stored.started, live->run().started);
    }
    add(stored).lease.await_return(stored.via, now);
  }
}

StepRouter::Step& StepRouter::add(const StoredStep& stored) {
  const StepKey key{stored.layout.run, stored.layout.step};
  const auto expired = [this, key](Disconnect /*how*/, Time now) { close(key, deserted(), now); };
  Step& step = steps_.try_emplace(key, clients_, expired).first->second;
  step.stored = stored;
  return step;
}

void StepRouter::unqueue(const ClientId& client) {
  for (auto& [run, queue] : queued_) {
    std::erase_if(queue, [&](const Queued& queued) { return queued.client == client; });
  }
}

Result<> StepRouter::open(const ClientId& client, const Run& run, const StepRequest& request, Time now) {
  TRY(lay_out_step(run, request, {}));
  close_step_of(client, now);  // a connection has one step
  if (StepLoads loads = loads_of(run.id, request.within); try_opening(client, run, request, loads, now)) {
    return {};
  }
  if (request.at_once) {
    return fail({.cause = "other steps have what it needs", .subject = Subject::other_steps});
  }
  const auto drop = [this, client](Disconnect /*how*/, Time /*now*/) { unqueue(client); };
  queued_[run.id].push_back({client, request, clients_.on_disconnect(client, drop)});
  return {};
}

StepLoads StepRouter::loads_of(RunId run, std::optional<StepId> within) const {
  std::set<StepId> enclosing;
  while (within && steps_.contains({run, *within}) && enclosing.insert(*within).second) {
    within = steps_.at({run, *within}).stored.within;
  }
  StepLoads loads;
  for (auto at = steps_.lower_bound({run, {}}); at != steps_.end() && at->first.run == run; ++at) {
    if (!enclosing.contains(at->first.step)) {
      add_step(loads, at->second.stored.layout);
    }
  }
  return loads;
}

bool StepRouter::try_opening(const ClientId& client, const Run& run, const StepRequest& request, StepLoads& loads,
                             Time now) {
  auto shares = lay_out_step(run, request, loads);
  if (!shares) {
    return false;
  }
  const StepKey key{run.id, runs_.open_step(run.id.task)};
  const StepLayout layout{
      .run = key.run, .step = key.step, .exclusive = request.exclusive, .nodes = *std::move(shares)};
  add_step(loads, layout);
  keep_record(
      record_of(add({.layout = layout, .name = request.name, .started = now, .within = request.within}).stored));
  attach(key, client);
  clients_.send(client, {layout});
  return true;
}

void StepRouter::open_queued(RunId run, Time now) {
  const LiveRun* live = runs_.find(run);
  const auto queue = queued_.find(run);
  if (queue == queued_.end() || live == nullptr || live->stored.phase != RunPhase::running) {
    return;
  }
  // A script queues many steps that are alike, and one try does for them all.
  std::optional<StepRequest> blocked;
  std::optional<StepId> within;
  StepLoads loads = loads_of(run, within);
  std::erase_if(queue->second, [&](const Queued& next) {
    if (std::exchange(within, next.request.within) != next.request.within) {
      loads = loads_of(run, within);
    }
    const bool opened = next.request != blocked && try_opening(next.client, live->run(), next.request, loads, now);
    if (!opened) {
      blocked = next.request;
    }
    return opened;
  });
}

void StepRouter::attach(const StepKey& key, const ClientId& client) {
  Step& step = steps_.at(key);
  if (const auto& earlier = step.lease.client()) {
    by_client_.erase(*earlier);
  }
  step.lease.attach(client);
  step.stored.via = client.via;
  const auto detach = [this, client](Disconnect /*how*/, Time /*now*/) { by_client_.erase(client); };
  by_client_[client] = {key, clients_.on_disconnect(client, detach)};
  records_.save(step.stored);
}

Result<> StepRouter::resume(const ClientId& client, const StepKey& key, Time now) {
  close_step_of(client, now);
  if (!is_open(key)) {
    return fail({.cause = fmt::format("step {} has ended", key.step), .fault = Fault::finished});
  }
  attach(key, client);
  return {};
}

void StepRouter::end(const StepKey& key, const Outcome& outcome, Time now) {
  if (is_open(key)) {
    close(key, outcome, now);
  }
}

void StepRouter::cancel(const StepKey& key, Outcome why, bool gently, Time now) {
  Step& step = steps_.at(key);
  const std::vector<StepShare>& shares = step.stored.layout.nodes;
  const auto is_connected = [&](const StepShare& share) { return nodes_.is_connected(share.node); };
  if (!std::exchange(step.cancellation, why) && gently && std::ranges::all_of(shares, is_connected)) {
    for (const StepShare& share : shares) {
      nodes_.send(share.node, link::SignalRun{.run = key.run, .step = key.step, .ending = why});
    }
    return;
  }
  why.signal = SIGTERM;
  if (const auto& client = step.lease.client()) {
    clients_.send(*client, {api::StepEnded{why}});
  }
  close(key, std::move(why), now);
}

Result<> StepRouter::signal(const StepKey& key, std::uint32_t signal) {
  const std::vector<StepShare>& shares = steps_.at(key).stored.layout.nodes;
  for (const StepShare& share : shares) {
    if (!nodes_.is_connected(share.node)) {
      return fail("the step cannot take a signal while node {} is down", share.node);
    }
  }
  for (const StepShare& share : shares) {
    nodes_.send(
        share.node,
        link::SignalRun{.run = key.run, .signal = signal, .target = api::SignalTarget::steps, .step = key.step});
  }
  return {};
}

Consumption StepRouter::used_by(const StepKey& key) const {
  Consumption total;
  if (const auto found = steps_.find(key); found != steps_.end()) {
    for (const auto& [node, sample] : found->second.sampled) {
      total += sample;
    }
  }
  return total;
}

void StepRouter::on_samples(const std::string& node, std::span<const link::Sample> samples) {
  for (const link::Sample& sample : samples) {
    for (const link::StepSample& of_step : sample.steps) {
      const auto found = steps_.find({sample.run, of_step.step});
      if (found != steps_.end() && runs_on(found->second.stored.layout, node)) {
        found->second.sampled[node] = of_step.used;
      }
    }
  }
}

void StepRouter::from_client(const ClientId& client, api::StepTraffic traffic) {
  const auto found = by_client_.find(client);
  if (found != by_client_.end() && runs_on(steps_.at(found->second.key).stored.layout, traffic.node)) {
    const auto [run, step] = found->second.key;
    nodes_.send(traffic.node, link::StepBytes{.run = run, .step = step, .bytes = std::move(traffic.bytes)});
  }
}

void StepRouter::from_node(const std::string& node, link::StepBytes bytes) {
  const auto found = steps_.find({bytes.run, bytes.step});
  if (found == steps_.end()) {
    // The node was away when the step was closed. Its supervisor keeps probing until it hears.
    nodes_.send(node, link::CloseStep{.run = bytes.run, .step = bytes.step});
  } else if (found->second.lease.client() && runs_on(found->second.stored.layout, node)) {
    clients_.send(*found->second.lease.client(), {api::StepTraffic{.node = node, .bytes = std::move(bytes.bytes)}});
  }
}

void StepRouter::close_step_of(const ClientId& client, Time now) {
  unqueue(client);
  if (const auto found = by_client_.find(client); found != by_client_.end()) {
    close(found->second.key, deserted(), now);
  }
}

// A client that names no step does not tell how one has ended either, so its record would be wrong.
void StepRouter::keep_record(const StepView& record) {
  if (!record.name.empty()) {
    records_.save(record);
  }
}

StepLayout StepRouter::remove(const StepKey& key, Outcome outcome, Time ended) {
  StepView record = record_of(steps_.at(key).stored);
  const Consumption sampled = used_by(key);
  record.used = outcome.used;
  record.used.cpu_time = std::max(record.used.cpu_time, sampled.cpu_time);
  record.used.peak_memory = std::max(record.used.peak_memory, sampled.peak_memory);
  record.ended = std::max(ended, record.started);
  record.outcome = std::move(outcome);
  keep_record(record);

  auto gone = steps_.extract(key);
  if (const auto& client = gone.mapped().lease.client()) {
    by_client_.erase(*client);
  }
  records_.erase(gone.mapped().stored);
  return std::move(gone.mapped().stored.layout);
}

void StepRouter::close(StepKey key, Outcome outcome, Time now) {
  for (const StepShare& share : remove(key, std::move(outcome), now).nodes) {
    nodes_.send(share.node, link::CloseStep{.run = key.run, .step = key.step});
  }
  open_queued(key.run, now);
}

void StepRouter::node_back(const std::string& node) {
  for (const auto& [client, attachment] : by_client_) {
    const auto [run, number] = attachment.key;
    if (const Step& step = steps_.at(attachment.key); runs_on(step.stored.layout, node)) {
      clients_.send(client, {api::StepNodeBack{node}});
      if (step.cancellation) {  // the order may have been lost
        nodes_.send(node, link::SignalRun{.run = run, .step = number, .ending = step.cancellation});
      }
    }
  }
}

void StepRouter::node_unreachable(const std::string& node) {
  for (const auto& [client, attachment] : by_client_) {
    if (runs_on(steps_.at(attachment.key).stored.layout, node)) {
      const LiveRun* live = runs_.find(attachment.key.run);
      const JobId task = attachment.key.run.task;
      const JobId number = live != nullptr ? records_.job(live->run().job).job.shown_number(task) : task;
      const std::string absence =
          fmt::format("waiting for node {}, which is unreachable; `allot why {}` says more", node, number);
      clients_.send(client, {api::StepNodeBack{.node = node, .absence = absence}});
    }
  }
}

void StepRouter::refuse_queued(RunId run) {
  if (const auto queue = queued_.extract(run)) {
    for (const Queued& queued : queue.mapped()) {
      clients_.send(queued.client, {job_is_ending()});
    }
  }
}

void StepRouter::run_ended(RunId run, const Outcome& outcome, Time ended) {
  for (auto at = steps_.lower_bound({run, {}}); at != steps_.end() && at->first.run == run;) {
    const auto& [key, step] = *at++;
    if (const auto& client = step.lease.client()) {
      clients_.send(*client, {api::StepEnded{outcome}});
    }
    remove(StepKey{key}, outcome.for_its_steps(), ended);
  }
  refuse_queued(run);
}

}  // namespace allot
