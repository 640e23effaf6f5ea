#include "tests/faults/simulation/simulated_master.h"

#include "common/protocol/codec.h"

namespace allot::faults {

void SimulatedMaster::from_client(ConnectionId connection, Uid uid, const api::Request& request) {
  events_.emplace_back([this, connection, uid, frame = encode(request)] {
    core_->on_client_frame(connection, uid, Gid{100}, frame, env_.now());
  });
}

void SimulatedMaster::from_worker(const std::string& address, const std::string& key, const link::Up& message) {
  events_.emplace_back(
      [this, address, key, frame = encode(message)] { core_->on_worker_frame(address, key, frame, env_.now()); });
}

bool SimulatedMaster::run_tick() {
  try {
    if (!core_ && env_.now() >= due_) {
      env_.trace("the master starts");
      core_.emplace(disk_.tables(), host_, env_.now());
      core_->access();
      checker_.on_master_started();
    }
    if (core_) {
      checker_.on_master_awake();
    }
    if (core_ && (!events_.empty() || core_->wake_at().value_or(Time::max()) <= env_.now())) {
      take_turn();
    }
    events_.clear();
    return false;
  } catch (const StoreFailure& failure) {
    require(std::string_view{failure.what()}.contains("disk failed"), Promise::printed_id_is_on_disk,
            "the store is damaged: {}", failure.what());
    env_.trace("the master dies: {}", failure.what());
    events_.clear();
    core_.reset();
    disk_.crash();
    due_ = env_.within(env_.one_in(8) ? 50s : 3s);
    return true;
  }
}

void SimulatedMaster::die_by_chance(const char* when) {
  if (env_.happens(Incident::master_crash) && env_.one_in(3)) {
    throw StoreFailure{fmt::format("the disk failed {}", when)};
  }
}

void SimulatedMaster::take_turn() {
  if (env_.happens(Incident::master_crash) && env_.one_in(3)) {
    disk_.fail_after(env_.below(12));
  }
  for (const auto& event : events_) {
    event();
  }
  Outbox outbox = core_->conclude(env_.now());
  die_by_chance("before its commit");
  disk_.commit();
  for (const std::string& line : outbox.log) {
    env_.trace("the master logs: {}", line);
  }
  for (const auto& [address, message] : outbox.orders) {
    checker_.on_order(address, message);
  }
  for (auto& [address, message] : outbox.orders) {
    die_by_chance("after its commit, with orders to send");
    network_.post({std::move(address), std::move(message)});
  }
  for (Outbox::Reply& reply : outbox.replies) {
    die_by_chance("after its commit, with replies to send");
    replies_.push_back(std::move(reply));
  }
  host_.carry_out_port_order(outbox, *core_, storm_.now());
}

}  // namespace allot::faults
