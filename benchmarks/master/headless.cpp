#include "benchmarks/master/headless.h"

namespace allot::bench {

Headless::Headless() {
  restart();
  master_->access();
  send({.body = link::Join{.node = "n1", .key = node_key_}}, joining_key(ask(api::IssueToken{}).token));
  send({.body = link::Hello{}}, node_key_);
  finish_turn();
  send(channel_.value().wrap<link::Up>(link::Inventory{.hardware = {.cpus = Cpus{1000}, .memory = Megabytes{1 << 20}}}),
       node_key_);
  finish_turn();
}

void Headless::restart() {
  master_.reset();
  store_.reset();
  store_ = Store::open(directory_.path()).value();
  master_.emplace(*store_, host_, first_day);
}

JobId Headless::submit(JobRequest request, std::size_t copies) {
  request.name = "job";
  request.launch = {.program = Program::command, .arguments = {"true"}, .directory = "/"};
  return ask(api::Submit{.submission = {.jobs = std::vector(copies, request)}}).ids.front();
}

void Headless::run_tasks(std::size_t count) {
  while (count > 0) {
    for (; count > 0 && !running_.empty(); --count, running_.pop_back()) {
      const RunId run = running_.back();
      const int code = (std::to_underlying(run.task) * 0x9e3779b97f4a7c15 >> 32U) % 100 == 0 ? 1 : 0;
      send(channel_.value().wrap<link::Up>(
               link::RunEnded{.run = run, .time = first_day, .outcome = {.exit_code = code}}),
           node_key_);
    }
    finish_turn();
  }
}

void Headless::send(const link::Up& message, const std::string& key) {
  master_->on_worker_frame("n1", key, encode(message), first_day);
}

void Headless::finish_turn() {
  Outbox outbox = master_->conclude(first_day);
  store_->commit();
  for (const auto& [address, message] : outbox.orders) {
    if (std::holds_alternative<link::Welcome>(message.body)) {
      channel_.emplace(message.session);
    } else if (const auto* start = std::get_if<link::StartRun>(&message.body)) {
      running_.push_back(start->run.id);
    }
  }
  for (auto& [connection, response] : outbox.replies) {
    response_ = std::move(response);
  }
  if (host_.carry_out_port_order(outbox, *master_, first_day)) {
    finish_turn();
  }
}

}  // namespace allot::bench
