#pragma once

#include <memory>
#include <string>

#include "common/local/listener.h"
#include "common/local/stream_servers.h"
#include "master/daemon/account_lookups.h"
#include "master/daemon/daemon.h"
#include "master/daemon/gateway_process.h"
#include "master/daemon/link_ports.h"
#include "master/daemon/long_read_processes.h"
#include "master/daemon/overflow_submitter.h"
#include "master/daemon/relay_process.h"
#include "master/daemon/sender.h"
#include "master/daemon/site_commands.h"
#include "master/handlers/master.h"
#include "master/replication/replica.h"
#include "master/store/disk_reserve.h"

namespace allot {

// The master's core, and what carries out its effects. It exists only while this host is the master.
class Service final : private Host {
 public:
  // Throws StoreFailure, as every method may.
  Service(EventLoop& loop, replication::Replica& replica, LinkPorts& ports, DiskReserve& reserve, HostFacts facts,
          const MasterOptions& options);

  // Opens the TCP port and the dashboard, if the cluster has them.
  void listen();
  Master& master() { return master_; }

  // Decides, commits once, and carries out the outbox when that is safe.
  void finish_turn(Listener& clients);
  [[nodiscard]] std::optional<Time> wake_at();

 private:
  [[nodiscard]] const HostFacts& facts() const override { return facts_; }
  std::optional<Result<User>> user(Uid uid) override { return accounts_.user(uid); }
  void find_uids(std::vector<std::string> names, Time /*now*/, UidsFound then) override {
    accounts_.find_uids(std::move(names), std::move(then));
  }
  std::string random_bytes(std::size_t count) override;
  Duration stopwatch() override;
  [[nodiscard]] bool takes_long_reads() const override { return true; }
  bool has_disk_space_for(std::uint64_t bytes) override { return reserve_.admits(bytes); }
  [[nodiscard]] std::optional<StandbyView> standby() const override { return replica_.standby(); }
  [[nodiscard]] bool is_local(const std::string& address) const override { return ports_.hub().is_local(address); }

  void carry_out(Outbox& outbox, Listener& clients);
  // None: the outcome comes in a later turn.
  std::optional<Result<std::string>> carry_out(const PortOrder& order);
  Result<std::string> open_port(const std::string& address);
  [[nodiscard]] bool has_dismissed() const { return dismissing_ && !replica_.membership(); }

  replication::Replica& replica_;
  LinkPorts& ports_;
  DiskReserve& reserve_;
  HostFacts facts_;
  std::string directory_;
  AccountLookups accounts_;
  Sender sender_;
  GatewayProcess gateway_;
  RelayProcess relay_;
  StreamServers stream_servers_;
  OverflowSubmitter submitter_;
  NodeCommands node_commands_;
  Master master_;
  LongReadProcesses long_reads_;
  bool dismissing_ = false;
};

}  // namespace allot
