#include "tests/master/replication/two_hosts.h"

#include <algorithm>

namespace allot::replication {

void TestHost::crash() {
  replica.reset();
  copy_.reset();
  disk.crash();
  fails_to_commit = false;
}

TestHost::Contents TestHost::contents() const {
  Contents rows;
  disk.snapshot()->read_on([&](Table table, std::string_view key, std::string_view value) {
    rows.emplace_back(table, key, value);
    return true;
  });
  return rows;
}

bool TestHost::commit() {
  if (fails_to_commit) {
    throw StoreFailure{"the power failed"};
  }
  disk.commit();
  return true;
}

Tables& TestHost::begin_copy() {
  ++copies;
  return copy_.emplace();
}

void TestHost::install_copy(bool keep_old) {
  stores_kept += keep_old ? 1 : 0;
  disk = std::exchange(copy_, std::nullopt).value();
  disk.crash();
}

void TestHost::send(std::string frame) {
  largest_frame = std::max(largest_frame, frame.size());
  if (!mute) {
    sent.push_back(std::move(frame));
  }
}

void TwoHosts::pair() {
  b.membership =
      a.replica->enrol({.self = {.host = "a", .key = "a's key"}, .peer = {.host = "b", .key = "b's key"}}, now).value();
  write(a, "");
  b.start(now);
}

void TwoHosts::run(Duration span) {
  for (const Time end = now + span; now < end; now += std::chrono::milliseconds{50}) {
    step(a, b);
    step(b, a);
  }
}

void TwoHosts::step(TestHost& host, TestHost& peer) {
  if (host.paused) {
    return;
  }
  const auto frames = std::exchange(peer.sent, {});
  if (!host.replica) {
    return;
  }
  try {
    for (const std::string& frame : frames) {
      host.replica->on_frame(frame, now);
    }
    talk_to_etcd(host);
    host.replica->advance(now);
    if (host.is(Role::master)) {
      host.replica->use_failover(failover);
      host.replica->commit_then([](bool /*wrote*/) {});
    }
  } catch (const StoreFailure&) {
    host.crash();
  }
  if (host.is(Role::retired)) {
    host.crash();
    host.start(now);
  }
}

void TwoHosts::talk_to_etcd(TestHost& host) {
  const EtcdOrders orders = host.replica->etcd_orders();
  if (!host.reaches_etcd || orders.failover.etcd.empty()) {
    return;
  }
  if (orders.hold_lease) {
    leased_until_ = now + std::chrono::seconds{2};
  }
  if (orders.swap && orders.swap->expected == in_etcd) {
    in_etcd = orders.swap->desired;
  }
  host.replica->on_reading({.term = in_etcd, .leased = now < leased_until_}, now);
}

void TwoHosts::write(TestHost& master, const std::string& key, const std::string& value) {
  master.replica->advance(now);
  if (!key.empty()) {
    master.replica->tables().put(Table::receipts, key, value);
  }
  try {
    master.replica->commit_then([this, key](bool /*wrote*/) { acknowledged.insert(key); });
  } catch (const StoreFailure&) {
    master.crash();
  }
}

Result<std::string> TwoHosts::promote(TestHost& host, bool force) {
  const auto outcome = std::make_shared<std::optional<Result<std::string>>>();
  host.replica->promote(force, [outcome](const Result<std::string>& given) { *outcome = given; }, now);
  for (const Time end = now + std::chrono::seconds{10}; !*outcome && now < end;) {
    run(std::chrono::milliseconds{50});
  }
  return outcome->value_or(fail("no answer"));
}

void TwoHosts::stop(TestHost& host) {
  host.replica->resign();
  host.crash();
}

std::optional<CopyState> TwoHosts::copy_state(const TestHost& master) {
  return master.replica->standby().transform([](const StandbyView& view) { return view.state; });
}

}  // namespace allot::replication
