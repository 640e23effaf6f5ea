#include "worker/supervisor/supervision.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "common/model/try.h"
#include "common/system/log.h"
#include "common/system/stopwatch.h"
#include "common/text/units.h"
#include "worker/host/logins.h"
#include "worker/host/process_tree.h"
#include "worker/supervisor/suspension.h"

namespace allot::worker {
namespace {

using namespace std::chrono_literals;

// When a script ends, a `tee` behind its output needs a moment to write the rest.
constexpr Duration leftover_timeout = 500ms;
constexpr Duration lookup_interval = 1s;
// After more, a master that cannot reach the node might take the run for over before it is.
constexpr Duration longest_lookup = 30s;

Consumption consumption_of(const rusage& usage) {
  const auto duration_of = [](timeval time) { return std::chrono::seconds{time.tv_sec} + Duration{time.tv_usec}; };
  return {.cpu_time = duration_of(usage.ru_utime) + duration_of(usage.ru_stime),
          .peak_memory = megabytes_holding(usage.ru_maxrss * 1024)};
}

}  // namespace

Supervision::Supervision(SupervisorContext& context, Assignment assignment, Time now)
    : context_(context), assignment_(std::move(assignment)), started_(now) {
  assignment_.record.supervisor = context.name;
  assignment_.record.boot = boot_identity();
  assignment_.record.time_limit = assignment_.order.run.time_limit;
  if (const auto accepted = accept(); !accepted) {
    fail_with(accepted.error(), now);
  } else {
    await_account(now);
  }
}

Result<> Supervision::accept() const {
  TRY(context_.journal.write(record()));
  // The program on disk may have been replaced by an older one since the worker started.
  if (const Capabilities lacking = own_capabilities.missing(assignment_.order.needs); !lacking.empty()) {
    return fail("its allot-supervisor does not support {}", lacking.names());
  }
  return {};
}

// The wait counts against the time limit, by which a master that cannot reach the node knows the run to be over. So it
// takes only a small part of that, and then the job goes back to the queue through the node's fault.
std::optional<Time> Supervision::await_account(Time now) {
  if (next_lookup_ && now < *next_lookup_) {
    return next_lookup_;
  }
  waited_ = now - started_;
  const Stopwatch lookup;
  auto identity = context_.identities.find(assignment_.order.job.owner, now);
  const Duration took = std::chrono::floor<std::chrono::seconds>(lookup.elapsed());
  now += took;  // a slow answer is not the job's time
  if (took > longest_lookup || waited_ >= record().time_limit.value_or(Duration::max())) {
    waited_ += took;
    identity = fail({.cause = fmt::format("the account database took {} to answer", format_duration(waited_)),
                     .fault = Fault::unavailable});
  }
  const auto& hooks = assignment_.hooks;
  const bool unanswered = !identity && identity.error().fault == Fault::unavailable;
  if (unanswered && waited_ < std::min(hooks.timeout, record().time_limit.value_or(Duration::max()) / 10)) {
    if (!std::exchange(next_lookup_, now + lookup_interval)) {
      log::warning("job {} waits: {}", record().run.task, identity.error().cause);
    }
    return next_lookup_;
  }
  if (!identity) {
    fail_with({.cause = identity.error().cause, .fault = unanswered ? Fault::unavailable : Fault::usage}, now);
  } else if (const auto prepared = prepare(*std::move(identity)); !prepared) {
    fail_with(prepared.error(), now);
  } else if (!hooks.prolog.empty()) {
    phase_ = Phase::prolog;
    prolog_ = HelperProcess::hook("the prolog", hooks.prolog, hook_variables(*job_), hooks.timeout, now);
  } else {
    bring_in(now);
  }
  return std::nullopt;
}

Result<> Supervision::prepare(Identity identity) {
  if (!context_.workspace || !context_.workspace->usable_in(assignment_.scratch_directory)) {
    context_.workspace.reset();
    context_.workspace = TRY(Workspace::create(assignment_.scratch_directory, context_.workspace_note));
  }
  auto confinement = TRY(Confinement::create(assignment_));
  job_.emplace(assignment_, context_.cluster_directory, std::move(identity), *context_.workspace,
               std::move(confinement));
  cleanup_.add(Cleanup::Action::scratch);
  TRY(job_->create_files());
  cleanup_.add(Cleanup::Action::epilog);
  cleanup_.add(Cleanup::Action::containers);
  return {};
}

void Supervision::bring_in(Time now) {
  if (!assignment_.order.job.request.launch.transfer) {
    launch(now);
  } else if (auto files = FileTransfer::bring_in(*job_)) {
    files_ = *std::move(files);
    phase_ = Phase::bringing_in;
    started_ = now - waited_;
  } else {
    fail_with(files.error(), now);
  }
}

// As the wait for its account does, and for the same reason, this counts against the time limit.
std::optional<Time> Supervision::await_files(Time now) {
  const Time limit_at = record().time_limit ? started_ + *record().time_limit : Time::max();
  if (now >= limit_at) {
    Outcome outcome = time_limit_reached(*record().time_limit);
    outcome.detail += " before its files had arrived";
    begin_ending(std::move(outcome), 0s, now);
    return std::nullopt;
  }
  const auto wake_at = files_->advance(now);
  tell_activity();
  if (wake_at) {
    return std::min(*wake_at, limit_at);
  }
  if (const TransferReport& report = files_->report(); !report.failure.empty()) {
    fail_with({.cause = abridged(report.failure), .fault = Fault::usage}, now);
    return std::nullopt;
  }
  if (files_->report().is_needless) {
    files_.reset();
  } else {
    files_->redirect(assignment_.order.job.request.launch);
  }
  waited_ = now - started_;
  launch(now);
  return std::nullopt;
}

std::optional<Time> Supervision::await_delivery(Time now) {
  if (const auto wake_at = files_->advance(now)) {
    tell_activity();
    return wake_at;
  }
  undelivered_ = files_->report().failure;
  if (outcome_.succeeded()) {
    outcome_.detail = files_->report().remark;
  }
  files_.reset();
  phase_ = Phase::cleaning_up;
  return std::nullopt;
}

void Supervision::tell_activity() {
  if (const std::string& activity = files_->report().activity; std::exchange(activity_, activity) != activity) {
    context_.report({Usage{.sample = {.run = record().run, .used = outcome_.used, .activity = activity}}});
  }
}

void Supervision::launch(Time now) {
  phase_ = Phase::running;
  started_ = now - waited_;
  next_sample_ = now + 100ms;
  if (job_->runs_program()) {
    const auto pid = job_->start(job_->program_plan());
    if (!pid) {
      fail_with(pid.error(), now);
      return;
    }
    cleanup_.add(Cleanup::Action::notes);
    program_ = assignment_.record.leader = *pid;
    assignment_.record.leader_ticks = ticks_since_boot();
  }
  assignment_.record.running_since = ticks_since_boot();
  std::ignore = context_.journal.write(record());
  if (record().suspended) {
    pause(now);
  }
  for (const auto& order : std::exchange(early_endings_, {})) {
    on(order, now);
  }
  for (const auto& traffic : std::exchange(early_traffic_, {})) {
    on(traffic, now);
  }
}

void Supervision::fail_with(const Error& error, Time now) {
  begin_ending({.ending = error.fault == Fault::usage ? Ending::launch_failed : Ending::node_fault,
                .detail = fmt::format("cannot start on {}: {}", assignment_.node, error.cause)},
               0s, now);
}

void Supervision::begin_ending(Outcome outcome, Duration delay, Time now) {
  if (phase_ > Phase::running) {
    return;
  }
  end_pause(now);
  assignment_.record.suspended = false;
  phase_ = Phase::ending;
  outcome_ = std::move(outcome);
  termination_.begin(now + delay, outcome_.ending == Ending::out_of_memory ? 0s : assignment_.kill_grace);
  if (prolog_) {
    prolog_->abandon();
    prolog_.reset();
  }
  if (files_) {
    files_->give_up("it was stopped");
  }
  if (steps_) {
    steps_->on_stop(outcome_);
  }
}

void Supervision::on(const link::StopRun& stop, Time now) {
  // An order that is only repeated, or has crossed a short delivery, must not cut that off.
  if (phase_ == Phase::sending_back && stop.outcome.ending == Ending::node_lost) {
    files_->give_up("the node was going down");
  } else if (phase_ == Phase::sending_back && stop.outcome.ending == Ending::cancelled && !was_stopped_) {
    files_->give_up_at(now + assignment_.kill_grace, "it was cancelled meanwhile");
  }
  was_stopped_ = was_stopped_ || phase_ <= Phase::running;
  const bool was_running = phase_ == Phase::running;
  begin_ending(stop.outcome.if_begun(was_running), 0s, now);
  if (stop.outcome.grace && was_running) {
    give_grace(*stop.outcome.grace, now);
  } else if (outcome_.grace && !stop.outcome.grace) {  // it is cancelled while it yields
    termination_.terminate_at(now);
    termination_.kill_at(std::min(termination_.kill_time(), now + assignment_.kill_grace));
  }
  if (stop.outcome.ending == Ending::node_lost) {  // the node is going down
    termination_.kill_at(std::min(termination_.kill_time(), now + 1s));
  }
}

// A job that has a warning signal gets that, and no SIGTERM that would cut its saving short.
void Supervision::give_grace(Duration grace, Time now) {
  const auto& warning = assignment_.order.job.request.launch.warning;
  termination_.begin(warning ? now + grace : now, warning ? 0s : grace);
  if (warning) {
    signal(warning->signal, warning->script_only ? api::SignalTarget::script : api::SignalTarget::steps);
  }
}

void Supervision::on(const link::SignalRun& order, Time now) {
  if (!order.ending) {
    signal(order.signal, order.target, order.step);
  } else if (phase_ < Phase::running) {
    early_endings_.push_back(order);
  } else if (order.step && steps() != nullptr) {
    steps_->terminate(*order.step, *order.ending, now);
  }
}

void Supervision::signal(std::uint32_t signal, api::SignalTarget target, std::optional<StepId> step) {
  if (phase_ != Phase::running && phase_ != Phase::ending) {
    return;
  }
  const auto number = static_cast<int>(signal);
  if (target == api::SignalTarget::everything && job_) {
    for (const ProcessStatus& process : job_->confinement().processes_without_runtimes()) {
      signal_with_the_rest(process.pid, number);
    }
  } else if (target == api::SignalTarget::script && program_ != 0) {
    ::kill(program_, number);
  } else if (target == api::SignalTarget::steps && steps_) {
    steps_->signal(number, step);
  }
}

void Supervision::on(const link::SetTimeLimit& order, Time now) {
  limit_changed_ = now;
  auto& time_limit = assignment_.record.time_limit;
  if (!order.time_limit || (time_limit && *order.time_limit > *time_limit)) {
    warned_ = false;
  }
  time_limit = order.time_limit;
  std::ignore = context_.journal.write(record());
}

void Supervision::on(const Suspend& /*order*/, Time now) {
  if (phase_ > Phase::running || std::exchange(assignment_.record.suspended, true)) {
    return;
  }
  std::ignore = context_.journal.write(record());
  if (phase_ == Phase::running) {
    pause(now);
  }
}

void Supervision::on(const Continue& order, Time now) {
  if (!std::exchange(assignment_.record.suspended, false)) {
    return;
  }
  if (order.bound != record().cpus && !order.cpus.empty()) {
    if (job_) {
      move_descendants(assignment_.cpus, order.cpus, [&] { job_->confinement().bind_to(order.bound); });
    }
    assignment_.record.cpus = order.bound;
    assignment_.cpus = order.cpus;
  }
  end_pause(now);
  std::ignore = context_.journal.write(record());
  for (const auto& traffic : std::exchange(early_traffic_, {})) {
    on(traffic, now);
  }
}

void Supervision::pause(Time now) {
  paused_since_ = now;
  idle_cards_ = {};
  stop_descendants();
  freeze_logins(job_->confinement().cgroup(), true);
}

void Supervision::end_pause(Time now) {
  if (const std::optional<Time> since = std::exchange(paused_since_, std::nullopt)) {
    const Duration length = std::max(now - *since, Duration{});
    paused_for_ += length;
    const auto ticks = static_cast<std::uint64_t>(in_seconds(length) * static_cast<double>(::sysconf(_SC_CLK_TCK)));
    assignment_.record.running_since = std::min(record().running_since + ticks, ticks_since_boot());
    continue_descendants();
    freeze_logins(job_->confinement().cgroup(), false);
  }
}

std::optional<Time> Supervision::limit_time() const {
  if (record().running_since == 0 || paused_since_) {
    return std::nullopt;
  }
  return record().time_limit.transform([&](Duration limit) { return started_ + paused_for_ + limit; });
}

void Supervision::on(const link::CloseStep& order, Time now) {
  std::erase_if(early_traffic_, [&](const auto& traffic) { return traffic.step == order.step; });
  if (steps_) {
    steps_->on_closed(order.step, now);
  }
}

Steps* Supervision::steps() {
  if ((phase_ == Phase::running || phase_ == Phase::ending) && job_ && !steps_) {
    steps_ = std::make_unique<Steps>(*job_, context_.loop, [this](StepId step, std::string bytes) {
      context_.report({link::StepBytes{.run = record().run, .step = step, .bytes = std::move(bytes)}});
    });
    if (phase_ == Phase::ending) {
      steps_->on_stop(outcome_);
    }
  }
  return steps_.get();
}

void Supervision::on(const link::StepBytes& traffic, Time now) {
  constexpr std::size_t most_early = 1024;  // its client repeats what is dropped
  if (phase_ < Phase::running || paused_since_) {
    if (early_traffic_.size() < most_early) {
      early_traffic_.push_back(traffic);
    }
  } else if (steps() != nullptr) {
    steps_->on_bytes(traffic.step, traffic.bytes, now);
  }
}

void Supervision::on(const GpuUse& use, Time now) {
  if (phase_ == Phase::running) {
    idle_cards_.add(use, now);
  }
  if (job_) {
    job_->confinement().add(use);
  }
}

void Supervision::reap(Time now) {
  int status = 0;
  rusage usage{};
  for (pid_t pid = 0; (pid = ::wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
    const bool was_helper = (prolog_ && prolog_->on_exit(pid, status)) || (files_ && files_->on_exit(pid, status)) ||
                            cleanup_.on_exit(pid, status);
    if (!was_helper && job_ && phase_ <= Phase::ending) {
      on_exit(pid, status, consumption_of(usage), now);
    }
  }
}

void Supervision::on_exit(pid_t pid, int status, const Consumption& used, Time now) {
  job_->confinement().add_reaped(used);
  auto outcome = job_->reaped(pid, status);
  if (!outcome) {
    return;
  }
  outcome->used = used;
  if (pid != program_) {
    notice_memory_kills(now);
    steps_->on_exit(pid, *outcome);
    return;
  }
  program_ = 0;
  begin_ending(*outcome, leftover_timeout, now);
  termination_.terminate_at(now + leftover_timeout);
  if (outcome->signal == SIGKILL && job_->confinement().memory_kills() > 0) {
    termination_.kill_at(now);  // nothing is left that would record it
  }
  if (!outcome_.exit_code && !outcome_.signal) {
    outcome_.exit_code = outcome->exit_code;
    outcome_.signal = outcome->signal;
  }
}

std::optional<Time> Supervision::advance(Time now) {
  const auto for_steps = steps_ ? steps_->advance(now) : std::nullopt;
  while (phase_ != Phase::finished) {
    const auto before = phase_;
    std::optional<Time> wake_at;
    if (phase_ == Phase::identifying) {
      wake_at = await_account(now);
    } else if (phase_ == Phase::prolog) {
      wake_at = await_prolog(now);
    } else if (phase_ == Phase::bringing_in) {
      wake_at = await_files(now);
    } else if (phase_ == Phase::running) {
      wake_at = watch(now);
    } else if (phase_ == Phase::ending) {
      wake_at = await_end(now);
    } else if (phase_ == Phase::sending_back) {
      wake_at = await_delivery(now);
    } else if (phase_ == Phase::cleaning_up) {
      wake_at = clean_up(now);
    } else {
      wake_at = finish(now);
    }
    if (phase_ == before) {
      return sooner(wake_at, for_steps);
    }
    if (steps_) {
      return now;  // so that the steps see the new phase too
    }
  }
  return std::nullopt;
}

std::optional<Time> Supervision::await_prolog(Time now) {
  prolog_->advance(now);
  if (!prolog_->over()) {
    return prolog_->deadline();
  }
  const auto failure = prolog_->failure();
  prolog_.reset();
  if (failure.empty()) {
    bring_in(now);
  } else {
    assignment_.record.fault = {.reason = failure, .drains_at_once = true};
    fail_with({.cause = failure}, now);
  }
  return std::nullopt;
}

std::optional<Time> Supervision::watch(Time now) {
  if (now >= next_sample_) {
    if (paused_since_) {
      stop_descendants();  // its owner can continue them
    }
    sample(now);
  }
  if (now >= out_of_memory_at_) {
    begin_ending(job_->confinement().out_of_memory(), 0s, now);
    termination_.kill_at(now + 1s);
    return std::nullopt;
  }
  const auto time_limit = record().time_limit;
  if (!time_limit || paused_since_) {
    return std::min(next_sample_, out_of_memory_at_);
  }
  const auto limit_at = started_ + paused_for_ + *time_limit;
  const auto& warning = assignment_.order.job.request.launch.warning;
  // Never in its first moments, when it has had no time to set a handler.
  const auto warn_at = warning && !warned_
                           ? std::max(limit_at - warning->before, started_ + std::min<Duration>(*time_limit / 2, 1s))
                           : Time::max();
  const bool warns = now >= warn_at;
  if (warns) {
    warned_ = true;
    signal(warning->signal, warning->script_only ? api::SignalTarget::script : api::SignalTarget::steps);
  }
  if (now >= limit_at) {
    // A warning at the limit itself still gets a moment before SIGTERM.
    begin_ending(time_limit_reached(*time_limit), warns ? 1s : 0s, now);
    // A node that was frozen past the limit has used up the grace, and the master may have started the job elsewhere.
    termination_.kill_at(
        std::clamp(std::max(limit_at, limit_changed_) + 1s + assignment_.kill_grace, now, termination_.kill_time()));
  }
  return std::min({limit_at, next_sample_, out_of_memory_at_, warns ? limit_at : warn_at});
}

void Supervision::sample(Time now) {
  auto& confinement = job_->confinement();
  const auto cpu_before = std::clock();
  confinement.sample();
  const bool has_steps = steps_ && steps_->any_running();
  auto of_steps = has_steps ? steps_->sample(confinement.processes()) : std::vector<link::StepSample>{};
  // Often while it is young or only sampling holds it to its limit, but never for more than 2 % of a cpu.
  const Duration longest =
      confinement.enforces_by_sampling() || (has_steps && steps_->any_limits_memory()) ? 500ms : 2s;
  const Duration cost{std::clock() - cpu_before};
  next_sample_ = now + std::max(std::clamp<Duration>((now - started_) / 4, 100ms, longest), cost * 50);
  context_.report({Usage{.sample = {.run = record().run,
                                    .used = confinement.used(),
                                    .steps = std::move(of_steps),
                                    .present = confinement.present_use(now - started_)},
                         .memory = confinement.memory_now(),
                         .gpu_idle = idle_cards_.read(now)}});
  notice_memory_kills(now);
}

// What is left of the job gets the grace to record that, and is then ended, since it may wait for ever for the process
// that has gone. A script that is running steps goes on: it hears of the failure from the step.
void Supervision::notice_memory_kills(Time now) {
  const std::int64_t kills = job_->confinement().memory_kills();
  const bool is_allocation = assignment_.order.job.request.launch.program == Program::allocation;
  if (std::exchange(memory_kills_, kills) < kills && (is_allocation || !steps_ || !steps_->any_running())) {
    out_of_memory_at_ = std::min(out_of_memory_at_, now + assignment_.kill_grace);
  }
}

std::optional<Time> Supervision::end_processes(Time now) {
  if (!job_ || termination_.has_given_up()) {
    return std::nullopt;
  }
  const auto wake_at = termination_.advance(job_->confinement(), now);
  if (termination_.has_given_up()) {
    assignment_.record.fault = {.reason =
                                    fmt::format("job {} left processes that SIGKILL does not end", record().run.task)};
  }
  return wake_at;
}

std::optional<Time> Supervision::await_end(Time now) {
  if (const auto wake_at = end_processes(now)) {
    return wake_at;
  }
  if (steps_ && !steps_->settled() && now < termination_.kill_time()) {
    return termination_.kill_time();
  }
  steps_.reset();
  if (job_) {
    const bool ended_by_itself = outcome_.ending == Ending::exited || outcome_.ending == Ending::signalled;
    if (ended_by_itself && job_->confinement().memory_kills() > 0) {
      outcome_ = job_->confinement().out_of_memory().with_status_of(outcome_);
    }
    const auto known_peak = outcome_.ending == Ending::out_of_memory ? outcome_.used.peak_memory : Megabytes{};
    outcome_.used = job_->confinement().used();
    outcome_.used.peak_memory = std::max(outcome_.used.peak_memory, known_peak);
  }
  if (std::exchange(assignment_.record.running_since, 0) != 0 && record().time_limit) {
    std::ignore = context_.journal.write(record());
  }
  if (files_) {
    files_->send_back(outcome_, now);
  }
  phase_ = files_ ? Phase::sending_back : Phase::cleaning_up;
  return std::nullopt;
}

std::optional<Time> Supervision::clean_up(Time now) {
  if (const auto wake_at = job_ ? cleanup_.advance(*job_, outcome_, now) : std::nullopt) {
    return wake_at;
  }
  if (!cleanup_.epilog_failure().empty() && !record().fault) {
    assignment_.record.fault = {.reason = cleanup_.epilog_failure(), .drains_at_once = true};
  }
  phase_ = Phase::finishing;
  termination_.kill_at(now);
  return std::nullopt;
}

std::optional<Time> Supervision::finish(Time now) {
  if (const auto wake_at = end_processes(now)) {
    return wake_at;
  }
  job_.reset();
  auto& record = assignment_.record;
  if (outcome_.ending == Ending::node_fault && !was_stopped_ && !record.fault) {
    record.fault = {.reason = outcome_.detail};
  }
  record.end = {
      .run = record.run, .time = now, .outcome = outcome_, .ran_for = now - started_, .undelivered = undelivered_};
  if (const auto written = context_.journal.write(record); !written) {
    log::error("job {}: {}", record.run.task, written.error().line());
  }
  phase_ = Phase::finished;
  return std::nullopt;
}

std::optional<Finished> Supervision::finished() const {
  if (phase_ != Phase::finished) {
    return std::nullopt;
  }
  return Finished{.end = *record().end, .fault = record().fault, .reusable = !termination_.has_given_up()};
}

}  // namespace allot::worker
