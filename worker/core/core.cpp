#include "worker/core/core.h"

#include <algorithm>

#include "common/model/limits.h"
#include "common/model/overloaded.h"

namespace allot::worker {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_hello_timeout = 2s;
constexpr Duration longest_hello_timeout = 30s;
// A quick health command finishes before the first job comes. A slow one must not keep the node from joining.
constexpr Duration first_check_timeout = 2s;
// Fewer than it takes the master to end a session.
constexpr int missed_echoes = 3;
// No job has this number, and the master never hears of it.
constexpr RunId trial_run{JobId{0}, first_attempt};

}  // namespace

Core::Core(Setup setup)
    : node_(setup.node),
      uid_(setup.uid),
      boot_id_(std::move(setup.boot_id)),
      choice_(std::move(setup.known), effects_),
      runs_(std::move(setup.node), std::move(setup.records), effects_),
      older_(std::move(setup.older)),
      nonce_(setup.first_nonce),
      lease_(setup.lease) {
  runs_.forget(trial_run);
}

void Core::on_connected(Time now, const std::string& endpoint) {
  if (choice_.on_connected(endpoint)) {
    greet(now);
  }
}

void Core::greet(Time now) {
  hello_timeout_ = first_hello_timeout;
  say_hello(now);
}

void Core::on_disconnected(const std::string& endpoint) {
  if (choice_.on_disconnected(endpoint)) {
    end_session();
  }
}

void Core::end_session() {
  if (std::exchange(session_, Session::none) == Session::open) {
    effects_.emplace_back(SessionEnded{});
  }
  channel_.reset();
}

void Core::say_hello(Time now) {
  end_session();
  session_ = Session::awaiting_welcome;
  due_ = now + hello_timeout_;
  effects_.emplace_back(link::Up{.body = link::Hello{.uid = uid_, .nonce = ++nonce_}, .term = choice_.term()});
}

void Core::open_session(Time now) {
  session_ = Session::open;
  hello_timeout_ = first_hello_timeout;
  due_ = now + settings_.heartbeat_interval;
  heard_ = now;
  had_long_silence_ = false;
  told_health_ = health();
  auto running = runs_.unfinished();
  std::erase(running, trial_run);
  send(link::Inventory{.boot_id = boot_id_,
                       .hardware = runs_.machine().hardware,
                       .confinement = runs_.machine().confinement,
                       .health = *told_health_,
                       .running = std::move(running),
                       .ended = runs_.ended(),
                       .time_left = lease_ && lease_->ends ? std::optional{*lease_->ends - now} : std::nullopt,
                       .older = older_,
                       .idle_cards = runs_.idle_cards(),
                       .owner_sign = presence_.tell(now),
                       .master_host = choice_.master_host()});
  effects_.emplace_back(SessionOpened{});
}

bool Core::send(UpBody body) {
  if (session_ != Session::open) {
    return false;
  }
  auto message = channel_->wrap<link::Up>(std::move(body));
  message.term = choice_.term();
  effects_.emplace_back(std::move(message));
  return true;
}

bool Core::admit(const link::Down& message, Time now) {
  const auto* welcome = std::get_if<link::Welcome>(&message.body);
  if (session_ == Session::awaiting_welcome && welcome != nullptr && welcome->nonce == nonce_) {
    session_ = Session::detecting_hardware;
    channel_.emplace(message.session);
  }
  if (!channel_ || message.session != channel_->session()) {
    return false;
  }
  const auto arrival =
      std::holds_alternative<link::Reset>(message.body) ? link::Arrival::gap : channel_->accept(message);
  if (arrival == link::Arrival::gap) {
    say_hello(now);
  }
  return arrival == link::Arrival::in_order;
}

void Core::on_message(link::Down message, Time now, const std::string& endpoint) {
  const auto verdict = choice_.on_message(message, endpoint);
  if (verdict == MasterChoice::Verdict::greet) {
    greet(now);
  }
  if (verdict != MasterChoice::Verdict::obey || !admit(message, now)) {
    return;
  }
  had_long_silence_ = had_long_silence_ || now - heard_ > missed_echoes * settings_.heartbeat_interval;
  heard_ = now;
  std::visit(Overloaded{
                 [&](link::Welcome& welcome) { handle(std::move(welcome.settings), now); },
                 [&](link::SignalRun& order) { pass_on(order.run, {order}); },
                 [&](link::CloseStep& order) { pass_on(order.run, {order}); },
                 [&](link::StepBytes& traffic) {
                   const auto run = traffic.run;
                   pass_on(run, {std::move(traffic)});
                 },
                 [&](link::Relayed& frame) { effects_.emplace_back(std::move(frame)); },
                 [&](link::RelayClosed& closed) { effects_.emplace_back(closed); },
                 [&](auto& order) {
                   if constexpr (requires { handle(std::move(order), now); }) {
                     handle(std::move(order), now);
                   }
                 },
             },
             message.body);
}

void Core::handle(link::Settings settings, Time now) {
  settings_ = std::move(settings);
  // What is due again at once, or so late that the time wraps, would never let the worker rest.
  for (Duration* interval : {&settings_.heartbeat_interval, &settings_.hooks.health_interval}) {
    *interval = std::clamp<Duration>(*interval, 10ms, std::chrono::days{limits::duration_days});
  }
  health_.configure(settings_.hooks, now);
  runs_.configure(settings_);
  presence_.configure(settings_);
  effects_.emplace_back(DetectHardware{settings_});
}

void Core::on_hardware_detected(Machine machine, Time now) {
  const bool changed = machine.hardware != runs_.machine().hardware;
  runs_.set_machine(std::move(machine));
  if (session_ == Session::detecting_hardware) {
    session_ = Session::checking_health;
    due_ = now + first_check_timeout;
  } else if (session_ == Session::open && changed) {
    say_hello(now);
  }
}

void Core::handle(link::StartRun order, Time now) {
  // The order may be so old that the job has started elsewhere. If not, the next session brings it again.
  if (had_long_silence_) {
    say_hello(now);
    return;
  }
  const Capabilities lacking = own_capabilities.missing(order.needs);
  if (order.run.on(node_) == nullptr || order.run.id == trial_run || !lacking.empty()) {
    const Outcome outcome{.ending = Ending::node_fault,
                          .detail = lacking.empty() ? fmt::format("it has no part on {}", node_)
                                                    : fmt::format("{} does not support {}", node_, lacking.names())};
    send(link::RunEnded{.run = order.run.id, .time = now, .outcome = outcome});
    return;
  }
  if (leaving_since_) {  // sent before the master heard that we take no more
    handle(link::StopRun{.run = order.run.id, .outcome = reason_for_leaving().if_begun(false)}, now);
    return;
  }
  const auto is_ready = [&](const GpuShare& share) { return can_give(share); };
  if (!runs_.knows(order.run.id) && !std::ranges::all_of(order.run.on(node_)->cards, is_ready)) {
    tell_health();  // first, so that the job is not given the same card again
    const Outcome outcome{.ending = Ending::node_fault, .detail = fmt::format("its GPU on {} has failed", node_)};
    handle(link::StopRun{.run = order.run.id, .outcome = outcome.if_begun(false)}, now);
    return;
  }
  runs_.start(std::move(order));
}

bool Core::can_give(const GpuShare& share) const {
  return share.card < runs_.machine().cards.size() && std::ranges::count(gpu_fault_.cards, share.card) == 0;
}

void Core::handle(const link::StopRun& order, Time now) {
  if (runs_.is_running(order.run)) {
    pass_on(order.run, {order});
  } else {
    send(runs_.withdraw({.run = order.run, .time = now, .outcome = order.outcome}));
  }
}

void Core::handle(const link::SetTimeLimit& order, Time /*now*/) {
  if (auto* waiting = runs_.waiting(order.run)) {
    waiting->run.time_limit = order.time_limit;
  }
  pass_on(order.run, {order});
}

void Core::handle(const link::SetSuspended& order, Time /*now*/) { runs_.set_suspended(order.run, order.suspended); }

void Core::handle(const link::Forget& order, Time /*now*/) { runs_.forget(order.run); }

void Core::handle(link::Recheck /*order*/, Time now) {
  health_.reset(now);
  told_health_.reset();
}

void Core::handle(diagnostics::Probe probe, Time /*now*/) {
  effects_.emplace_back(Probe{std::move(probe), runs_.machine().scratch_directory});
}

void Core::on_probed(diagnostics::Probed probed) {
  probed.answers.reached = choice_.connected();
  send(std::move(probed));
}

void Core::handle(link::Serve order, Time /*now*/) {
  const bool running = order.run && (runs_.is_running(order.run->id) || runs_.waiting(order.run->id) != nullptr);
  effects_.emplace_back(ServeStream{std::move(order), running});
}

void Core::pass_on(RunId run, Instruction instruction) {
  if (runs_.is_running(run)) {
    effects_.emplace_back(Instruct{run, std::move(instruction)});
  }
}

void Core::on_report(Report report, Time now) {
  std::visit(Overloaded{
                 [](const SupervisorHello&) {},
                 [&](const Usage& usage) {
                   if (runs_.on_usage(usage)) {
                     bring_heartbeat_forward(now + 1s);  // one for all runs
                   }
                 },
                 [&](link::StepBytes& traffic) { send(std::move(traffic)); },
                 [&](const Finished& finished) {
                   if (runs_.is_running(finished.end.run)) {
                     runs_.finish(finished.end);
                     on_ended(finished.end, finished.fault, now);
                   }
                 },
             },
             report.body);
}

void Core::on_abandoned(RunId run, Outcome outcome, Time now) {
  if (!runs_.is_running(run)) {
    return;
  }
  const auto fault = outcome.ending == Ending::node_fault ? std::optional{NodeFault{outcome.detail}} : std::nullopt;
  const link::RunEnded end{.run = run, .time = now, .outcome = std::move(outcome)};
  effects_.emplace_back(Save{runs_.finish(end)});
  on_ended(end, fault, now);
}

void Core::on_ended(const link::RunEnded& end, const std::optional<NodeFault>& fault, Time now) {
  if (end.run == trial_run) {
    health_.on_trial_ended(end.outcome, fault, now);
    runs_.forget(trial_run);
  } else {
    health_.on_job_ended(end.outcome, fault, now);
    tell_health();  // first, so that the job is not sent straight back here
    send(end);
  }
  runs_.start_what_fits();
}

void Core::start_trial(Time now) {
  const Launch launch{.program = Program::command, .arguments = {"/bin/sh", "-c", ":"}, .directory = "/"};
  runs_.start({.job = {.owner = {.uid = uid_}, .submitted = now, .request = {.name = "trial", .launch = launch}},
               .run = {.id = trial_run,
                       .started = now,
                       .time_limit = settings_.hooks.timeout,
                       .placement = {{.node = node_, .tasks = 1}}}});
}

void Core::on_health_checked(std::string failure, Time now) { health_.on_checked(std::move(failure), now); }

void Core::on_cards_read(const CardStatus& status, Time now) {
  busy_cards_ = runs_.on_cards(status.readings, std::max(now - cards_read_at_.value_or(now), Duration{}));
  cards_read_at_ = now;
  gpu_fault_ = {.reason = status.fault, .cards = busy_cards_};
  std::erase_if(gpu_fault_.cards, [&](std::uint32_t card) { return status.readings[card].fault.empty(); });
}

void Core::on_owners_looked_for(link::OwnerSign found, Time now) {
  if (presence_.on_looked(std::move(found), now)) {
    bring_heartbeat_forward(now);
  }
}

void Core::bring_heartbeat_forward(Time time) {
  if (session_ == Session::open) {
    due_ = std::min(due_, time);
  }
}

link::Health Core::health() const {
  const char* leaving = lease_ ? "its outer job is ending" : "it is shutting down";
  return {.fault = leaving_since_ ? leaving : health_.fault(), .busy_cards = busy_cards_, .gpu_fault = gpu_fault_};
}

void Core::tell_health() {
  if (link::Health present = health(); present != told_health_ && send(present)) {
    told_health_ = std::move(present);
  }
}

bool Core::on_client_frame(link::Relayed frame) { return send(std::move(frame)); }

void Core::on_client_closed(std::uint64_t connection) { send(link::RelayClosed{connection}); }

std::optional<Time> Core::advance(Time now) {
  if (health_.take_check(now)) {
    effects_.emplace_back(CheckHealth{.command = settings_.hooks.health, .timeout = settings_.hooks.timeout});
  }
  if (health_.take_trial(now)) {
    start_trial(now);
  }
  // A clock that was set back must not silence us.
  due_ = std::min(due_, now + (session_ == Session::open ? settings_.heartbeat_interval : hello_timeout_));
  if (session_ == Session::awaiting_welcome && now >= due_) {
    hello_timeout_ = std::min(hello_timeout_ * 2, longest_hello_timeout);
    choice_.on_unanswered();
    say_hello(now);
  } else if (session_ == Session::checking_health && (health_.known() || now >= due_)) {
    open_session(now);
  } else if (session_ == Session::open && now >= due_) {
    due_ = now + settings_.heartbeat_interval;
    auto samples = runs_.samples();
    std::erase_if(samples, [](const auto& sample) { return sample.run == trial_run; });
    send(link::Heartbeat{
        .samples = std::move(samples), .idle_cards = runs_.idle_cards(), .owner_sign = presence_.tell(now)});
  }
  tell_health();
  const bool timed = session_ != Session::none && session_ != Session::detecting_hardware;
  const auto wake_at = sooner(health_.wake_at(), timed ? std::optional{due_} : std::nullopt);
  return sooner(sooner(wake_at, choice_.advance(now)), lease_ ? advance_lease(now) : advance_shutdown(now));
}

}  // namespace allot::worker
