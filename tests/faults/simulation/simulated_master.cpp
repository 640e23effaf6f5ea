#include "tests/faults/simulation/simulated_master.h"

#include "common/protocol/codec.h"

namespace allot::faults {

void SimulatedMaster::from_client(ConnectionId connection, Uid uid, const api::Request& request) {
  events_.emplace_back([this, connection, uid, frame = encode(request)] {
    core_->on_client_frame(connection, uid, Gid{100}, frame, storm_.now());
  });
}

void SimulatedMaster::from_worker(const std::string& address, const std::string& key, const link::Up& message) {
  events_.emplace_back(
      [this, address, key, frame = encode(message)] { core_->on_worker_frame(address, key, frame, storm_.now()); });
}

bool SimulatedMaster::live_a_tick() {
  try {
    if (!core_ && storm_.now() >= due_) {
      storm_.narrate("the master starts");
      core_.emplace(disk_.tables(), host_, storm_.now());
      core_->access();
      referee_.on_master_started();
    }
    if (core_) {
      referee_.on_master_awake();
    }
    if (core_ && (!events_.empty() || core_->wake_at().value_or(Time::max()) <= storm_.now())) {
      take_turn();
    }
    events_.clear();
    return false;
  } catch (const StoreFailure& failure) {
    require(std::string_view{failure.what()}.contains("disk failed"), Promise::printed_id_is_on_disk,
            "the store is damaged: {}", failure.what());
    storm_.narrate("the master dies: {}", failure.what());
    events_.clear();
    core_.reset();
    disk_.crash();
    due_ = storm_.within(storm_.one_in(8) ? 50s : 3s);
    return true;
  }
}

void SimulatedMaster::die_by_chance(const char* when) {
  if (storm_.strikes(Mishap::master_crash) && storm_.one_in(3)) {
    throw StoreFailure{fmt::format("the disk failed {}", when)};
  }
}

void SimulatedMaster::take_turn() {
  if (storm_.strikes(Mishap::master_crash) && storm_.one_in(3)) {
    disk_.fail_after(storm_.below(12));
  }
  for (const auto& event : events_) {
    event();
  }
  Outbox outbox = core_->conclude(storm_.now());
  die_by_chance("before its commit");
  disk_.commit();
  for (const std::string& line : outbox.log) {
    storm_.narrate("the master logs: {}", line);
  }
  for (const auto& [address, message] : outbox.orders) {
    referee_.on_order(address, message);
  }
  for (auto& [address, message] : outbox.orders) {
    die_by_chance("after its commit, with orders to send");
    network_.post({std::move(address), std::move(message)});
  }
  for (Outbox::Reply& reply : outbox.replies) {
    die_by_chance("after its commit, with replies to send");
    replies_.push_back(std::move(reply));
  }
}

}  // namespace allot::faults
