#include "benchmarks/master/headless.h"

#include <algorithm>

#include "common/model/footprint.h"
#include "common/system/children.h"
#include "common/system/files.h"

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

void Headless::tell(ConnectionId connection, const api::Request& request) {
  master_->on_client_frame(connection, root_uid, Gid{100}, encode(request), first_day);
  finish_turn();
  invariant(!std::holds_alternative<Error>(response_.body), "a benchmark's request is taken");
}

Turns Headless::measure(const std::string& frame, Uid uid) {
  constexpr ConnectionId connection{1};
  host_.with_long_reads = true;
  host_.clock = [] {
    return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
  };
  response_ = {};
  Turns turns;
  std::function<void()> event = [&] { master_->on_client_frame(connection, uid, Gid{100}, frame, first_day); };
  while (event) {
    std::optional<Process> copy;
    std::uint64_t long_read = 0;
    const Fd answer = memory_file("").value();
    const Seconds time = cpu_time_of([&] {
      std::exchange(event, {})();
      const Outbox outbox = finish_turn();
      for (const auto& [address, message] : outbox.orders) {
        encode(message);
      }
      if (!outbox.replies.empty()) {
        encode(response_);
      }
      for (const LongRead& read : outbox.long_reads) {
        copy = Process::copy_for([&] { return write_all(1, read.answer()) ? 0 : 1; }, answer.get()).value();
        long_read = read.id;
      }
    });
    ++turns.count;
    turns.in_all += time;
    turns.longest = std::max(turns.longest, time);
    if (copy) {
      copy->wait();
      auto reply = read_file(fmt::format("/proc/self/fd/{}", answer.get())).value();
      response_ = decode<api::Response>(reply).value();
      event = [this, long_read, reply] { master_->on_long_read_done(long_read, reply, first_day); };
    } else if (const auto due = master_->wake_at(); due && *due <= first_day) {
      event = [] {};
    }
  }
  if (const auto* error = std::get_if<Error>(&response_.body)) {
    turns.refusal = error->cause;
  }
  response_ = {};
  host_.with_long_reads = false;
  host_.clock = {};
  master_->on_client_closed(connection, first_day);
  finish_turn();
  return turns;
}

JobId Headless::submit(JobRequest request, std::size_t copies) {
  request.name = "job";
  request.launch = {.program = Program::command, .arguments = {"true"}, .directory = "/"};
  // As the client cuts them.
  const std::size_t in_a_piece = std::min<std::size_t>(200, 1 + ((256U << 10U) / footprint_of(request)));
  api::Submit piece{.key = std::to_string(++submissions_)};
  while (true) {
    const std::size_t count = std::min<std::size_t>(in_a_piece, copies - piece.jobs_before);
    piece.submission.jobs.assign(count, request);
    piece.jobs_after = static_cast<std::uint32_t>(copies - piece.jobs_before - count);
    if (const api::Submitted reply = ask(piece); !reply.incomplete) {
      return reply.ids.front();
    }
    piece.jobs_before += static_cast<std::uint32_t>(count);
  }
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

Outbox Headless::finish_turn() {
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
  return outbox;
}

}  // namespace allot::bench
