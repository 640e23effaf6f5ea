#include "worker/steps/local_step.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <utility>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/host.h"
#include "worker/host/process_tree.h"

namespace allot::worker {
namespace {

// For a `tee` behind a task's output to write the rest.
constexpr std::chrono::seconds drain_timeout{1};

Result<Fd> duplicate(const Fd& fd) {
  Fd copy{::fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)};
  if (!copy) {
    return fail_errno("duplicate", "a descriptor");
  }
  return copy;
}

}  // namespace

LocalStep::LocalStep(JobEnvironment& job, EventLoop& loop)
    : job_(job),
      loop_(loop),
      socket_(job, loop,
              [this](steps::Packet packet) {
                if (!closed_) {
                  on_packet(std::move(packet), wall_clock());
                }
              }),
      outputs_(loop) {}

void LocalStep::on_packet(steps::Packet packet, Time now) {
  socket_.note(packet);
  const auto bytes = stream_.accept(std::move(packet), now);
  if (!bytes) {
    return;
  }
  if (auto message = decode<steps::Down>(*bytes)) {
    std::visit([&](auto& body) { on(body, now); }, message->body);
  } else {
    abort_unless(fail(message.error()));
  }
}

void LocalStep::on(steps::Start& start, Time /*now*/) {
  if (phase_ != Phase::awaiting_start || ending_) {
    return;
  }
  auto plans = TaskPlans::of(std::move(start), job_.assignment());
  if (!plans) {
    abort_unless(fail(plans.error()));
    return;
  }
  plans_ = *std::move(plans);
  abort_unless(begin());
}

Result<> LocalStep::begin() {
  TRY(processes_.confine(job_.confinement().cgroup(), plans_->start().layout.step, plans_->share().memory));
  earlier_memory_kills_ = job_.confinement().memory_kills();
  return plans_->must_empty_shared_files() ? empty_shared_files() : start_tasks();
}

Result<pid_t> LocalStep::start_process(ProcessPlan plan) {
  plan.cgroup = processes_.cgroup();
  const pid_t pid = TRY(job_.start(plan));
  processes_.add(pid);
  return pid;
}

// By processes of the job, since only its owner may open its files.
Result<> LocalStep::empty_shared_files() {
  phase_ = Phase::emptying_files;
  const auto& start = plans_->start();
  std::set<std::string> seen;
  for (const std::uint32_t rank : plans_->ranks()) {
    const auto plan = plans_->emptying_plan_for(rank);
    if (seen.insert(TRY(job_.expand(start.output + '\n' + start.error, plan.values))).second) {
      truncators_.insert(TRY(start_process(plan)));
    }
  }
  return {};
}

Result<> LocalStep::start_tasks() {
  phase_ = Phase::running;
  if (const auto& start = plans_->start(); !start.world.empty()) {
    steps::World world{.name = start.world, .layout = start.layout, .node = plans_->node()};
    mpi_ = TRY(MpiOffer::open(job_, loop_, std::move(world), [this](const steps::Up& message) { tell(message); }));
  }
  for (const std::uint32_t rank : plans_->ranks()) {
    TRY(start_task(rank));
  }
  for (const auto& chunk : std::exchange(early_input_, {})) {
    for (auto& [rank, task_input] : inputs_) {
      task_input.push(chunk);
    }
  }
  for (const int number : std::exchange(early_signals_, {})) {
    signal(number);
  }
  return {};
}

Result<> LocalStep::start_task(std::uint32_t rank) {
  auto plan = plans_->plan_for(rank);
  std::vector<Fd> theirs;
  if (const auto& terminal = plans_->start().terminal; terminal && rank == 0) {
    theirs.push_back(TRY(connect_terminal(plan, *terminal)));
  } else {
    theirs = TRY(connect_pipes(plan, rank));
  }
  if (mpi_) {
    theirs.push_back(TRY(mpi_->extend_to(plan, rank)));
  }
  ranks_[TRY(start_process(std::move(plan)))] = rank;
  return {};
}

Result<Fd> LocalStep::connect_terminal(ProcessPlan& plan, steps::Resize size) {
  auto ends = TRY(terminal_for_task(job_.identity().account, size));
  auto for_input = TRY(duplicate(ends.ours));
  auto for_output = TRY(duplicate(ends.ours));
  inputs_.try_emplace(0, loop_, std::move(for_input), true);
  outputs_.add(std::move(for_output), 0, false);
  terminal_ = std::move(ends.ours);
  plan.streams.fill(ends.theirs.get());
  plan.terminal = true;
  return std::move(ends.theirs);
}

Result<std::vector<Fd>> LocalStep::connect_pipes(ProcessPlan& plan, std::uint32_t rank) {
  const auto& start = plans_->start();
  const auto& owner = job_.identity().account;
  std::vector<Fd> theirs;
  if (plans_->feeds(rank)) {
    auto ends = TRY(pipe_to_task(owner));
    inputs_.try_emplace(rank, loop_, std::move(ends.ours), false);
    plan.streams[STDIN_FILENO] = theirs.emplace_back(std::move(ends.theirs)).get();
  }
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (stream == STDOUT_FILENO ? start.output.empty() : start.error.empty() && !start.error_joins_output) {
      auto ends = TRY(pipe_from_task(owner));
      outputs_.add(std::move(ends.ours), rank, stream == STDERR_FILENO);
      plan.streams[stream] = theirs.emplace_back(std::move(ends.theirs)).get();
    }
  }
  return theirs;
}

void LocalStep::abort_unless(const Result<>& done) {
  if (!done) {
    ending_ = true;
    const auto detail = fmt::format("cannot start the step on {}: {}", job_.assignment().node, done.error().line());
    tell({steps::Abort{{.ending = Ending::launch_failed, .detail = detail}}});
  }
}

void LocalStep::on(steps::Input& input, Time /*now*/) {
  if (held_chunks_ == steps::ReliableStream::window) {
    return;  // sent without credit
  }
  ++held_chunks_;
  const TaskInput::Chunk chunk{new std::string{std::move(input.bytes)}, [this](const std::string* bytes) {
                                 delete bytes;
                                 --held_chunks_;
                                 stream_.release();
                               }};
  if (phase_ < Phase::running) {
    early_input_.push_back(chunk);
  }
  for (auto& [rank, task_input] : inputs_) {
    task_input.push(chunk);
  }
}

void LocalStep::on(steps::Signal order, Time /*now*/) { signal(static_cast<int>(order.number % NSIG)); }

void LocalStep::on(steps::Resize size, Time /*now*/) {
  if (terminal_) {
    resize_terminal(terminal_.get(), size);
  }
}

void LocalStep::on(steps::Terminate order, Time now) {
  ending_ = true;
  if (phase_ == Phase::drained) {
    return;
  }
  if (!kill_at_ && !order.at_once) {
    processes_.signal_all(SIGCONT);
    processes_.signal_all(SIGTERM);
    if (terminal_) {
      processes_.signal_all(SIGHUP);  // an interactive shell ignores SIGTERM
    }
  }
  kill_at_ = sooner(kill_at_, order.at_once ? now : now + job_.assignment().kill_grace);
}

void LocalStep::on(steps::Gathered& gathered, Time /*now*/) {
  if (phase_ == Phase::emptying_files && !ending_) {
    abort_unless(start_tasks());
  } else if (mpi_) {
    mpi_->pass_on({std::move(gathered)});
  }
}

void LocalStep::terminate(const Outcome& why, Time now) {
  on_stop(why);
  on(steps::Terminate{}, now);
}

void LocalStep::on_closed(Time now) {
  closed_ = true;
  on(steps::Terminate{}, now);
}

void LocalStep::on_stop(const Outcome& why) {
  ending_ = true;
  if (phase_ != Phase::drained) {
    tell({steps::Stopping{why}});
  }
  if (terminal_) {
    signal(SIGHUP);
  }
}

// The job's limit is all its steps', so a process that was killed for that may have been another's. An allocation ends
// for it in any case.
std::optional<Outcome> LocalStep::out_of_memory(bool task_was_killed) const {
  if (processes_.meter().kills() > 0) {
    return processes_.meter().out_of_memory();
  }
  const bool is_blamed = task_was_killed || job_.assignment().order.job.request.launch.program == Program::allocation;
  if (is_blamed && job_.confinement().memory_kills() > earlier_memory_kills_) {
    return job_.confinement().out_of_memory();
  }
  return std::nullopt;
}

Consumption LocalStep::sample(std::span<const ProcessStatus> of_job) {
  processes_.sample(of_job);
  return processes_.used();
}

void LocalStep::on_exit(pid_t pid, const Outcome& outcome) {
  processes_.on_exit(pid, outcome.used);
  if (truncators_.erase(pid) > 0 && truncators_.empty()) {
    tell({steps::Contribution{}});  // had it failed, the tasks will too, and say why
  }
  if (const auto task = ranks_.extract(pid)) {
    steps::Exited exited{.rank = task.mapped(), .outcome = outcome};
    const bool was_killed = outcome.shell_status() == Outcome{.signal = SIGKILL}.shell_status();
    if (const auto lack = outcome.succeeded() ? std::nullopt : out_of_memory(was_killed)) {
      exited.outcome = lack->with_status_of(outcome);
      told_of_memory_ = true;
    }
    if (outcome.interrupted()) {
      exited.outcome.ending = Ending::launch_failed;
    }
    inputs_.erase(exited.rank);
    tell({exited});
    if (mpi_) {
      mpi_->pass_on({exited});
    }
  } else if (mpi_) {
    mpi_->on_exit(pid, outcome);
  }
}

void LocalStep::signal(int signal) {
  if (phase_ < Phase::running) {
    early_signals_.insert(signal);
  }
  for (const auto& [pid, rank] : ranks_) {
    if (::kill(-pid, signal) != 0) {
      ::kill(pid, signal);  // it has not yet made its group
    }
  }
}

LocalStep::Effects LocalStep::advance(Time now) {
  const bool idle = ranks_.empty() && truncators_.empty();
  if (kill_at_ && (idle || now >= *kill_at_)) {
    processes_.signal_all(SIGKILL);
    kill_at_.reset();
  }
  if (idle && (phase_ == Phase::running || (phase_ < Phase::running && ending_))) {
    phase_ = Phase::draining;
    if (const auto lack = plans_ && !told_of_memory_ ? out_of_memory(false) : std::nullopt) {
      tell({steps::Abort{*lack}});  // its tasks have not noticed
    }
    cut_off_at_ = now + drain_timeout;
    outputs_.limit_leftovers();
    mpi_.reset();
  }
  forward_output();
  Effects effects{.wake_at = sooner(kill_at_, phase_ == Phase::draining ? drain(now) : std::nullopt)};
  if (!closed_) {
    for (steps::Packet& packet : stream_.take_packets(now)) {
      if (!socket_.send(packet)) {
        effects.packets.push_back(std::move(packet));
      }
    }
    effects.wake_at = sooner(effects.wake_at, stream_.wake_at());
  } else if (outputs_.any_ready()) {
    effects.wake_at = now;
  }
  if (socket_.take_loss()) {
    stream_.resume();
    effects.wake_at = now;
  }
  return effects;
}

// With no client it is read all the same, so that a task can clean up without meeting SIGPIPE.
void LocalStep::forward_output() {
  for (std::uint64_t turn = 0; turn < steps::ReliableStream::window && (closed_ || stream_.has_credit()); ++turn) {
    auto output = outputs_.take();
    if (!output) {
      return;
    }
    if (!closed_) {
      stream_.send_chunk(encode(steps::Up{*std::move(output)}));
    }
  }
}

std::optional<Time> LocalStep::drain(Time now) {
  if (outputs_.all_ended() || closed_) {
    phase_ = Phase::drained;
    tell({steps::Drained{processes_.used()}});
    return std::nullopt;
  }
  if (!stream_.has_credit()) {
    cut_off_at_ = now + drain_timeout;  // a slow reader's time does not count
  } else if (now >= cut_off_at_) {
    outputs_.cut_off();
  }
  return cut_off_at_;
}

void LocalStep::tell(const steps::Up& message) { stream_.send(encode(message)); }

}  // namespace allot::worker
