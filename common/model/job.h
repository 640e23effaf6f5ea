#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/array.h"
#include "common/model/demand.h"
#include "common/model/error.h"
#include "common/model/ids.h"
#include "common/model/launch.h"

namespace allot {

struct User {
  Uid uid{};
  Gid gid{};
  std::string name;                 // the uid in digits, if it has no account
  std::vector<std::string> groups;  // by name, for site policy
};

enum class After {
  start,
  success,
  failure,
  end,
  same_task,  // each task waits for the success of the other array's task with its index
};

struct Condition {
  After after = After::success;
  JobRef job;
  Duration delay{};  // from then until the dependent may start

  bool operator==(const Condition&) const = default;
};

// Met when any one of its conditions is.
struct Dependency {
  std::vector<Condition> any_of;

  bool operator==(const Dependency&) const = default;
};

struct MailRequest {
  std::string address;  // empty: the owner
  bool on_begin = false;
  bool on_end = false;
  bool on_failure = false;
  bool on_requeue = false;
  std::vector<std::uint32_t> at_percent_of_limit;
  bool no_notices = false;     // not even the mail that nobody has to ask for
  bool on_time_limit = false;  // it has ended there
  bool on_invalid_dependency = false;
  bool on_stage_out = false;   // only listed: as under Slurm, there is no such mail without a burst buffer
  bool for_each_task = false;  // and not once for its array
};

// What is posted to the site's webhooks. An array counts as one job.
struct NotifyRequest {
  bool on_begin = false;
  bool on_end = false;
  bool on_failure = false;
  bool on_requeue = false;
  bool on_warning = false;  // of idle GPUs, a time limit that is near, or a node that is unreachable

  bool operator==(const NotifyRequest&) const = default;
};

// The one job model. Every dialect translates to this.
struct JobRequest {
  std::string name;
  std::string account;
  Demand demand;
  std::optional<Array> array;

  bool hold = false;
  std::int32_t priority = 0;  // higher goes first, among its owner's jobs only
  std::optional<Time> begin;
  std::vector<Dependency> dependencies;  // all must be met
  bool singleton = false;                // waits for the owner's earlier jobs of the same name
  bool requeue = true;                   // false: it never starts twice
  std::uint32_t retries = 0;             // further attempts after a failure of its own
  bool requeue_on_silence = false;       // it may start again while an attempt that is out of reach still runs

  Launch launch;
  MailRequest mail;
  Labels labels;  // kept and listed, never acted on: comment, wckey, a dialect's own attributes

  std::optional<Time> deadline;        // by which it ends, with its time limit cut short if need be
  std::optional<Duration> least_time;  // that it may be cut to; none: its time limit, or else a minute
  NotifyRequest notify;

  [[nodiscard]] std::uint32_t task_count() const { return array ? array->indices.count() : 1; }
  // After this, what still waits is cancelled.
  [[nodiscard]] std::optional<Time> latest_start() const {
    const Duration needed = least_time.value_or(demand.time_limit.value_or(std::chrono::minutes{1}));
    return deadline ? std::optional{*deadline - needed} : std::nullopt;
  }
};

// How the reason for that begins.
inline constexpr std::string_view missed_deadline = "it could no longer end by its deadline,";

// Accepted whole or not at all. Its jobs get consecutive ids.
struct Submission {
  Payload payload;
  std::vector<JobRequest> jobs;
};

// Refuses what is malformed on any cluster: past a limit, contradictory, or with a NUL bound for exec.
Result<> validate(const Demand& demand);
Result<> validate(const JobRequest& request);
Result<> validate(const Submission& submission);

struct Job {
  JobId id{};
  JobId batch{};  // the first id of its submission
  User owner;
  Time submitted;
  std::string submit_host;
  JobRequest request;

  [[nodiscard]] TaskRange tasks() const { return {id, request.task_count()}; }
  [[nodiscard]] std::optional<std::uint32_t> index_of(JobId task) const;
  // The number that the task's own files and variables have. A script that cancels "its" number cancels the whole array
  // if that is the array's, so an array may give that one to its last task, and the next higher to each of the others.
  [[nodiscard]] JobId shown_number(JobId task) const {
    const bool moved = request.array && request.array->last_has_own_number;
    return moved ? id + (((task - id) + 1) % request.task_count()) : task;
  }
  // "12", or "12_3" in an array.
  [[nodiscard]] std::string task_name(JobId task) const;
  // The tasks of this job that `ref` names.
  [[nodiscard]] TaskSet tasks_named(const JobRef& ref) const;
  // The same where steps are meant: the array's own number is then that of the one task which shows it.
  [[nodiscard]] TaskSet tasks_with_steps(const JobRef& ref) const;
};

}  // namespace allot
