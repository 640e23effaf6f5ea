#pragma once

#include <memory>
#include <string>

#include "common/link/hub.h"
#include "common/local/listener.h"
#include "common/local/stream_servers.h"
#include "master/daemon/account_lookups.h"
#include "master/daemon/daemon.h"
#include "master/daemon/fencer.h"
#include "master/daemon/gateway_process.h"
#include "master/daemon/long_read_processes.h"
#include "master/daemon/overflow_submitter.h"
#include "master/daemon/relay_process.h"
#include "master/daemon/sender.h"
#include "master/handlers/master.h"
#include "master/store/disk_reserve.h"
#include "master/store/store.h"

namespace allot {

// The master's core with its store and its workers' link. It is dropped whole when the store fails, and built again
// from the disk: to everyone else that is a restart, which they already know how to survive.
class Service final : private Host {
 public:
  // Throws StoreFailure, as every method may.
  Service(EventLoop& loop, std::unique_ptr<Store> store, DiskReserve& reserve, HostFacts facts,
          const MasterOptions& options);

  // Opens the workers' socket, and the TCP port and the dashboard if the cluster has them.
  Result<> listen();
  Master& master() { return master_; }

  // Makes the workers' socket again if it has been removed.
  Result<> mend_local_socket();

  // Takes in what the workers sent, decides, commits once, and then carries out the outbox.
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

  void carry_out(Outbox& outbox, Listener& clients);
  // None: the outcome comes in a later turn.
  std::optional<Result<std::string>> carry_out(const PortOrder& order);
  Result<std::string> open_port(const std::string& address);
  void close_port();
  [[nodiscard]] std::string worker_address() const;

  std::unique_ptr<Store> store_;
  Committer& committer_ = *store_;
  DiskReserve& reserve_;
  HostFacts facts_;
  std::string directory_;
  AccountLookups accounts_;
  Sender sender_;
  GatewayProcess gateway_;
  RelayProcess relay_;
  StreamServers stream_servers_;
  OverflowSubmitter submitter_;
  Fencer fencer_;
  Master master_;
  LongReadProcesses long_reads_;
  Hub hub_;
  std::string tcp_endpoint_;
};

}  // namespace allot
