#include "master/daemon/daemon.h"

#include <malloc.h>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "master/backup/recovery.h"
#include "master/daemon/claim.h"
#include "master/daemon/service.h"
#include "master/records/clock_step.h"

namespace allot {
namespace {

constexpr Duration reopen_interval = std::chrono::seconds{1};
constexpr Duration mending_interval = std::chrono::seconds{1};

Result<std::unique_ptr<Store>> open_store_in(const std::string& state, DiskReserve& reserve,
                                             StoreOptions options = {}) {
  TRY(make_directories(state, 0700));
  if (!reserve.free_space_to_open()) {
    return fail(
        Error{.cause = fmt::format("the master's disk is full at {}", state), .remedy = "free some space there"});
  }
  return Store::open(state, options);
}

class MasterDaemon {
 public:
  MasterDaemon(const MasterOptions& options, StoreClaim& claim, std::string boot_id)
      : options_(options), claim_(claim), boot_id_(std::move(boot_id)), reserve_(options.directory.master_state()) {}

  Result<> open();
  Result<> serve_clients();
  // Runs one action on the core, and commits it.
  Result<> transact(const auto& action);
  Result<> run(ServiceControl& service_control);

 private:
  void on_frame(ConnectionId connection, const Peer& peer, std::string_view frame);
  void guarded(const auto& action);
  void close_if_clock_was_set();
  void reopen_if_due(const ServiceControl& service_control);
  Result<> note_host() const;
  Result<> mend_files();

  const MasterOptions& options_;
  StoreClaim& claim_;
  std::string boot_id_;
  EventLoop loop_;
  DiskReserve reserve_;
  std::unique_ptr<Listener> clients_;
  std::unique_ptr<Service> service_;
  Error outage_;  // why there is no service
  Time reopen_at_;
};

Result<> MasterDaemon::open() {
  const std::string state = options_.directory.master_state();
  auto store = TRY(open_store_in(state, reserve_));
  HostFacts facts{.name = host_name(),
                  .master_uid = own_uid(),
                  .serves_everyone = options_.shared || own_uid() == root_uid,
                  .local_endpoint = "ipc://" + state + "/workers.sock",
                  .stream_socket = options_.directory.stream_socket()};
  try {
    if (const Duration step = clock_step(); std::chrono::abs(step) >= least_clock_step) {
      follow_clock_step(step);
      reopen_at_ += step;
    }
    if (follow_clock(*store, {.boot_id = boot_id_, .booted = time_of_boot()})) {
      store->commit();
    }
    auto service = std::make_unique<Service>(loop_, std::move(store), reserve_, std::move(facts), options_);
    TRY(service->listen());
    service_ = std::move(service);
    return {};
  } catch (const StoreFailure& failure) {
    return fail(Error{.cause = fmt::format("the store in {} is damaged: {}", state, failure.what()),
                      .remedy = "restore it from a backup"});
  }
}

Result<> MasterDaemon::serve_clients() {
  Listener::Handlers handlers{.on_frame = [this](ConnectionId connection, const Peer& peer,
                                                 const std::string& frame) { on_frame(connection, peer, frame); },
                              .on_closed =
                                  [this](ConnectionId connection) {
                                    guarded([&] { service_->master().on_client_closed(connection, wall_clock()); });
                                  }};
  clients_ = TRY(Listener::open(loop_, options_.directory.master_socket(), options_.shared, std::move(handlers)));
  return note_host();
}

Result<> MasterDaemon::note_host() const {
  if (options_.directory.master_host() != host_name()) {
    TRY(replace_file(options_.directory.master_host_file(), host_name() + "\n", 0644));
  }
  return {};
}

// Cleaners of temporary files, and people, remove what looks left over.
Result<> MasterDaemon::mend_files() {
  TRY(claim_.mend());
  TRY(note_host());
  TRY(clients_->mend());
  return service_ ? service_->mend_local_socket() : Result<>{};
}

Result<> MasterDaemon::transact(const auto& action) {
  Result<> outcome;
  guarded([&] {
    outcome = action(service_->master());
    service_->finish_turn(*clients_);
  });
  return service_ ? outcome : fail(outage_);
}

void MasterDaemon::on_frame(ConnectionId connection, const Peer& peer, std::string_view frame) {
  if (!service_) {
    clients_->send(connection, encode(api::Response{outage_}));
  }
  guarded([&] { service_->master().on_client_frame(connection, peer.uid, peer.gid, frame, wall_clock()); });
}

// Nothing of a failed turn was acknowledged. Its clients are cut off, and ask again.
void MasterDaemon::guarded(const auto& action) {
  try {
    if (service_) {
      action();
    }
  } catch (const StoreFailure& failure) {
    log::error("the store failed: {}", failure.what());
    outage_ = {.cause = fmt::format("the master cannot use its store: {}", failure.what()),
               .fault = Fault::unavailable};
    service_.reset();
    clients_->close_all();
  }
}

// Our own clock has not moved, so every span that we hold is right, but our times of day are not. Building the state
// again from the store leaves no time in memory that the step could make wrong.
void MasterDaemon::close_if_clock_was_set() {
  if (const Duration step = clock_step(); service_ && std::chrono::abs(step) >= least_clock_step) {
    log::warning("the clock was set by {:+.0f} s; jobs run on, and are not charged for that", in_seconds(step));
    service_.reset();
    clients_->close_all();
  }
}

void MasterDaemon::reopen_if_due(const ServiceControl& service_control) {
  if (service_ || wall_clock() < reopen_at_) {
    return;
  }
  reopen_at_ = wall_clock() + reopen_interval;
  Result<> opened;
  service_control.without_watchdog([&] { opened = open(); });
  if (opened) {
    log::info("the store is open again");
  } else if (opened.error().cause != outage_.cause) {
    log::error("{}", opened.error().line());
    outage_ = opened.error();
    outage_.fault = Fault::unavailable;
  }
}

Result<> MasterDaemon::run(ServiceControl& service_control) {
  bool stopping = false;
  Result<> claimed;
  std::string last_complaint;
  const auto stop = loop_.watch(service_control.stop_fd(), [&] { stopping = true; });
  const auto watchdog = service_control.feed_watchdog(loop_);
  const auto look_at_files = [&] {
    claimed = claim_.check();
    const Result<> mended = claimed ? mend_files() : Result<>{};
    const std::string complaint = mended ? "" : mended.error().cause;
    if (std::exchange(last_complaint, complaint) != complaint && !mended) {
      log::error("{}", complaint);
    }
  };
  const Ticker mending{loop_, mending_interval, look_at_files};
  while (!stopping) {
    loop_.wait(service_ ? service_->wake_at() : reopen_at_);
    if (!claimed) {
      return claimed;
    }
    guarded([&] { service_->finish_turn(*clients_); });
    close_if_clock_was_set();
    reopen_if_due(service_control);
  }
  return {};
}

}  // namespace

Result<> run_master(const MasterOptions& options, ServiceControl& service_control) {
  const std::string site = options.site_file ? TRY(read_file(*options.site_file, limits::site_file_bytes)) : "";
  TRY(within(options.site_file.value_or(""), parse_site(site)));
  const std::string starter = options.site_file ? user_name(own_uid()) : "";
  StoreClaim claim = TRY(StoreClaim::take(options.directory));
  MasterDaemon daemon{options, claim, TRY(read_file("/proc/sys/kernel/random/boot_id"))};
  TRY(daemon.open());
  TRY(daemon.serve_clients());
  TRY(daemon.transact(
      [&](Master& master) { return options.site_file ? master.apply_site(site, wall_clock(), starter) : Result<>{}; }));
  log::info("serving {}", options.directory.path());
  service_control.ready();
  ::malloc_trim(0);  // what opening the store has freed
  TRY(daemon.run(service_control));
  log::info("stopped");
  return {};
}

Result<> salvage_store(const MasterOptions& options) {
  const StoreClaim claim = TRY(StoreClaim::take(options.directory));
  const std::string state = options.directory.master_state();
  DiskReserve reserve{state};
  const StoreOptions as_far_as_whole{.salvage = true};
  const auto store = TRY(open_store_in(state, reserve, as_far_as_whole));
  try {
    const Recovered recovered = recover_salvaged(*store, wall_clock());
    store->commit();
    log::info("job ids go on from {}; jobs held because they may have run: {}", recovered.next_job,
              recovered.held_jobs);
    return {};
  } catch (const StoreFailure& failure) {
    return fail(Error{.cause = fmt::format("cannot salvage the store in {}: {}", state, failure.what()),
                      .remedy = "restore it from a backup"});
  }
}

}  // namespace allot
