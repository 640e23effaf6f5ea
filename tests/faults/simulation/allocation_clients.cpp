#include "tests/faults/simulation/allocation_clients.h"

namespace allot::faults {

void AllocationClients::add(PlannedJob& plan) {
  // Users::submit() says why retention rules a relay out.
  SimulatedNode* relay = env_.features().keep_finished || env_.one_in(2) ? nullptr : &clients_.any_own_node();
  start(all_.emplace_back(Client{.plan = &plan, .relay = relay, .waits_for_steps = !env_.one_in(3)}));
}

void AllocationClients::start(Client& client) {
  client.connection.emplace(env_, clients_, checker_, client.relay, client.plan->owner);
  client.leaves = Time::max();
}

void AllocationClients::on_restore() {
  for (Client& client : all_) {
    if (client.connection) {
      continue;
    }
    client.plan->client_may_be_gone = true;
    if (!client.plan->id && !client.plan->refused) {
      start(client);
    }
  }
}

void AllocationClients::run_tick() {
  for (Client& client : all_) {
    if (client.connection && env_.now() >= client.plan->next_try) {
      act(client);
    }
  }
}

void AllocationClients::act(Client& client) {
  PlannedJob& plan = *client.plan;
  HeldConnection& connection = *client.connection;
  const bool is_new = connection.keep_up([this, &client](const api::Response& reply) { on_reply(client, reply); });
  plan.client_may_be_gone = plan.client_may_be_gone || connection.may_be_given_up();
  if (connection.never_returns()) {
    leave(client);
    // Its user still wants to know the id.
    if (!plan.id) {
      client.relay = nullptr;
      start(client);
    }
  } else if (is_new) {
    client.is_attached = false;
    connection.send(plan.id ? Clients::RequestBody{api::RenewLease{*plan.id}} : plan.request);
  } else if (client.is_attached && connection.is_open() && env_.now() >= client.leaves &&
             !(client.waits_for_steps && steps_.is_busy(*plan.id))) {
    env_.trace("the client of allocation {} leaves", *plan.id);
    if (env_.one_in(2)) {
      plan.finish_code = static_cast<std::int32_t>(env_.below(3));
      connection.send(api::Finish{.job = *plan.id, .outcome = {.exit_code = plan.finish_code}});
    }
    leave(client);
  }
}

void AllocationClients::on_reply(Client& client, const api::Response& response) {
  PlannedJob& plan = *client.plan;
  const auto* error = std::get_if<Error>(&response.body);
  if (!plan.id) {
    users_.on_submitted(plan, response);
  } else if (error == nullptr) {
    env_.count("allocation attended again");
  } else {
    require(error->fault == Fault::finished || (error->fault == Fault::not_found && env_.features().keep_finished),
            Promise::steps_follow_their_client, "allocation {} is refused to its client: {}", *plan.id, error->line());
  }
  if (error != nullptr) {
    client.connection->close();
    client.connection.reset();
    return;
  }
  client.connection->confirm();
  client.is_attached = true;
  if (client.leaves == Time::max()) {
    client.leaves = env_.within(100s);
  }
}

void AllocationClients::leave(Client& client) {
  client.plan->client_may_be_gone = true;
  client.connection->close();
  client.connection.reset();
}

}  // namespace allot::faults
