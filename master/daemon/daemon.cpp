#include "master/daemon/daemon.h"

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "master/backup/recovery.h"
#include "master/daemon/service.h"
#include "master/records/clock_step.h"

namespace allot {
namespace {

constexpr Duration reopen_interval = std::chrono::seconds{1};
// More than a leap second.
constexpr Duration least_clock_step = std::chrono::milliseconds{1500};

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
  explicit MasterDaemon(const MasterOptions& options) : options_(options), reserve_(options.directory.master_state()) {}

  Result<> open();
  Result<> serve_clients();
  // Runs one action on the core, and commits it.
  Result<> transact(const auto& action);
  void run(ServiceControl& service_control);

 private:
  void on_frame(ConnectionId connection, const Peer& peer, std::string_view frame);
  void guarded(const auto& action);
  void close_if_clock_was_set();
  void reopen_if_due(const ServiceControl& service_control);

  const MasterOptions& options_;
  EventLoop loop_;
  DiskReserve reserve_;
  Mailer mailer_{loop_, options_.sendmail};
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
                  .local_endpoint = "ipc://" + state + "/workers.sock"};
  try {
    if (const Duration step = clock_step(); std::chrono::abs(step) >= least_clock_step) {
      carry_over_clock_step(*store, step);
      store->commit();
      follow_clock_step(step);
      reopen_at_ += step;
    }
    auto service = std::make_unique<Service>(loop_, std::move(store), reserve_, std::move(facts), options_.directory);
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
  if (options_.directory.master_host() != host_name()) {
    TRY(replace_file(options_.directory.master_host_file(), host_name() + "\n", 0644));
  }
  return {};
}

Result<> MasterDaemon::transact(const auto& action) {
  Result<> outcome;
  guarded([&] {
    outcome = action(service_->master());
    service_->finish_turn(*clients_, mailer_);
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

void MasterDaemon::run(ServiceControl& service_control) {
  bool stopping = false;
  const auto stop = loop_.watch(service_control.stop_fd(), [&] { stopping = true; });
  const auto watchdog = service_control.feed_watchdog(loop_);
  while (!stopping) {
    loop_.wait(service_ ? service_->wake_at() : reopen_at_);
    guarded([&] { service_->finish_turn(*clients_, mailer_); });
    close_if_clock_was_set();
    reopen_if_due(service_control);
  }
}

Result<PidFile> claim(const ClusterDirectory& directory) {
  TRY(directory.create());
  auto pid_file = PidFile::take(directory.master_pid());
  if (!pid_file && pid_file.error().fault == Fault::refused && PidFile::holder(directory.master_pid())) {
    return fail(
        Error{.cause = fmt::format("a master is already running in {}: {}", directory.path(), pid_file.error().cause),
              .remedy = "stop it with `allot down`, or choose another ALLOT_DIR"});
  }
  return pid_file;
}

}  // namespace

Result<> run_master(const MasterOptions& options, ServiceControl& service_control) {
  const std::string site = options.site_file ? TRY(read_file(*options.site_file, limits::site_file_bytes)) : "";
  TRY(within(options.site_file.value_or(""), parse_site(site)));
  const PidFile pid_file = TRY(claim(options.directory));
  MasterDaemon daemon{options};
  TRY(daemon.open());
  TRY(daemon.serve_clients());
  TRY(daemon.transact(
      [&](Master& master) { return options.site_file ? master.apply_site(site, wall_clock()) : Result<>{}; }));
  log::info("serving {}", options.directory.path());
  service_control.ready();
  daemon.run(service_control);
  log::info("stopped");
  return {};
}

Result<> salvage_store(const MasterOptions& options) {
  const PidFile pid_file = TRY(claim(options.directory));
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
