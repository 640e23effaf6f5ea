#include "common/local/daemon_lock.h"
#include "common/local/stream_servers.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/text/endpoint.h"
#include "common/text/units.h"
#include "worker/core/core.h"
#include "worker/daemon/daemon.h"
#include "worker/daemon/doctor_probe.h"
#include "worker/daemon/health_check.h"
#include "worker/daemon/master_link.h"
#include "worker/daemon/node_gpus.h"
#include "worker/daemon/owner_watch.h"
#include "worker/daemon/relay.h"
#include "worker/daemon/supervisors.h"
#include "worker/daemon/use_check.h"
#include "worker/host/process_tree.h"

namespace allot::worker {
namespace {

std::optional<std::string> endpoint_on_this_host(const ClusterDirectory& cluster) {
  return cluster.master_host() == host_name() && path_exists(cluster.master_state())
             ? std::optional{fmt::format("ipc://{}/workers.sock", cluster.master_state())}
             : std::nullopt;
}

// The shell around the core: it turns what happens into events, and carries out its effects.
class Worker {
 public:
  Worker(const Options& options, ServiceControl& service_control, RunJournal journal, HardwareProbe hardware,
         EventLoop& loop, KnownMasters known)
      : options_(options),
        service_control_(service_control),
        state_(options.cluster.worker_state(options.node)),
        journal_(std::move(journal)),
        hardware_(std::move(hardware)),
        loop_(loop),
        stream_servers_(loop),
        supervisors_(loop, options.cluster, options.node, journal_, hardware_.supervisor_cgroup(),
                     {.on_report = [this](Report report) { on_report(std::move(report)); },
                      .on_abandoned = [this](RunId run, Outcome outcome) { on_abandoned(run, std::move(outcome)); }}),
        core_({.node = options.node,
               .uid = own_uid(),
               .boot_id = fmt::format("{}/{:x}", boot_identity(), journal_.identity()),
               .first_nonce = random_number(),
               .records = supervisors_.adopt(),
               .older = supervisors_.older_runs(),
               .lease = options.lease,
               .known = std::move(known)}),
        master_(loop, state_, options.node,
                {.on_connected = [this](const std::string& to) { core_.on_connected(wall_clock(), to); },
                 .on_disconnected = [this](const std::string& from) { core_.on_disconnected(from); },
                 .on_message =
                     [this](link::Down message, const std::string& from) {
                       core_.on_message(std::move(message), wall_clock(), from);
                     },
                 .on_failed = [this](Error error) { failure_ = std::move(error); },
                 .local_endpoint = [this] { return endpoint_on_this_host(options_.cluster); }}),
        relay_(loop, options.cluster.relay_socket(), core_),
        doctor_(loop, options.cluster.worker_state(options.node),
                [this](diagnostics::Probed probed) { core_.on_probed(std::move(probed)); }),
        health_(loop, [this](std::string failure) { core_.on_health_checked(std::move(failure), wall_clock()); }),
        gpus_(loop, state_, options.role, [this] { on_gpus_surveyed(); }),
        owners_(loop, [this](link::OwnerSign found) { core_.on_owners_looked_for(std::move(found), wall_clock()); }),
        use_check_(loop, options, [this](std::string use) { on_use_found(std::move(use)); }) {}

  Result<> run() {
    bool told_to_end = false;
    bool is_leaving = false;
    const auto stop = loop_.watch(service_control_.stop_fd(), [&] {
      is_leaving = service_control_.read_is_shutdown() || is_leaving || options_.lease.has_value();
      told_to_end = !is_leaving;
    });
    const auto watchdog = service_control_.feed_watchdog(loop_);
    const std::string token = TRY(token_for(options_));
    TRY(master_.open(token));
    relays_ = !is_local_endpoint(master_.endpoint());
    announce_waiting();  // a boot must not wait for the master
    while (!told_to_end) {
      const auto wake_at = turn(wall_clock());
      if (core_.has_left()) {
        break;
      }
      if (failure_) {
        return fail(*failure_);
      }
      loop_.wait(wake_at);
      if (is_leaving) {
        core_.leave(wall_clock());
      }
    }
    return {};
  }

 private:
  // Returns when it next wants calling, which is at once if anything has come up meanwhile.
  std::optional<Time> turn(Time now) {
    auto wake_at = sooner(gpus_.advance(now), relays_ ? relay_.open(now) : std::nullopt);
    master_.pump(now);
    if (hardware_.take_news() && settings_) {
      detect_hardware();
    }
    do {
      health_.advance(now);
      core_.advance(now);
      for (auto& effect : core_.take_effects()) {
        std::visit([this](auto& order) { carry_out(std::move(order)); }, effect);
      }
      wake_at = sooner(wake_at, supervisors_.advance(now));
    } while (core_.has_effects());
    wake_at = sooner(wake_at, master_.pump(now));
    wake_at = sooner(wake_at, health_.advance(now));
    wake_at = sooner(wake_at, owners_.advance(now));
    wake_at = sooner(wake_at, core_.advance(now));
    return core_.has_effects() ? now : wake_at;
  }

  void on_gpus_surveyed() {
    if (!settings_) {
      return;  // which cards are ours is the site's choice
    }
    if (gpus_.update(settings_->gpus, core_.holds_cards()) || awaits_gpus_) {
      detect_hardware();
    } else {
      tell_cards();
    }
  }

  void tell_cards() {
    if (gpus_.is_watching()) {
      CardStatus status = gpus_.table().status();
      status.readings.resize(offered_cards_);  // an overflow worker may offer only the first
      core_.on_cards_read(status, wall_clock());
    }
  }

  void announce_waiting() const { service_control_.announce("Waiting for the master at " + master_.endpoint()); }

  void on_use_found(std::string use) {
    if (relay_.take_use() && use.empty()) {
      use = "someone runs allot's commands there";
    }
    core_.on_use_found(use.empty() && stream_servers_.is_serving() ? "it is serving files" : std::move(use));
  }

  void on_report(Report report) {
    if (const auto* finished = std::get_if<Finished>(&report.body)) {
      stream_servers_.on_run_ended(finished->end.run);
    }
    core_.on_report(std::move(report), wall_clock());
  }

  void on_abandoned(RunId run, Outcome outcome) {
    log::warning("job {}: {}", run.task, outcome.detail);
    stream_servers_.on_run_ended(run);
    core_.on_abandoned(run, std::move(outcome), wall_clock());
  }

  void carry_out(const link::Up& message) {
    if (const auto* end = std::get_if<link::RunEnded>(&message.body)) {
      stream_servers_.on_run_ended(end->run);  // it may have had no supervisor
    }
    if (const auto* health = std::get_if<link::Health>(&message.body); health != nullptr && health->fault != fault_) {
      fault_ = health->fault;
      log::warning("{} {}", options_.node, fault_.empty() ? "is well again" : "takes no new jobs: " + fault_);
    }
    master_.send(message);
  }

  void carry_out(const DetectHardware& order) {
    settings_ = order.settings;
    owners_.configure(order.settings);
    const LoginPolicy policy{.node_login = options_.role == Role::login ? NodeLogin::always : settings_->node_login,
                             .admins = settings_->admins};
    if (const auto saved = replace_file(state_.login_policy(), encode(policy), 0600); !saved) {
      log::error("{}", saved.error().line());
    }
    awaits_gpus_ = !gpus_.is_surveyed();
    if (!awaits_gpus_) {
      gpus_.update(settings_->gpus, core_.holds_cards());
      detect_hardware();
    }
  }

  void detect_hardware() {
    if (auto machine = hardware_.detect(*settings_, gpus_.table())) {
      awaits_gpus_ = false;
      offered_cards_ = machine->cards.size();
      offer_ = fmt::format("{} cpus, {} and {} GPUs; confinement: {}", machine->hardware.cpus.value,
                           format_size(machine->hardware.memory), machine->cards.size(), machine->confinement);
      core_.on_hardware_detected(*std::move(machine), wall_clock());
      tell_cards();
    } else {
      failure_ = machine.error();
    }
  }

  void carry_out(const Save& order) {
    if (const auto saved = journal_.write(order.record); !saved) {
      log::error("job {}: {}", order.record.run.task, saved.error().line());
    }
  }

  void carry_out(const KnownMasters& known) {
    master_.remember(known);
    const std::string path = options_.cluster.epoch_file();
    const std::string epoch = fmt::format("{}\n", known.term.epoch);
    if (!known.masters.empty() && read_file(path).value_or("") != epoch) {
      if (const auto saved = replace_file(path, epoch, 0644); !saved) {
        log::error("{}", saved.error().line());
      }
    }
  }

  void carry_out(SessionOpened /*event*/) {
    // On a master's own host, commands take the relay's socket for a sign that the master is elsewhere.
    relays_ = !is_local_endpoint(master_.endpoint());
    relays_ ? static_cast<void>(relay_.open(wall_clock())) : relay_.withdraw();
    log::info("{} is connected to {}, and offers {}", options_.node, master_.endpoint(), offer_);
    service_control_.announce("Connected to " + master_.endpoint());
    service_control_.ready();
  }

  void carry_out(SessionEnded /*event*/) {
    log::warning("the session with the master has ended; jobs run on");
    announce_waiting();
    relay_.close_all();
  }

  void carry_out(ServeStream serve) {
    std::string note = serve.order.run ? supervisors_.workspace_note(serve.order.run->id) : "";
    stream_servers_.start({.order = std::move(serve.order),
                           .cluster_directory = options_.cluster.path(),
                           .node = options_.node,
                           .running = serve.running,
                           .workspace_note = std::move(note)});
  }

  void carry_out(Assign order) {
    hardware_.repair_cgroup();
    supervisors_.assign(std::move(order.assignment));
  }

  void carry_out(const Instruct& order) { supervisors_.instruct(order.run, order.instruction); }
  void carry_out(const Follow& order) { master_.follow(order.endpoint); }
  void carry_out(const Ask& order) { master_.send_to(order.endpoint, order.message); }
  void carry_out(Erase order) { journal_.erase(order.page); }
  void carry_out(const link::Relayed& frame) { relay_.deliver(frame); }
  void carry_out(link::RelayClosed order) { relay_.close(order.connection); }
  void carry_out(link::LookForUse order) { use_check_.start(order.span); }
  void carry_out(const Probe& order) { doctor_.start(order.probe, order.scratch_directory); }
  void carry_out(const CheckHealth& order) {
    health_.start(order, {{"ALLOT_NODE", options_.node}, {"ALLOT_DIR", options_.cluster.path()}}, wall_clock());
  }

  const Options& options_;
  ServiceControl& service_control_;
  StateDirectory state_;
  RunJournal journal_;
  HardwareProbe hardware_;
  EventLoop& loop_;
  StreamServers stream_servers_;
  Supervisors supervisors_;
  Core core_;
  MasterLink master_;
  Relay relay_;
  DoctorProbe doctor_;
  HealthCheck health_;
  NodeGpus gpus_;
  OwnerWatch owners_;
  UseCheck use_check_;
  std::optional<link::Settings> settings_;
  bool relays_ = false;
  bool awaits_gpus_ = false;  // the core has asked for the hardware, and the first survey is under way
  std::size_t offered_cards_ = 0;
  std::string offer_;
  std::string fault_;
  std::optional<Error> failure_;
};

}  // namespace

Result<> serve(const Options& options, ServiceControl& service_control) {
  EventLoop loop;
  const auto& cluster = options.cluster;
  const StateDirectory state{cluster.worker_state(options.node)};
  TRY(cluster.create());
  TRY(make_directories(cluster.worker_state(options.node), 0700));
  TRY(make_directories(state.sockets(), 0700));
  auto lock = TRY(DaemonLock::take(cluster.worker_files(options.node)));
  const Ticker mending{loop, std::chrono::seconds{5}, [&] { std::ignore = lock.mend(); }};
  if (read_file(host_note(options)).value_or("") != host_name()) {
    TRY(replace_file(host_note(options), host_name(), 0600));
  }
  auto journal = TRY(RunJournal::open_or_create(state.journal()));
  auto hardware = TRY(HardwareProbe::create(options.role, options.node, options.cgroup));
  return Worker{
      options, service_control, std::move(journal), std::move(hardware), loop, MasterLink::recall(state, options.token)}
      .run();
}

}  // namespace allot::worker
