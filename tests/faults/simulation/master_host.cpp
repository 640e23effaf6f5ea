#include "tests/faults/simulation/master_host.h"

#include "common/protocol/codec.h"
#include "master/handlers/master.h"
#include "master/store/store.h"
#include "tests/support/fake_host.h"

namespace allot::faults {

using replication::Replica;
using replication::Role;

namespace {

constexpr std::string_view last_turn_key = "simulated turn";

}  // namespace

StoreRows rows_in(const Tables& tables) {
  StoreRows rows;
  tables.snapshot()->read_on([&](Table table, std::string_view key, std::string_view value) {
    rows.emplace_back(table, key, value);
    return true;
  });
  return rows;
}

MasterHost::MasterHost(Party party, Disk* disk, Surroundings& around)
    : party_(party), around_(around), env_(around.env), disk_(disk) {}

MasterHost::~MasterHost() = default;

void MasterHost::from_client(std::uint64_t connection, Uid uid, const api::Request& request) {
  events_.emplace_back([this, connection, uid, frame = encode(request)] {
    core_->on_client_frame(ConnectionId{connection}, uid, Gid{100}, frame, env_.now());
  });
}

void MasterHost::close_client(std::uint64_t connection) {
  events_.emplace_back([this, connection] { core_->on_client_closed(ConnectionId{connection}, env_.now()); });
}

void MasterHost::from_worker(const std::string& address, const std::string& key, const link::Up& message) {
  const auto event = [this, address, key, frame = encode(message)] {
    core_->on_worker_frame(address, key, frame, env_.now());
  };
  if (core_ || !replica_) {
    events_.emplace_back(event);
    return;
  }
  if (message.session == 0) {
    greetings_[address] = event;
  }
  in_next_turn([this, term = message.term](Replica& replica) {
    witnessed_ = std::max(witnessed_, term);
    replica.on_witness(term);
  });
}

void MasterHost::from_peer(const PeerFrame& frame) {
  in_next_turn([this, frame](Replica& replica) {
    if (replica.membership() && replica.membership()->peer.key == frame.key) {
      replica.on_frame(frame.bytes, env_.now());
    }
  });
}

void MasterHost::from_etcd(std::uint64_t life, const etcd::Answer& answer) {
  in_next_turn([this, life, answer](Replica& replica) {
    if (const auto reading = life == life_ ? poller_.on_answer(answer, env_.now()) : std::nullopt) {
      replica.on_reading(*reading, env_.now());
    }
  });
}

void MasterHost::run() {
  if (is_paused()) {
    return;
  }
  try {
    if (!replica_ && is_installed() && env_.now() >= due_) {
      start_daemon();
    }
    if (!core_) {
      events_.clear();
    }
    if (!replica_) {
      inputs_.clear();
      return;
    }
    if (is_latest_master()) {
      around_.checker.on_master_awake();
    }
    if (is_due()) {
      take_turn();
    }
  } catch (const StoreFailure& failure) {
    require(std::string_view{failure.what()}.contains("disk failed"), Promise::printed_id_is_on_disk,
            "the store is damaged: {}", failure.what());
    kill(failure.what());
  }
}

void MasterHost::start_daemon() {
  env_.trace("the master starts on {}", name_of(party_));
  life_ = ++around_.last_number;
  tables_ = &disk_->tables();
  replica_ = std::make_unique<Replica>(static_cast<ReplicaHost&>(*this), membership_, env_.now());
  if (replica_->role() == Role::master) {
    start_core();
  }
}

void MasterHost::start_core() {
  incarnation_ = ++around_.last_number;
  around_.history.on_leading(replica_->term().epoch, last_turn());
  around_.facts.its_standby = replica_->standby();
  core_ = std::make_unique<Master>(replica_->tables(), around_.facts, env_.now());
  core_->access();
  for (auto& [address, greeting] : std::exchange(greetings_, {})) {
    events_.push_back(std::move(greeting));
  }
}

void MasterHost::drop_daemon() {
  events_.clear();
  inputs_.clear();
  greetings_.clear();
  after_commit_ = {};
  witnessed_ = {};
  poller_ = etcd::Poller{""};
  core_.reset();
  replica_.reset();
  copy_.reset();
  disk_->crash();
  paused_until_ = {};
  has_died_ = true;
}

void MasterHost::kill(std::string_view why) {
  env_.trace("the master on {} dies: {}", name_of(party_), why);
  if (copy_) {
    env_.count("crash in the middle of a copy");
  }
  drop_daemon();
  due_ = env_.within(env_.one_in(env_.features().standby ? 3 : 8) ? 50s : 3s);
}

void MasterHost::shut_down() {
  try {
    replica_->resign();
    kill("it is shut down");
  } catch (const StoreFailure& failure) {
    kill(failure.what());
  }
}

void MasterHost::pause_until(Time time) {
  env_.trace("{} is paused for {} s", name_of(party_), in_seconds(time - env_.now()));
  paused_at_ = env_.now();
  paused_until_ = time;
}

void MasterHost::wipe() {
  env_.trace("the disk of {} is wiped", name_of(party_));
  drop_daemon();
  disk_ = nullptr;
  membership_.reset();
  led_in_ = {};
}

void MasterHost::install(const replication::Membership& membership) {
  env_.trace("{} joins as the standby", name_of(party_));
  own_disk_ = std::make_unique<MemoryDisk>();
  disk_ = own_disk_.get();
  membership_ = membership;
  due_ = env_.now();
}

void MasterHost::enrol(const replication::Membership& own, std::function<void(const replication::Membership&)> then) {
  events_.emplace_back([this, own, then = std::move(then)] {
    if (auto theirs = replica_->enrol(own, env_.now())) {
      after_commit_ = [then, theirs = *std::move(theirs)] { then(theirs); };
    }
  });
}

bool MasterHost::is_latest_master() const { return core_ && around_.history.is_latest(replica_->term().epoch); }

bool MasterHost::admits(const std::string& key) const { return core_->admits(key, env_.now()); }

bool MasterHost::is_due() const {
  const auto wanted = sooner(core_ ? core_->wake_at() : std::nullopt, sooner(replica_->wake_at(), poller_.wake_at()));
  return !events_.empty() || !inputs_.empty() || wanted.value_or(Time::max()) <= env_.now();
}

void MasterHost::take_turn() {
  if (env_.happens(Incident::master_crash) && env_.one_in(env_.features().standby ? 30 : 3)) {
    disk_->fail_after(env_.below(12));
  }
  around_.facts.its_standby = replica_->standby();
  for (const auto& event : std::exchange(events_, {})) {
    event();
  }
  for (const auto& input : std::exchange(inputs_, {})) {
    input(*replica_);
  }
  replica_->advance(env_.now());
  if (replica_->role() == Role::retired) {
    if (core_ && !is_latest_master()) {
      env_.count("master steps down after a takeover");
    }
    drop_daemon();
    due_ = env_.now();
    return;
  }
  if (!core_ && replica_->role() == Role::master) {
    start_core();
  }
  if (core_) {
    conclude();
  }
  if (auto call = poller_.advance(replica_->etcd_orders(), env_.now());
      call && around_.network.carries(party_, Party::etcd)) {
    around_.calls.post({party_, life_, *std::move(call)});
  }
}

History::TurnId MasterHost::last_turn() const {
  return std::stoul(tables_->get(Table::settings, last_turn_key).value_or("0"));
}

void MasterHost::conclude() {
  around_.facts.its_standby = replica_->standby();
  Outbox outbox = core_->conclude(env_.now());
  History::Turn turn{.follows = last_turn(), .epoch = replica_->term().epoch, .taken = env_.now()};
  // A new term goes out in heartbeats that echo none, and the checker would think that their nodes had been heard.
  const bool has_new_term = std::exchange(announced_, replica_->term()) != replica_->term();
  for (const auto& [address, message] : outbox.orders) {
    if (!has_new_term || !std::holds_alternative<link::Heartbeat>(message.body)) {
      turn.orders.emplace_back(address, message);
    }
  }
  History::TurnId id = 0;
  if (env_.features().standby && disk_->has_staged()) {
    id = around_.history.add(turn);
    replica_->tables().put(Table::settings, last_turn_key, std::to_string(id));
  }
  replica_->use_failover(core_->failover());
  replica_->commit_then([this, id, turn = std::move(turn), outbox = std::move(outbox),
                         next = std::exchange(after_commit_, {})](bool /*wrote*/) mutable {
    if (id != 0) {
      around_.history.on_let_out(id);
    } else {
      around_.history.on_let_out(turn);
    }
    carry_out(std::move(outbox));
    if (next) {
      next();
    }
  });
  if (!is_latest_master() && id != 0) {
    env_.count("deposed master takes a turn");
  }
}

void MasterHost::carry_out(Outbox outbox) {
  for (const std::string& line : outbox.log) {
    log(line);
  }
  for (const auto& request : outbox.provision_requests) {
    const auto report = [this, request, asker = incarnation()](Result<std::string> outcome) {
      if (asker == incarnation()) {
        events_.emplace_back(
            [this, request, outcome = std::move(outcome)] { core_->on_submitted(request, outcome, env_.now()); });
      }
      return asker == incarnation();
    };
    around_.worker_requests.push_back(
        {.node = request.node, .token_key = joining_key(request.token), .report = report});
  }
  for (const NodeCommand& order : outbox.node_commands) {
    const auto report = [this, order, asker = incarnation()](Result<std::string> outcome) {
      if (asker == incarnation()) {
        events_.emplace_back(
            [this, order, outcome = std::move(outcome)] { core_->on_command_done(order, outcome, env_.now()); });
      }
    };
    around_.fences.push_back({.node = order.node, .report = report});
  }

  const auto send_replies = [&](bool may_die) {
    for (auto& [connection, response] : std::exchange(outbox.replies, {})) {
      if (may_die) {
        die_by_chance("after its commit, with replies to send");
      }
      around_.replies.push_back({std::to_underlying(connection), std::move(response)});
    }
  };
  // With a keep_finished of seconds, a job whose reply was lost could be pruned before anyone has seen it.
  if (env_.features().keep_finished) {
    send_replies(false);
  }
  for (auto& [address, message] : outbox.orders) {
    die_by_chance("after its commit, with orders to send");
    message.term = replica_->term();
    around_.network.post({.address = std::move(address), .message = std::move(message), .host = party_});
  }
  send_replies(true);
  for (WorkerRequest& request : around_.worker_requests) {
    if (env_.injects_faults() && env_.can_happen(Incident::master_crash) && env_.one_in(12)) {
      throw StoreFailure{"the disk failed after its commit, with a submit command to run"};
    }
    request.command_runs = true;
  }
  if (outbox.port_order) {
    events_.emplace_back([this, order = *outbox.port_order] {
      around_.facts.carry_out_port_order({.port_order = order}, *core_, env_.now());
    });
  }
}

void MasterHost::die_by_chance(const char* when) {
  if (env_.happens(Incident::master_crash) && env_.one_in(3)) {
    throw StoreFailure{fmt::format("the disk failed {}", when)};
  }
}

bool MasterHost::commit() {
  die_by_chance("before its commit");
  const bool wrote = disk_->has_staged();
  disk_->commit();
  if (replica_->role() == Role::master) {
    led_in_ = replica_->term();
  }
  if (membership_) {
    die_by_chance("just after its commit");
  }
  return wrote;
}

bool MasterHost::has(Table table) const { return Store::has(table); }

Tables& MasterHost::begin_copy() {
  copy_ = std::make_unique<MemoryDisk>();
  return copy_->tables();
}

void MasterHost::commit_copy() {
  die_by_chance("in a copy");
  copy_->commit();
}

void MasterHost::install_copy(bool /*keep_old*/) {
  die_by_chance("before a copy is installed");
  env_.count(led_in_ == Term{} ? "first copy made" : "former master gets a new copy");
  own_disk_ = std::move(copy_);
  own_disk_->crash();
  disk_ = own_disk_.get();
  tables_ = &disk_->tables();
  die_by_chance("after a copy is installed");
}

void MasterHost::save(const std::optional<replication::Membership>& membership) {
  die_by_chance("before it saves its membership");
  membership_ = membership;
}

void MasterHost::send(std::string frame) {
  if (around_.network.carries(party_, other_host(party_))) {
    around_.frames.post({party_, replica_->membership()->self.key, std::move(frame)});
  }
}

}  // namespace allot::faults
