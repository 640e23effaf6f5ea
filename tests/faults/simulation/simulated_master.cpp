#include "tests/faults/simulation/simulated_master.h"

#include "common/protocol/codec.h"
#include "master/backup/archive.h"
#include "master/backup/recovery.h"
#include "master/handlers/master.h"
#include "tests/support/fake_host.h"

namespace allot::faults {
namespace {

SimulatedMaster::Rows rows_in(const Tables& tables) {
  SimulatedMaster::Rows rows;
  tables.snapshot()->read_on([&](Table table, std::string_view key, std::string_view value) {
    rows.emplace_back(table, key, value);
    return true;
  });
  return rows;
}

// Returns when the backup was taken.
Result<Time> read_rows(std::string_view file, SimulatedMaster::Rows& rows) {
  const auto read = [&](std::size_t count) -> Result<std::string> {
    std::string bytes{file.substr(0, count)};
    file.remove_prefix(bytes.size());
    return bytes;
  };
  return read_archive(read, [&](const ArchiveBlock& block) -> Result<> {
    for (const ArchivedRow& row : block.rows) {
      rows.emplace_back(Table{row.table}, row.key, row.value);
    }
    return {};
  });
}

}  // namespace

std::string key_of_token(const std::string& token) { return joining_key(token); }

SimulatedMaster::SimulatedMaster(Disk& disk, Environment& env, Network& network, Checker& checker)
    : disk_(disk), env_(env), network_(network), checker_(checker), host_(std::make_unique<FakeHost>()) {}

SimulatedMaster::~SimulatedMaster() = default;

void SimulatedMaster::from_client(std::uint64_t connection, Uid uid, const api::Request& request) {
  events_.emplace_back([this, connection, uid, frame = encode(request)] {
    core_->on_client_frame(ConnectionId{connection}, uid, Gid{100}, frame, env_.now());
  });
}

void SimulatedMaster::close_client(std::uint64_t connection) {
  events_.emplace_back([this, connection] { core_->on_client_closed(ConnectionId{connection}, env_.now()); });
}

void SimulatedMaster::from_worker(const std::string& address, const std::string& key, const link::Up& message) {
  events_.emplace_back(
      [this, address, key, frame = encode(message)] { core_->on_worker_frame(address, key, frame, env_.now()); });
}

void SimulatedMaster::run_tick() {
  try {
    if (!core_ && env_.now() >= due_) {
      env_.trace("the master starts");
      ++starts_;
      tables_ = &disk_.tables();
      core_ = std::make_unique<Master>(*tables_, *host_, env_.now());
      core_->access();
      checker_.on_master_started();
    }
    if (!core_) {
      events_.clear();
      return;
    }
    checker_.on_master_awake();
    if (!events_.empty() || core_->wake_at().value_or(Time::max()) <= env_.now()) {
      take_turn();
    }
  } catch (const StoreFailure& failure) {
    require(std::string_view{failure.what()}.contains("disk failed"), Promise::printed_id_is_on_disk,
            "the store is damaged: {}", failure.what());
    kill(failure.what());
  }
}

void SimulatedMaster::kill(std::string_view why) {
  env_.trace("the master dies: {}", why);
  events_.clear();
  core_.reset();
  disk_.crash();
  has_died_ = true;
  due_ = env_.within(env_.one_in(8) ? 50s : 3s);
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
  for (const auto& event : std::exchange(events_, {})) {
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
  for (const auto& request : outbox.provision_requests) {
    const auto report = [this, request, asker = incarnation()](Result<std::string> outcome) {
      if (asker == incarnation()) {
        events_.emplace_back(
            [this, request, outcome = std::move(outcome)] { core_->on_submitted(request, outcome, env_.now()); });
      }
      return asker == incarnation();
    };
    worker_requests_.push_back({.node = request.node, .token_key = key_of_token(request.token), .report = report});
  }
  for (const NodeCommand& order : outbox.node_commands) {
    const auto report = [this, order, asker = incarnation()](Result<std::string> outcome) {
      if (asker == incarnation()) {
        events_.emplace_back(
            [this, order, outcome = std::move(outcome)] { core_->on_command_done(order, outcome, env_.now()); });
      }
    };
    fences_.push_back({.node = order.node, .report = report});
  }

  const auto send_replies = [&](bool may_die) {
    for (auto& [connection, response] : std::exchange(outbox.replies, {})) {
      if (may_die) {
        die_by_chance("after its commit, with replies to send");
      }
      replies_.push_back({std::to_underlying(connection), std::move(response)});
    }
  };
  // With a keep_finished of seconds, a job whose reply was lost could be pruned before anyone has seen it.
  if (env_.features().keep_finished) {
    send_replies(false);
  }
  for (auto& [address, message] : outbox.orders) {
    die_by_chance("after its commit, with orders to send");
    network_.post({.address = std::move(address), .message = std::move(message)});
  }
  send_replies(true);
  for (WorkerRequest& request : worker_requests_) {
    if (env_.injects_faults() && env_.can_happen(Incident::master_crash) && env_.one_in(12)) {
      throw StoreFailure{"the disk failed after its commit, with a submit command to run"};
    }
    request.command_runs = true;
  }
  if (outbox.port_order) {
    events_.emplace_back(
        [this, order = *outbox.port_order] { host_->carry_out_port_order({.port_order = order}, *core_, env_.now()); });
  }
}

bool SimulatedMaster::admits(const std::string& key) const { return core_->admits(key, env_.now()); }

SimulatedMaster::Rows SimulatedMaster::committed_rows() const { return rows_in(*tables_); }

std::size_t SimulatedMaster::count_rows_of_jobs() const {
  using enum Table;
  std::size_t count = 0;
  for (const Table table : {jobs, payloads, receipts, progress, runs, steps, finished, finish_times, endings, attempts,
                            failures, payload_uses, dependents, charges, scattered_endings, step_records}) {
    tables_->scan(table, {}, [&](std::string_view /*key*/, std::string_view /*value*/) { return ++count > 0; });
  }
  return count;
}

std::optional<SimulatedMaster::Rows> SimulatedMaster::read_backup(std::string_view file) {
  Rows rows;
  return read_rows(file, rows) ? std::optional{std::move(rows)} : std::nullopt;
}

void SimulatedMaster::restore(std::string_view file, bool later_store_is_lost) {
  kill("it is stopped for a restore");
  Tables& tables = disk_.tables();
  Rows rows;
  const Recovery recovery{.taken = read_rows(file, rows).value(),
                          .later = later_store_is_lost ? LaterStore{} : LaterStore::read(tables)};
  for (const auto& [table, key, value] : rows_in(tables)) {
    tables.erase(table, key);
  }
  for (const auto& [table, key, value] : rows) {
    tables.put(table, key, value);
  }
  disk_.commit();
  recover(tables, recovery, env_.now());
  disk_.commit();
  disk_.crash();
}

}  // namespace allot::faults
