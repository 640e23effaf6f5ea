#include "master/core/steps.h"

#include <algorithm>

#include "common/model/try.h"
#include "master/core/step_layout.h"

namespace allot {
namespace {

bool runs_on(const StepLayout& layout, const std::string& node) {
  return std::ranges::find(layout.nodes, node, &StepShare::node) != layout.nodes.end();
}

}  // namespace

StepRouter::StepRouter(Records& records, Fleet& fleet, Runs& runs, Replies& replies, Time now)
    : records_(records), fleet_(fleet), runs_(runs), replies_(replies) {
  for (const StoredStep& stored : records.all<StoredStep>()) {
    steps_[{stored.layout.run, stored.layout.step}] = {.stored = stored, .away_since = now};
    next_check_ = now + absence_check_interval;
  }
}

void StepRouter::unqueue_if(const auto& is_gone) {
  for (auto& [run, queue] : queued_) {
    std::erase_if(queue, [&](const Queued& queued) { return is_gone(queued.client); });
  }
}

Result<> StepRouter::open(const ClientId& client, const Run& run, const StepRequest& request) {
  TRY(lay_out_step(run, request, {}));
  client_closed(client);  // a connection has one step
  if (!try_opening(client, run, request)) {
    queued_[run.id].push_back({client, request});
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
  steps_[key].stored.layout = layout;
  attach(key, client);
  replies_.send(client, {layout});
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
  if (step.client) {
    by_client_.erase(*step.client);
  }
  step.client = client;
  step.stored.via = client.via;
  by_client_[client] = key;
  records_.save(step.stored);
}

Result<> StepRouter::resume(const ClientId& client, RunId run, StepId step) {
  client_closed(client);
  const auto found = steps_.find({run, step});
  if (found == steps_.end()) {
    return fail(Error{.cause = fmt::format("step {} of job {} has ended", step, run.task), .fault = Fault::finished});
  }
  attach(found->first, client);
  return {};
}

void StepRouter::from_client(const ClientId& client, api::StepTraffic traffic) {
  const auto found = by_client_.find(client);
  if (found != by_client_.end() && runs_on(steps_.at(found->second).stored.layout, traffic.node)) {
    const auto [run, step] = found->second;
    fleet_.send(traffic.node, link::StepBytes{.run = run, .step = step, .bytes = std::move(traffic.bytes)});
  }
}

void StepRouter::from_node(const std::string& node, link::StepBytes bytes) {
  const auto found = steps_.find({bytes.run, bytes.step});
  if (found == steps_.end()) {
    // The node was away when the step was closed. Its supervisor keeps probing until it hears.
    fleet_.send(node, link::CloseStep{.run = bytes.run, .step = bytes.step});
  } else if (found->second.client && runs_on(found->second.stored.layout, node)) {
    replies_.send(*found->second.client, {api::StepTraffic{.node = node, .bytes = std::move(bytes.bytes)}});
  }
}

void StepRouter::client_closed(const ClientId& client) {
  unqueue_if([&](const ClientId& queued) { return queued == client; });
  if (const auto gone = by_client_.extract(client)) {
    close(gone.mapped());
  }
}

void StepRouter::close(Key key) {
  const auto gone = steps_.extract(key);
  for (const StepShare& share : gone.mapped().stored.layout.nodes) {
    fleet_.send(share.node, link::CloseStep{.run = key.run, .step = key.step});
  }
  records_.erase(gone.mapped().stored);
  open_queued(key.run);
}

void StepRouter::node_departed(const std::string& node, Time now) {
  unqueue_if([&](const ClientId& queued) { return queued.via == node; });
  for (const ClientId& client : clients_via(by_client_, node)) {
    Step& step = steps_.at(by_client_.extract(client).mapped());
    step.client.reset();
    step.away_since = now;
    next_check_ = now + absence_check_interval;
  }
}

void StepRouter::node_back(const std::string& node) {
  for (const auto& [client, key] : by_client_) {
    if (runs_on(steps_.at(key).stored.layout, node)) {
      replies_.send(client, {api::StepNodeBack{node}});
    }
  }
}

void StepRouter::run_over(const RunOver& over) {
  for (auto at = steps_.lower_bound({over.run, {}}); at != steps_.end() && at->first.run == over.run;
       at = steps_.erase(at)) {
    if (const auto& client = at->second.client) {
      replies_.send(*client, {api::StepEnded{over.outcome}});
      by_client_.erase(*client);
    }
    records_.erase(at->second.stored);
  }
  if (const auto queue = queued_.extract(over.run)) {
    for (const Queued& queued : queue.mapped()) {
      replies_.send(queued.client,
                    {Error{.cause = "the job ended before the step could start", .fault = Fault::finished}});
    }
  }
}

void StepRouter::close_abandoned(Time now) {
  if (!next_check_ || now < *next_check_) {
    return;
  }
  next_check_.reset();
  std::vector<Key> abandoned;
  for (const auto& [key, step] : steps_) {
    if (!step.client && has_stayed_away(fleet_, step.stored.via, step.away_since, now)) {
      abandoned.push_back(key);
    } else if (!step.client) {
      next_check_ = now + absence_check_interval;
    }
  }
  for (const Key& key : abandoned) {
    close(key);
  }
}

}  // namespace allot
