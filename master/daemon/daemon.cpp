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
#include "master/daemon/membership_file.h"
#include "master/daemon/station.h"
#include "master/records/clock_step.h"

namespace allot {
namespace {

constexpr Duration reopen_interval = std::chrono::seconds{1};
constexpr Duration pause_after_failed_copy = std::chrono::seconds{30};
constexpr Duration mending_interval = std::chrono::seconds{1};

Result<StoreWithCopy> open_store_in(const std::string& state, DiskReserve& reserve, StoreOptions options = {}) {
  TRY(make_directories(state, 0700));
  StoreWithCopy::remove_partial_copy(state);  // it may be what fills the disk
  if (!reserve.free_space_to_open()) {
    return fail(
        Error{.cause = fmt::format("the master's disk is full at {}", state), .remedy = "free some space there"});
  }
  return StoreWithCopy::open(state, options);
}

class MasterDaemon {
 public:
  MasterDaemon(const MasterOptions& options, StoreClaim& claim, std::string boot_id)
      : options_(options), claim_(claim), boot_id_(std::move(boot_id)), reserve_(options.directory.master_state()) {}

  Result<> open();
  Result<> serve_clients();
  // Runs one action on the station, and commits it.
  Result<> transact(const auto& action);
  Result<> run(ServiceControl& service_control);

 private:
  void on_frame(ConnectionId connection, const Peer& peer, std::string_view frame);
  void guarded(const auto& action);
  void close_if_clock_was_set();
  void close_if_retired();
  void reopen_if_due(const ServiceControl& service_control);
  Result<> note_host() const;
  Result<> mend_files();

  const MasterOptions& options_;
  StoreClaim& claim_;
  std::string boot_id_;
  EventLoop loop_;
  DiskReserve reserve_;
  std::unique_ptr<Listener> clients_;
  std::unique_ptr<Station> station_;
  Error outage_;  // why there is no station
  Time reopen_at_;
};

Result<> MasterDaemon::open() {
  const std::string state = options_.directory.master_state();
  const auto membership = TRY(read_membership(options_.directory));
  auto stores = open_store_in(state, reserve_);
  if (!stores) {
    if (membership && stores.error().fault == Fault::refused) {
      stores.error().remedy = fmt::format("make {} the master, and then `allot join --standby` here; or {}",
                                          membership->peer.host, stores.error().remedy);
    }
    return fail(stores.error());
  }
  try {
    if (const Duration step = clock_step(); std::chrono::abs(step) >= least_clock_step) {
      follow_clock_step(step);
      reopen_at_ += step;
    }
    auto station = std::make_unique<Station>(loop_, *std::move(stores), membership, reserve_, boot_id_, options_);
    TRY(station->listen());
    station_ = std::move(station);
    return {};
  } catch (const StoreFailure& failure) {
    return fail(Error{.cause = fmt::format("the store in {} is damaged: {}", state, failure.what()),
                      .remedy = "restore it from a backup"});
  }
}

Result<> MasterDaemon::serve_clients() {
  Listener::Handlers handlers{
      .on_frame = [this](ConnectionId connection, const Peer& peer,
                         const std::string& frame) { on_frame(connection, peer, frame); },
      .on_closed = [this](ConnectionId connection) { guarded([&] { station_->on_client_closed(connection); }); }};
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
  return station_ ? station_->mend() : Result<>{};
}

Result<> MasterDaemon::transact(const auto& action) {
  Result<> outcome;
  guarded([&] {
    outcome = action(*station_);
    station_->finish_turn(*clients_);
  });
  return station_ ? outcome : fail(outage_);
}

void MasterDaemon::on_frame(ConnectionId connection, const Peer& peer, std::string_view frame) {
  if (!station_) {
    clients_->send(connection, encode(api::Response{outage_}));
  }
  guarded([&] { station_->on_client_frame(*clients_, connection, peer, frame); });
}

// Nothing of a failed turn was acknowledged. Its clients are cut off, and ask again.
void MasterDaemon::guarded(const auto& action) {
  try {
    if (station_) {
      action();
    }
  } catch (const StoreFailure& failure) {
    log::error("the store failed: {}", failure.what());
    outage_ = {.cause = fmt::format("the master cannot use its store: {}", failure.what()),
               .fault = Fault::unavailable};
    station_.reset();
    clients_->close_all();
    if (StoreWithCopy::remove_partial_copy(options_.directory.master_state())) {
      reopen_at_ = wall_clock() + pause_after_failed_copy;
    }
  }
}

// Our own clock has not moved, so every span that we hold is right, but our times of day are not. Building the state
// again from the store leaves no time in memory that the step could make wrong.
void MasterDaemon::close_if_clock_was_set() {
  if (const Duration step = clock_step(); station_ && std::chrono::abs(step) >= least_clock_step) {
    log::warning("the clock was set by {:+.0f} s; jobs run on, and are not charged for that", in_seconds(step));
    station_.reset();
    clients_->close_all();
  }
}

void MasterDaemon::close_if_retired() {
  if (station_ && station_->has_retired()) {
    outage_ = {.cause = "this host is stepping down as the master", .fault = Fault::unavailable};
    station_.reset();
    clients_->close_all();
  }
}

void MasterDaemon::reopen_if_due(const ServiceControl& service_control) {
  if (station_ || wall_clock() < reopen_at_) {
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
    loop_.wait(station_ ? station_->wake_at() : reopen_at_);
    if (!claimed) {
      return claimed;
    }
    guarded([&] { station_->finish_turn(*clients_); });
    close_if_retired();
    close_if_clock_was_set();
    reopen_if_due(service_control);
  }
  guarded([&] { station_->resign(); });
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
  TRY(daemon.transact([&](Station& station) -> Result<> {
    if (!options.site_file) {
      return {};
    }
    Master* master = TRY(within("--config", station.master()));
    return master->apply_site(site, wall_clock(), starter);
  }));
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
  // The other host's copy is likely the better one, and must not be overwritten unasked.
  if (auto membership = TRY(read_membership(options.directory))) {
    membership->has_copy = false;
    TRY(save_membership(options.directory, membership));
    log::info("this host will start as the standby of {}; `allot promote --force` makes it the master",
              membership->peer.host);
  }
  const StoreWithCopy stores = TRY(open_store_in(state, reserve, as_far_as_whole));
  try {
    const Recovered recovered = recover_salvaged(stores.store(), wall_clock());
    stores.store().commit();
    log::info("job ids go on from {}; jobs held because they may have run: {}", recovered.next_job,
              recovered.held_jobs);
    return {};
  } catch (const StoreFailure& failure) {
    return fail(Error{.cause = fmt::format("cannot salvage the store in {}: {}", state, failure.what()),
                      .remedy = "restore it from a backup"});
  }
}

}  // namespace allot
