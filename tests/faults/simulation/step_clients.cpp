#include "tests/faults/simulation/step_clients.h"

#include <algorithm>

#include "common/model/overloaded.h"

namespace allot::faults {

using enum Promise;

bool StepClients::Client::runs_on(const std::string& node) const {
  return layout && std::ranges::count(layout->nodes, node, &StepShare::node) > 0;
}

void StepClients::run_tick() {
  if (env_.features().steps && env_.injects_faults() && env_.one_in(8)) {
    start_client();
  }
  for (Client& client : all_) {
    if (!client.has_left) {
      act(client);
    }
  }
  for (SimulatedNode& node : nodes_) {
    for (const SimulatedNode::StepEvent& event : node.take_step_events()) {
      check(node, event);
    }
  }
}

void StepClients::start_client() {
  const auto runs = checker_.live_runs();
  if (runs.empty()) {
    return;
  }
  const Checker::KnownRun* run = env_.one_of(runs);
  SimulatedNode* relay = env_.one_in(2) ? nullptr : &clients_.any_own_node();
  const StepRequest request{.tasks = 1 + env_.below(run->run.total().cpus.value), .exclusive = env_.one_in(2)};
  all_.push_back({.number = all_.size(),
                  .run = run,
                  .connection = {env_, clients_, checker_, relay, run->plan->owner},
                  .request = request,
                  .stays_until_run_ends = !request.exclusive && env_.one_in(2)});
  if (request.exclusive && env_.one_in(6)) {
    all_.back().leaves = env_.within(5s);  // perhaps while it waits for cpus
  }
}

void StepClients::act(Client& client) {
  HeldConnection& connection = client.connection;
  const bool is_new = connection.keep_up([this, &client](const api::Response& reply) { on_reply(client, reply); });
  if (env_.now() >= client.leaves || connection.never_returns()) {
    env_.trace("step client {} leaves", client.number);
    leave(client);
  } else if (is_new && client.layout) {
    connection.send(api::ResumeStep{*client.layout});
  } else if (is_new) {
    connection.send(api::OpenStep{.task = client.run->run.id.task, .request = client.request});
  } else if (client.layout && env_.one_in(4)) {
    send_traffic(client);
  }
}

// Now and then with a node that has no part in the step, which must lead nowhere.
void StepClients::send_traffic(Client& client) {
  const StepLayout& layout = *client.layout;
  const std::string node =
      env_.one_of(env_.one_in(4) ? client.run->run.node_names() : std::vector{env_.one_of(layout.nodes).node});
  client.connection.send(api::StepTraffic{.node = node, .bytes = client.label_for(node)});
  if (SimulatedNode& other = clients_.any_own_node(); !client.runs_on(other.name()) && env_.one_in(8)) {
    other.send_step_bytes({.run = layout.run, .step = layout.step, .bytes = client.label_for(other.name())});
  }
}

void StepClients::leave(Client& client) {
  client.has_left = true;
  client.has_vanished = !client.connection.is_open();
  client.connection.close();
}

void StepClients::on_reply(Client& client, const api::Response& response) {
  std::visit(
      Overloaded{
          [&](const StepLayout& layout) { on_layout(client, layout); },
          [&](const api::Done& /*resumed*/) {
            client.connection.confirm();
            env_.count(client.connection.is_relayed() ? "step resumed at a worker" : "step resumed at the master");
            if (std::exchange(client.saw_restore, false)) {
              env_.count("step resumed after a restore");
            }
          },
          [&](const api::StepTraffic& traffic) {
            require(client.runs_on(traffic.node) && traffic.bytes == client.label_for(traffic.node),
                    steps_follow_their_client, "step client {} gets '{}' from {}", client.number, traffic.bytes,
                    traffic.node);
            env_.count("step bytes at a client");
          },
          [&](const api::StepNodeBack& back) {
            require(client.runs_on(back.node), steps_follow_their_client, "step client {} is told of {}", client.number,
                    back.node);
          },
          [&](const api::StepEnded& /*news*/) {
            require(!checker_.is_undisturbed(*client.run), steps_follow_their_client,
                    "step client {} is told that {} is over", client.number, client.run->run.id);
            env_.count("step ended with its run");
            leave(client);
          },
          [&](const Error& error) {
            require(client.layout ? !must_be_open(client) : checker_.may_be_ending(*client.run),
                    steps_follow_their_client, "step client {} of {} is refused: {}", client.number, client.run->run.id,
                    error.line());
            leave(client);
          },
          [&](const auto& /*other*/) {
            require(false, steps_follow_their_client, "step client {} gets another's reply", client.number);
          },
      },
      response.body);
}

void StepClients::on_layout(Client& client, const StepLayout& layout) {
  env_.trace("step client {} gets step {} of {}", client.number, layout.step, layout.run);
  const Checker::KnownRun* run = checker_.find(layout.run);
  require(!client.layout && run != nullptr && layout.run.task == client.run->run.id.task, steps_follow_their_client,
          "step client {} gets a step of {}", client.number, layout.run);
  for (const Client& other : all_) {
    require(other.run != run || !other.layout || other.layout->step != layout.step, steps_follow_their_client,
            "step {} of {} is given out twice", layout.step, layout.run);
  }
  std::uint32_t tasks = 0;
  for (const StepShare& share : layout.nodes) {
    const Allotment* held = run->run.on(share.node);
    require(held != nullptr && share.tasks > 0 && share.tasks <= share.cpus.value && share.cpus <= held->resources.cpus,
            steps_follow_their_client, "step {} does not fit {} on {}", layout.step, layout.run, share.node);
    tasks += share.tasks;
  }
  require(tasks == client.request.tasks && layout.exclusive == client.request.exclusive, steps_follow_their_client,
          "step {} of {} is not what was asked for", layout.step, layout.run);

  client.run = run;
  client.layout = layout;
  client.opened = env_.now();
  client.connection.confirm();
  if (!client.stays_until_run_ends) {
    client.leaves = std::min(client.leaves, env_.within(env_.one_in(4) ? 60s : 8s));
  }
  if (layout.nodes.size() > 1) {
    env_.count("step on several nodes");
  }
  if (layout.exclusive) {
    check_exclusive_cpus(client);
  }
}

void StepClients::check_exclusive_cpus(const Client& client) const {
  std::map<std::string, Cpus> taken;
  for (const Client& other : all_) {
    if (other.run != client.run || !other.layout || !other.layout->exclusive || !must_be_open(other)) {
      continue;
    }
    for (const StepShare& share : other.layout->nodes) {
      require((taken[share.node] += share.cpus) <= client.run->run.on(share.node)->resources.cpus,
              steps_follow_their_client, "exclusive steps of {} share a cpu of {}", client.run->run.id, share.node);
    }
    if (&other != &client) {
      env_.count("exclusive steps side by side");
    }
  }
}

void StepClients::check(const SimulatedNode& node, const SimulatedNode::StepEvent& event) const {
  const auto& [run, step, label] = event.traffic;
  const Client& client = sender_of(label);
  require(label == client.label_for(node.name()) && client.runs_on(node.name()) && client.layout->run == run &&
              client.layout->step == step,
          steps_follow_their_client, "step {} of {} on {} gets '{}'", step, run, node.name(), label);
  if (!event.closed) {
    env_.count("step bytes at a node");
    return;
  }
  env_.trace("step {} of {} is closed on {}", step, run, node.address());
  require(!must_be_open(client), steps_follow_their_client, "step {} of {} is closed while its client is there", step,
          run);
  if (client.has_left && checker_.is_undisturbed(*client.run)) {
    env_.count(client.has_vanished ? "step closed after its client vanished" : "step closed after its client left");
  }
}

bool StepClients::must_be_open(const Client& client) const {
  return !client.has_left && !client.missed_by_backup && !client.connection.may_be_given_up() &&
         checker_.is_undisturbed(*client.run);
}

void StepClients::on_restore(Time backup_began) {
  for (Client& client : all_) {
    client.saw_restore = client.layout.has_value();
    client.missed_by_backup = client.layout && client.opened > backup_began;
    // The restored master gives such a run's number out again, so the client could resume a step of the new one.
    if (client.run->missed_by_backup && !client.has_left) {
      leave(client);
    }
  }
}

bool StepClients::is_busy(JobId task) const {
  const auto should_end = [&](const Client& client) {
    return client.run->run.id.task == task && (client.has_left || !client.stays_until_run_ends);
  };
  for (const SimulatedNode& node : nodes_) {
    if (std::ranges::any_of(node.step_labels(), [&](const auto& label) { return should_end(sender_of(label)); })) {
      return true;
    }
  }
  return std::ranges::any_of(all_, [&](const Client& client) { return !client.has_left && should_end(client); });
}

std::optional<std::string> StepClients::unfinished() const {
  for (const SimulatedNode& node : nodes_) {
    for (const std::string& label : node.step_labels()) {
      if (const Client& client = sender_of(label); client.has_left) {
        return fmt::format("step {} of {} outlives its client", client.layout->step, client.layout->run);
      }
    }
  }
  for (const Client& client : all_) {
    if (!client.has_left) {
      return fmt::format("step client {} of {} still waits", client.number, client.run->run.id);
    }
  }
  return std::nullopt;
}

}  // namespace allot::faults
