#include "client/steps/step_client.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "common/protocol/codec.h"
#include "common/steps/ranks.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::uint32_t most_failures_named = 8;

// mpirun does not wait for its daemons, so it is no news when the job's end finds one still there.
Outcome ended_with_job(const Step& step, const Outcome& of_job) {
  Outcome outcome = of_job.for_its_steps();
  if (step.of_launcher && of_job.ending == Ending::exited) {
    outcome.detail.clear();
  }
  return outcome;
}

steps::Start start_of(const Step& step, const StepLayout& layout, StepClient::Setting setting) {
  steps::Start start{.layout = layout,
                     .arguments = step.arguments,
                     .directory = step.directory,
                     .context = step.context,
                     .variables = step.variables,
                     .input = step.input,
                     .output = step.output,
                     .error = step.error,
                     .error_joins_output = step.error_joins_output,
                     .append = step.append,
                     .of_launcher = step.of_launcher,
                     .binding = step.binding};
  const std::uint32_t tasks = steps::task_count(layout);
  start.container = step.request.container;
  start.on_host = step.on_host;
  if (step.terminal) {
    start.terminal = setting.window;
    start.fed_count = 1;
  } else if (step.input.empty() && step.feed != Feed::none) {
    start.first_fed = step.feed == Feed::one ? step.fed_rank : 0;
    start.fed_count = step.feed == Feed::one ? 1 : tasks;
  }
  // The programs that are started from an interactive shell are no ranks of its step.
  if (step.offer_mpi && (tasks > 1 || (step.mpi_for_one_task && !step.terminal))) {
    start.world = std::move(setting.world);
  }
  return start;
}

LineMerger::Style style_of(const Step& step, std::uint32_t tasks) {
  return {.whole_lines = tasks > 1 && !step.unbuffered && !step.terminal,
          .label = step.label && !step.terminal,
          .tasks = tasks};
}

// "0,2-9"
std::string ranks_without(const std::vector<bool>& marked) {
  std::vector<std::string> ranges;
  for (auto first = std::find(marked.begin(), marked.end(), false); first != marked.end();) {
    const auto end = std::find(first, marked.end(), true);
    const auto from = first - marked.begin();
    ranges.push_back(end - first == 1 ? std::to_string(from) : fmt::format("{}-{}", from, from + (end - first) - 1));
    first = std::find(end, marked.end(), false);
  }
  return join(ranges, ",");
}

bool crashed(const Outcome& outcome) {
  constexpr std::array faults{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  return std::ranges::any_of(faults, [&](int fault) { return outcome.signal == fault; });
}

}  // namespace

StepClient::StepClient(const Step& step, const StepLayout& layout, Setting setting, Time now)
    : step_(step),
      tasks_(steps::task_count(layout)),
      busy_nodes_(layout.nodes.size()),
      output_(style_of(step, tasks_)),
      error_(style_of(step, tasks_)) {
  steps::Start start = start_of(step, layout, std::move(setting));
  const auto is_fed = [&](std::uint32_t rank) { return rank - start.first_fed < start.fed_count; };
  for (const StepShare& share : layout.nodes) {
    places_.emplace(share.node, nodes_.size());
    const bool fed = std::ranges::any_of(steps::ranks_on(layout, nodes_.size()), is_fed);
    nodes_.push_back({.name = share.node, .fed = fed});
  }
  has_exited_.resize(tasks_);
  broadcast({std::move(start)});
  if (step.time_limit) {
    time_limit_at_ = now + *step.time_limit;
  }
}

void StepClient::on_traffic(const api::StepTraffic& traffic, Time now) {
  const auto place = places_.find(traffic.node);
  Result<steps::Packet> packet = decode<steps::Packet>(traffic.bytes);
  if (place == places_.end() || !packet) {
    return;
  }
  Node& node = nodes_[place->second];
  if (packet->probe || !packet->socket.empty()) {
    stream_changes_.push_back({.node = node.name, .socket = packet->socket});
  }
  const std::optional<std::string> bytes = node.stream.accept(*std::move(packet), now);
  if (!bytes || node.drained) {
    return;
  }
  if (Result<steps::Up> message = decode<steps::Up>(*bytes)) {
    std::visit([&](auto& body) { on(node, body, now); }, message->body);
  } else {
    terminate({.ending = Ending::launch_failed, .detail = message.error().within(node.name).line()});
  }
}

void StepClient::on(Node& node, steps::Output& output, Time /*now*/) {
  ++node.held_chunks;
  if ((output.is_error ? step_.only_errors_of : step_.only_output_of).value_or(output.rank) != output.rank ||
      (step_.divert && step_.divert(output.rank, output.is_error, output.bytes))) {
    return;
  }
  texts_.push_back({.kind = output.is_error ? Text::Kind::error : Text::Kind::output,
                    .bytes = (output.is_error ? error_ : output_).add(output.rank, std::move(output.bytes))});
}

void StepClient::on(Node& node, const steps::Exited& exited, Time now) {
  const Outcome& outcome = exited.outcome;
  if (exited.rank < tasks_) {
    has_exited_[exited.rank] = true;
  }
  const auto badness = [](const Outcome& of) {
    return std::pair{of.ending == Ending::out_of_memory, of.shell_status()};
  };
  if (!worst_ || badness(outcome) > badness(*worst_)) {
    worst_ = outcome;
  }
  if (step_.wait_after_first_exit && !last_exit_deadline_) {
    last_exit_deadline_ = now + *step_.wait_after_first_exit;
  }
  // A crash is named even when the step is ending: another task may have aborted over it, and been heard first.
  if (outcome.succeeded() || (cause_ && !crashed(outcome))) {
    return;
  }
  if (!outcome.exit_code && !outcome.signal) {
    terminate(outcome);  // it never started, and the others may be waiting for it
    return;
  }
  // A lone task's exit code speaks for itself, as does a death by the user's own signal.
  const bool worth_reporting =
      outcome.ending == Ending::out_of_memory || (outcome.signal ? !signalled_ : tasks_ > 1 || step_.describe_failure);
  if (worth_reporting && !step_.quiet && ++failures_ <= most_failures_named) {
    remark(step_.describe_failure ? step_.describe_failure(exited.rank, node.name, outcome)
                                  : fmt::format("task {} on {}: {}", exited.rank, node.name, outcome.reason()));
  }
  if (step_.kill_on_bad_exit && !cause_) {
    cause_ = outcome;
    broadcast({steps::Terminate{}});
  }
}

void StepClient::on(Node& node, steps::Contribution& contribution, Time /*now*/) {
  node.contributions.push_back(std::move(contribution.bytes));
  settle_fence();
}

void StepClient::on(Node& /*node*/, const steps::Abort& abort, Time /*now*/) { terminate(abort.outcome); }

void StepClient::on(Node& /*node*/, const steps::Stopping& stopping, Time /*now*/) {
  record_cause(ended_with_job(step_, stopping.outcome));
}

void StepClient::on(Node& node, const steps::Drained& drained, Time /*now*/) {
  used_ += drained.used;
  node.drained = true;
  settle_fence();
  if (--busy_nodes_ == 0) {
    finish_output();
  }
}

void StepClient::settle_fence() {
  const auto arrived = [](const Node& node) { return !node.contributions.empty(); };
  if (std::ranges::all_of(nodes_, arrived)) {
    std::string all;
    for (Node& node : nodes_) {
      all += node.contributions.front();
      node.contributions.pop_front();
    }
    for (std::size_t at = 0; at == 0 || at < all.size(); at += steps::chunk_bytes) {
      broadcast({steps::Gathered{all.substr(at, steps::chunk_bytes), at + steps::chunk_bytes >= all.size()}});
    }
    return;
  }
  const auto gone = std::ranges::find_if(nodes_, [&](const Node& node) { return node.drained && !arrived(node); });
  if (gone != nodes_.end() && std::ranges::any_of(nodes_, arrived)) {
    Outcome why = worst_ && !worst_->succeeded() ? *worst_ : Outcome{.exit_code = 1};
    why.detail = fmt::format("the tasks on {} have ended, and the others' MPI is waiting for them", gone->name);
    terminate(std::move(why));
  }
}

void StepClient::resume(std::optional<std::string_view> node) {
  for (Node& each : nodes_) {
    if (node.value_or(each.name) == each.name) {
      each.stream.resume();
    }
  }
}

void StepClient::on_job_ended(const Outcome& outcome) {
  if (!over()) {
    record_cause(ended_with_job(step_, outcome));
    for (Node& node : nodes_) {
      node.drained = true;
    }
    busy_nodes_ = 0;
    finish_output();
  }
}

void StepClient::release_output() {
  for (Node& node : nodes_) {
    for (; node.held_chunks > 0; --node.held_chunks) {
      node.stream.release();
    }
  }
}

bool StepClient::wants_input() const {
  const auto listens = [](const Node& node) { return node.fed && !node.drained; };
  return std::ranges::any_of(nodes_, listens) &&
         std::ranges::all_of(nodes_, [&](const Node& node) { return !listens(node) || node.stream.has_credit(); });
}

void StepClient::feed(const std::string& chunk) {
  const std::string message = encode(steps::Down{steps::Input{chunk}});
  for (Node& node : nodes_) {
    if (node.fed && !node.drained) {
      node.stream.send_chunk(message);
    }
  }
}

void StepClient::signal(int number) {
  signalled_ = true;
  broadcast({steps::Signal{static_cast<std::uint32_t>(number)}});
}

void StepClient::resize(steps::Resize window) {
  if (step_.terminal) {
    broadcast({window});
  }
}

void StepClient::terminate(Outcome why, bool at_once) {
  if (!cause_ || at_once) {
    broadcast({steps::Terminate{at_once}});
  }
  record_cause(std::move(why));
}

void StepClient::record_cause(Outcome why) {
  if (!cause_) {
    if (!why.detail.empty()) {
      remark(why.detail);
    }
    cause_ = std::move(why);
  }
}

StepClient::Effects StepClient::advance(Time now) {
  Effects effects;
  const auto due = [&](const std::optional<Time>& deadline) {
    if (!deadline || cause_ || over()) {
      return false;
    }
    effects.wake_at = sooner(effects.wake_at, deadline);
    return now >= *deadline;
  };
  if (due(time_limit_at_)) {
    terminate(
        {.ending = Ending::time_limit,
         .detail = "the step reached its time limit of " + format_duration(step_.time_limit.value_or(Duration{}))});
  }
  if (due(last_exit_deadline_)) {
    terminate({.ending = Ending::time_limit,
               .detail = fmt::format("First task exited {} ago, so the step ends (tasks {}: running)",
                                     format_duration(step_.wait_after_first_exit.value_or(Duration{})),
                                     ranks_without(has_exited_))});
  }
  for (Node& node : nodes_) {
    for (const steps::Packet& packet : node.stream.take_packets(now)) {
      if (packet.probe) {
        stream_changes_.push_back({.node = node.name});
      }
      effects.traffic.push_back({.node = node.name, .bytes = encode(packet)});
    }
    effects.wake_at = sooner(effects.wake_at, node.stream.wake_at());
  }
  effects.texts = std::exchange(texts_, {});
  effects.streams = std::exchange(stream_changes_, {});
  return effects;
}

Outcome StepClient::outcome() const {
  Outcome outcome = cause_.value_or(worst_.value_or(Outcome{.ending = Ending::launch_failed}));
  if (worst_ && !outcome.exit_code && !outcome.signal && outcome.ending != Ending::launch_failed) {
    outcome.exit_code = worst_->exit_code;
    outcome.signal = worst_->signal;
  }
  outcome.used = used_;
  return outcome;
}

void StepClient::broadcast(const steps::Down& message) {
  const std::string bytes = encode(message);
  for (Node& node : nodes_) {
    if (!node.drained) {
      node.stream.send(bytes);
    }
  }
}

void StepClient::finish_output() {
  texts_.push_back({.kind = Text::Kind::output, .bytes = output_.finish()});
  texts_.push_back({.kind = Text::Kind::error, .bytes = error_.finish()});
  if (failures_ > most_failures_named) {
    remark(counted(failures_ - most_failures_named, "more task") + " failed");
  }
}

void StepClient::remark(std::string line) { texts_.push_back({.kind = Text::Kind::remark, .bytes = std::move(line)}); }

}  // namespace allot
