#include "tests/faults/simulation/outer_scheduler.h"

#include <algorithm>
#include <set>

#include "common/link/keys.h"
#include "common/text/units.h"

namespace allot::faults {
namespace {

constexpr Duration idle_time = 10s;
constexpr Duration max_wait = 60s;
constexpr Duration command_timeout = 2min;
constexpr Duration time_to_notice = 5s;

}  // namespace

using enum Promise;

OuterScheduler::OuterScheduler(Environment& env, Network& network, Checker& checker, SimulatedMaster& master,
                               Nodes& nodes)
    : env_(env),
      network_(network),
      checker_(checker),
      master_(master),
      nodes_(nodes),
      max_workers_(2 + env.below(2)),
      lifetime_(env.one_of(std::array<std::optional<Duration>, 3>{std::nullopt, 45s, 90s})) {}

std::string OuterScheduler::site_entry() const {
  return fmt::format(
      "[[overflow]]\nname = '{}'\nsubmit = 'sbatch'\nmax_workers = {}\nhardware = {{ cpus = 4, memory = '4G' }}\n"
      "idle_time = '{}'\nmax_wait = '{}'\n{}",
      overflow_name, max_workers_, format_duration(idle_time), format_duration(max_wait),
      lifetime_ ? fmt::format("lifetime = '{}'\n", format_duration(*lifetime_)) : "");
}

void OuterScheduler::run_tick() {
  for (WorkerRequest& request : master_.take_worker_requests()) {
    submit(std::move(request));
  }
  if (std::exchange(master_incarnation_, master_.incarnation()) != master_.incarnation()) {
    master_up_since_ = env_.now();
  }
  if (master_.incarnation() != 0) {
    check_admission();
  }
  for (OuterJob& job : jobs_) {
    advance(job);
  }
}

void OuterScheduler::submit(WorkerRequest request) {
  if (std::ranges::any_of(jobs_, [&](const OuterJob& job) { return job.request.node == request.node; })) {
    env_.count("overflow name used again");
  }
  const std::string address = fmt::format("{}#{}", request.node, jobs_.size());
  env_.trace("the master sends for {}", address);
  OuterJob& job = jobs_.emplace_back(OuterJob{.request = std::move(request),
                                              .address = address,
                                              .requested = env_.now(),
                                              .command_returns = env_.within(3s),
                                              .due = env_.within(6s)});
  if (!job.request.command_runs) {
    env_.count("overflow command not run");
    job.phase = Phase::over;
    return;
  }
  switch (env_.injects_faults() ? env_.below(12) : 12) {
    case 0:
      env_.count("overflow command failed");
      job.command_fails = true;
      job.phase = env_.one_in(3) ? Phase::queued : Phase::over;  // it may have queued the job all the same
      break;
    case 1:
      env_.count("overflow command hung");
      job.command_fails = true;
      job.command_returns = env_.now() + command_timeout;
      job.phase = env_.one_in(2) ? Phase::queued : Phase::over;
      break;
    case 2:
      job.phase = Phase::over;  // the outer scheduler drops it
      break;
    case 3:
    case 4:
      job.due = env_.within(2 * max_wait);
      break;
    default:
      break;
  }
}

void OuterScheduler::advance(OuterJob& job) {
  if (env_.now() >= job.command_returns) {
    job.command_returns = Time::max();
    const Result<std::string> outcome = job.command_fails ? fail("no such partition") : Result<std::string>{"queued"};
    if (job.request.report(outcome) && job.command_fails) {
      job.failure_told_to = master_.incarnation();
    }
  }
  if (job.phase == Phase::queued && env_.now() >= job.due) {
    env_.trace("the outer job of {} starts", job.address);
    job.phase = Phase::joining;
    job.ends = lifetime_ ? std::optional{env_.now() + *lifetime_} : std::nullopt;
    checker_.add_node(job.joining_address(), job.request.node);
  }
  const bool is_out_of_time = job.ends && env_.now() >= *job.ends;
  if (job.phase == Phase::joining && is_out_of_time) {
    job.phase = Phase::over;
  } else if (job.phase == Phase::joining && env_.now() >= job.due) {
    join(job);
  } else if (job.phase == Phase::running && job.node->is_gone()) {
    job.phase = Phase::over;
    if (is_out_of_time) {
      env_.count("overflow worker out of time");
    }
  } else if (job.phase == Phase::running && env_.happens(Incident::user_action) && env_.one_in(4)) {
    job.node->cancel_outer_job();
  }
}

void OuterScheduler::join(OuterJob& job) {
  job.due = env_.now() + 3s;
  const auto& [node, token_key, command_runs, report] = job.request;
  network_.post({job.joining_address(), token_key, link::Up{.body = link::Join{node, digest(job.address)}}});
  if (env_.one_in(4)) {
    master_.from_worker("an overflow token's holder", token_key, {.body = link::Join{"other", digest("no node")}});
  }
}

void OuterScheduler::receive(const std::string& address, const link::Down& message) {
  const auto job = std::ranges::find(jobs_, address, &OuterJob::joining_address);
  if (job == jobs_.end() || job->phase != Phase::joining) {
    return;
  }
  if (std::holds_alternative<link::Refused>(message.body)) {
    env_.trace("{} is refused", job->address);
    env_.count("overflow worker came too late");
    job->phase = Phase::over;
    return;
  }
  job->phase = Phase::running;
  job->node =
      &nodes_.emplace_back(SimulatedNode::Description{.name = job->request.node,
                                                      .address = job->address,
                                                      .outer_job = {{.ends = job->ends, .idle_time = idle_time}}},
                           env_, network_, checker_);
}

// A worker counts against the limit from when it is sent for until neither its token nor its key lets it in.
void OuterScheduler::check_admission() {
  std::set<std::string> names;
  for (OuterJob& job : jobs_) {
    check_admission(job);
    require(job.is_revoked || names.insert(job.request.node).second, overflow_keeps_its_limits,
            "two workers could be {} at once", job.request.node);
  }
  require(names.size() <= max_workers_, overflow_keeps_its_limits, "{} workers are sent for", names.size());
  if (names.size() == max_workers_) {
    env_.count("overflow at its limit");
  }
}

void OuterScheduler::check_admission(OuterJob& job) {
  const bool token_works = master_.admits(job.request.token_key);
  const bool key_works = master_.admits(digest(job.address));
  const Time gives_up = job.requested + max_wait;
  job.has_joined = job.has_joined || key_works;

  require(!job.is_revoked || !(token_works || key_works), overflow_keeps_its_limits, "{} can get in again",
          job.address);
  if (token_works) {
    require(job.failure_told_to != master_.incarnation(), overflow_keeps_its_limits,
            "the token of {} works after its command failed", job.address);
    require(!checker_.has_had_session(job.address), overflow_keeps_its_limits, "the token of {} works after it joined",
            job.address);
    require(env_.now() < std::max(gives_up, master_up_since_) + time_to_notice, overflow_keeps_its_limits,
            "the token of {} works after max_wait", job.address);
  }
  require(!key_works || !checker_.was_dismissed(job.address), overflow_keeps_its_limits,
          "the key of {} works after it was dismissed", job.address);
  job.is_revoked = !token_works && !key_works;
  require(!job.is_revoked || job.has_joined || job.failure_told_to != 0 || env_.now() >= gives_up,
          overflow_keeps_its_limits, "{} is given up before max_wait", job.address);
}

std::optional<std::string> OuterScheduler::unfinished() const {
  for (const OuterJob& job : jobs_) {
    if (job.phase != Phase::over || !job.is_revoked) {
      return fmt::format("{} {}", job.address, job.is_revoked ? "does not leave" : "can still get in");
    }
  }
  return std::nullopt;
}

}  // namespace allot::faults
