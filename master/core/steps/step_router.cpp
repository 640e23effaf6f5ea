#include "master/core/steps/step_router.h"

#include <algorithm>

#include "common/model/try.h"
#include "master/core/steps/step_layout.h"

namespace allot {
namespace {

bool runs_on(const StepLayout& layout, const std::string& node) {
  return std::ranges::find(layout.nodes, node, &StepShare::node) != layout.nodes.end();
}

}  // namespace

StepRouter::StepRouter(Records& records, NodeRegistry& nodes, RunTable& runs, Clients& clients, Time now)
    : records_(records), nodes_(nodes), runs_(runs), clients_(clients) {
  for (const StoredStep& stored : records.all<StoredStep>()) {
    add(stored).lease.await_return(stored.via, now);
  }
}

StepRouter::Step& StepRouter::add(const StoredStep& stored) {
  const Key key{stored.layout.run, stored.layout.step};
  const auto expired = [this, key](Disconnect /*how*/, Time /*now*/) { close(key); };
  Step& step = steps_.try_emplace(key, clients_, expired).first->second;
  step.stored = stored;
  return step;
}

void StepRouter::unqueue(const ClientId& client) {
  for (auto& [run, queue] : queued_) {
    std::erase_if(queue, [&](const Queued& queued) { return queued.client == client; });
  }
}

Result<> StepRouter::open(const ClientId& client, const Run& run, const StepRequest& request) {
  TRY(lay_out_step(run, request, {}));
  close_step_of(client);  // a connection has one step
  if (!try_opening(client, run, request)) {
    const auto drop = [this, client](Disconnect /*how*/, Time /*now*/) { unqueue(client); };
    queued_[run.id].push_back({client, request, clients_.on_disconnect(client, drop)});
  }
  return {};
}

std::map<std::string, Cpus> StepRouter::cpus_taken(RunId run) const {
  std::map<std::string, Cpus> taken;
  for (auto at = steps_.lower_bound({run, {}}); at != steps_.end() && at->first.run == run; ++at) {
    if (const StoredStep& step = at->second.stored; step.layout.exclusive) {
      for (const StepShare& share : step.layout.nodes) {
        taken[share.node] += share.cpus;
      }
    }
  }
  return taken;
}

bool StepRouter::try_opening(const ClientId& client, const Run& run, const StepRequest& request) {
  auto shares = lay_out_step(run, request, request.exclusive ? cpus_taken(run.id) : std::map<std::string, Cpus>{});
  if (!shares) {
    return false;
  }
  const Key key{run.id, runs_.open_step(run.id.task)};
  const StepLayout layout{
      .run = key.run, .step = key.step, .exclusive = request.exclusive, .nodes = *std::move(shares)};
  add({.layout = layout});
  attach(key, client);
  clients_.send(client, {layout});
  return true;
}

void StepRouter::open_queued(RunId run) {
  const LiveRun* live = runs_.find(run);
  if (const auto queue = queued_.find(run); queue != queued_.end() && live != nullptr) {
    std::erase_if(queue->second,
                  [&](const Queued& next) { return try_opening(next.client, live->run(), next.request); });
  }
}

void StepRouter::attach(const Key& key, const ClientId& client) {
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

Result<> StepRouter::resume(const ClientId& client, RunId run, StepId step) {
  close_step_of(client);
  const auto found = steps_.find({run, step});
  if (found == steps_.end()) {
    return fail(Error{.cause = fmt::format("step {} of job {} has ended", step, run.task), .fault = Fault::finished});
  }
  attach(found->first, client);
  return {};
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

void StepRouter::close_step_of(const ClientId& client) {
  unqueue(client);
  if (const auto found = by_client_.find(client); found != by_client_.end()) {
    close(found->second.key);
  }
}

void StepRouter::close(Key key) {
  const auto gone = steps_.extract(key);
  if (const auto& client = gone.mapped().lease.client()) {
    by_client_.erase(*client);
  }
  for (const StepShare& share : gone.mapped().stored.layout.nodes) {
    nodes_.send(share.node, link::CloseStep{.run = key.run, .step = key.step});
  }
  records_.erase(gone.mapped().stored);
  open_queued(key.run);
}

void StepRouter::node_back(const std::string& node) {
  for (const auto& [client, attachment] : by_client_) {
    if (runs_on(steps_.at(attachment.key).stored.layout, node)) {
      clients_.send(client, {api::StepNodeBack{node}});
    }
  }
}

void StepRouter::node_unreachable(const std::string& node) {
  for (const auto& [client, attachment] : by_client_) {
    if (runs_on(steps_.at(attachment.key).stored.layout, node)) {
      const std::string absence = fmt::format("waiting for node {}, which is unreachable; `allot why {}` says more",
                                              node, attachment.key.run.task);
      clients_.send(client, {api::StepNodeBack{.node = node, .absence = absence}});
    }
  }
}

void StepRouter::run_ended(RunId run, const Outcome& outcome) {
  for (auto at = steps_.lower_bound({run, {}}); at != steps_.end() && at->first.run == run; at = steps_.erase(at)) {
    if (const auto& client = at->second.lease.client()) {
      clients_.send(*client, {api::StepEnded{outcome}});
      by_client_.erase(*client);
    }
    records_.erase(at->second.stored);
  }
  if (const auto queue = queued_.extract(run)) {
    for (const Queued& queued : queue.mapped()) {
      clients_.send(queued.client,
                    {Error{.cause = "the job ended before the step could start", .fault = Fault::finished}});
    }
  }
}

}  // namespace allot
