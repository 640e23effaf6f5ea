#include "tests/master/core/rig.h"

#include "common/text/lists.h"

namespace allot {

JobRequest plain_job(std::int64_t cpus, std::uint32_t nodes) {
  return {.name = "job",
          .demand = {.parts = {{.tasks = nodes, .cpus_per_task = Cpus{cpus}, .min_nodes = nodes, .max_nodes = nodes}}},
          .launch = {.program = Program::command, .arguments = {"true"}, .directory = "/"}};
}

void Rig::restart(const std::function<void(Tables&)>& meanwhile) {
  master_.reset();
  store_.reset();
  deliveries.clear();
  power_commands.clear();
  store_ = Store::open(directory_.path()).value();
  if (meanwhile) {
    meanwhile(*store_);
  }
  master_.emplace(*store_, host, now);
  master_->access();
  finish_turn();
}

void Rig::finish_turn() {
  const Outbox outbox = master_->conclude(now);
  store_->commit();
  for (const auto& [address, message] : outbox.orders) {
    workers[address].inbox.push_back(message);
  }
  for (const auto& [connection, response] : outbox.replies) {
    last_response[connection] = response;
  }
  for (const auto& [connection, frame] : outbox.encoded_replies) {
    last_response[connection] = decode<api::Response>(frame).value();
  }
  extend(long_reads, outbox.long_reads);
  extend(abandoned_reads, outbox.abandoned_reads);
  provision_requests.insert(provision_requests.end(), outbox.provision_requests.begin(),
                            outbox.provision_requests.end());
  deliveries.insert(deliveries.end(), outbox.deliveries.begin(), outbox.deliveries.end());
  for (const NodeCommand& order : outbox.node_commands) {
    (order.purpose == NodeCommand::Purpose::fence ? fences : power_commands).push_back(order);
  }
  if (host.carry_out_port_order(outbox, *master_, now)) {
    finish_turn();
  }
}

void Rig::pass(Duration span, const std::vector<Worker*>& alive) {
  for (const Time until = now + span; now < until;) {
    now = std::max(now, *sooner(master_->wake_at(), until));
    for (Worker* worker : alive) {
      send(*worker, link::Heartbeat{});
    }
    finish_turn();
  }
}

void Rig::arrive(Uid uid, const api::Request& request, ConnectionId connection) {
  last_response[connection] = {Error{.cause = "no reply yet"}};
  master_->on_client_frame(connection, uid, Gid{100}, encode(request), now);
}

api::Response Rig::request(Uid uid, const api::Request& request, ConnectionId connection) {
  arrive(uid, request, connection);
  finish_turn();
  return last_response[connection];
}

api::Response Rig::request_via(Worker& relay, Uid uid, const api::Request& request) {
  send(relay, link::Relayed{.connection = 1, .uid = uid, .gid = Gid{100}, .frame = encode(request)});
  return decode<api::Response>(relay.take<link::Relayed>().at(0).frame).value();
}

void Rig::hang_up(ConnectionId connection) {
  master_->on_client_closed(connection, now);
  finish_turn();
}

JobId Rig::submit(const JobRequest& job, ConnectionId connection) {
  return ask(amy, api::Submit{.submission = {.jobs = {job}}}, connection).value().ids.at(0);
}

TaskView Rig::task(JobId id) { return ask(amy, api::ListJobs{.jobs = {{id}}}).value().jobs.at(0).tasks.at(0); }

ProvisionRequest Rig::answer_provision_request(const Result<std::string>& outcome) {
  ProvisionRequest oldest = provision_requests.at(0);
  provision_requests.erase(provision_requests.begin());
  master_->on_submitted(oldest, outcome, now);
  finish_turn();
  return oldest;
}

Delivery Rig::answer_delivery(const Result<std::string>& outcome) {
  Delivery oldest = deliveries.at(0);
  deliveries.erase(deliveries.begin());
  master_->on_delivered(oldest.id, outcome, now);
  finish_turn();
  return oldest;
}

void Rig::answer_fence(const Result<std::string>& outcome) {
  const NodeCommand oldest = fences.at(0);
  fences.erase(fences.begin());
  master_->on_command_done(oldest, outcome, now);
  finish_turn();
}

NodeCommand Rig::answer_power_command(const Result<std::string>& outcome) {
  NodeCommand oldest = power_commands.at(0);
  power_commands.erase(power_commands.begin());
  master_->on_command_done(oldest, outcome, now);
  finish_turn();
  return oldest;
}

void Rig::answer_long_read() {
  const LongRead oldest = long_reads.at(0);
  long_reads.erase(long_reads.begin());
  master_->on_long_read_done(oldest.id, oldest.answer(), now);
  finish_turn();
}

std::string Rig::token_key() { return joining_key(ask(root_uid, api::IssueToken{}).value().token); }

Rig::Worker& Rig::join(const std::string& name, Uid uid) {
  Worker& worker = workers[name] = {.name = name, .key = host.random_bytes(key_bytes), .uid = uid};
  send_raw({.name = name, .key = token_key()}, {.body = link::Join{.node = name, .key = worker.key, .uid = uid}});
  EXPECT_EQ(worker.take<link::Joined>().size(), 1);
  return worker;
}

Rig::Worker& Rig::add_node(const std::string& name) {
  Worker& worker = join(name);
  connect(worker);
  return worker;
}

void Rig::connect(Worker& worker, link::Inventory inventory) {
  worker.inbox.clear();
  send_raw(worker, {.body = link::Hello{.uid = worker.uid}});
  worker.channel.emplace(worker.inbox.at(0).session);
  inventory.hardware = {.cpus = Cpus{4},
                        .memory = Megabytes{4096},
                        .gpus = inventory.hardware.gpus,
                        .capabilities = inventory.hardware.capabilities};
  send(worker, std::move(inventory));
}

void Rig::disconnect(Worker& worker) {
  master_->on_worker_gone(worker.name, now);
  finish_turn();
}

void Rig::send_raw(const Worker& worker, const link::Up& message) {
  master_->on_worker_frame(worker.name, worker.key, encode(message), now);
  finish_turn();
}

link::RunEnded Rig::exit_of(JobId task, int code, Attempt attempt) const {
  return {.run = {task, attempt}, .time = now, .outcome = {.exit_code = code}};
}

}  // namespace allot
