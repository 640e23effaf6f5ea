#include "tests/faults/simulation/simulated_master.h"

#include <algorithm>

#include "master/backup/archive.h"
#include "master/backup/recovery.h"
#include "tests/support/fake_host.h"

namespace allot::faults {
namespace {

// Returns when the backup was taken.
Result<Time> read_rows(std::string_view file, StoreRows& rows) {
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
    : disk_(disk),
      env_(env),
      facts_(std::make_unique<FakeHost>()),
      around_{.env = env, .network = network, .checker = checker, .facts = *facts_},
      first_(Party::first, &disk, around_),
      second_(Party::second, nullptr, around_) {}

SimulatedMaster::~SimulatedMaster() = default;

void SimulatedMaster::from_client(std::uint64_t connection, Uid uid, const api::Request& request) {
  MasterHost& deposed = host(other_host(serving_));
  (deposed.incarnation() != 0 && env_.one_in(2) ? deposed : host(serving_)).from_client(connection, uid, request);
}

void SimulatedMaster::from_lasting_client(std::uint64_t connection, Uid uid, const api::Request& request) {
  host(serving_).from_client(connection, uid, request);
}

// The two hosts and etcd are so close that several exchanges fit into a tick.
void SimulatedMaster::run_tick() {
  constexpr int most_exchanges = 6;
  int exchanges = 0;
  do {
    for (MasterHost* each : {&first_, &second_}) {
      each->run();
      serving_ = each->is_latest_master() ? each->party() : serving_;
    }
  } while (deliver_between_hosts() && ++exchanges < most_exchanges);
}

bool SimulatedMaster::deliver_between_hosts() {
  bool has_delivered = false;
  while (const auto frame = around_.frames.take_due()) {
    host(other_host(frame->from)).from_peer(*frame);
    has_delivered = true;
  }
  while (const auto made = around_.calls.take_due()) {
    const auto answer = etcds_.at(etcds_[0].has_member(made->call.member) ? 0 : 1).serve(made->call);
    const bool is_sent =
        answer && around_.network.carries(Party::etcd, made->from) && answers_.post({made->from, made->life, *answer});
    if (answer && !is_sent && answer->term && answer->term == made->call.desired) {
      env_.count("answer to a swap lost");
    }
  }
  while (const auto answered = answers_.take_due()) {
    host(answered->to).from_etcd(answered->life, answered->answer);
    has_delivered = true;
  }
  return has_delivered;
}

void SimulatedMaster::wipe(Party party) {
  around_.calls.lose_if([&](const EtcdCall& made) { return party == Party::etcd || made.from == party; });
  if (party == Party::etcd) {
    std::ranges::for_each(etcds_, &SimulatedEtcd::wipe);
  } else {
    host(party).wipe();
  }
}

std::uint64_t SimulatedMaster::incarnation() const {
  return serving().is_latest_master() ? serving().incarnation() : 0;
}

std::size_t SimulatedMaster::count_rows_of_jobs() const {
  using enum Table;
  std::size_t count = 0;
  for (const Table table : {jobs, payloads, receipts, progress, runs, steps, finished, finish_times, endings, attempts,
                            failures, payload_uses, dependents, charges, scattered_endings, step_records}) {
    serving().tables().scan(table, {},
                            [&](std::string_view /*key*/, std::string_view /*value*/) { return ++count > 0; });
  }
  return count;
}

std::optional<StoreRows> SimulatedMaster::read_backup(std::string_view file) {
  StoreRows rows;
  return read_rows(file, rows) ? std::optional{std::move(rows)} : std::nullopt;
}

void SimulatedMaster::restore(std::string_view file, bool later_store_is_lost) {
  kill("it is stopped for a restore");
  Tables& tables = disk_.tables();
  StoreRows rows;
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
