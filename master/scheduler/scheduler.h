#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/model/views.h"
#include "common/model/workload.h"
#include "common/site/site.h"
#include "master/scheduler/records.h"

namespace allot {

enum class Presence {
  on_call,   // it could be started
  paused,    // but not just now
  sent_for,  // it is in the other cluster's queue
  joined,
};

// A node that is a job of another cluster. Until it has joined, its offer is what can be expected of it.
struct OverflowWorker {
  Presence presence = Presence::on_call;
  std::string status;                   // in words: "submitted at 12:00"
  std::optional<Duration> longest_job;  // that a new one could run
  std::optional<Time> leaves_at;        // no job may be running then

  bool operator==(const OverflowWorker&) const = default;
};

// A node that has joined, or an overflow worker that could. One that is only declared comes from the site file.
struct NodeOffer {
  std::string name;
  Hardware hardware;
  bool connected = false;  // and reconciled
  std::string drained;     // the reason, if it takes no new jobs
  std::vector<std::uint32_t> busy_cards;
  std::optional<Uid> only_user;
  std::optional<OverflowWorker> overflow;

  bool operator==(const NodeOffer&) const = default;
};

struct Admission {
  std::string queue;
  std::vector<std::string> warnings;
};

// What has become of the tasks that dependencies name. Only one on the same task needs to know of every end; for any
// other, one failure among the tasks that it names is as good as all.
struct Precedent {
  JobId job{};
  std::uint32_t task_count = 1;
  std::optional<Indices> indices;
  TaskSet succeeded;
  TaskSet unsuccessful;
};

struct JobFinished {
  JobId job{};
  Tally tally;
  std::string queue;
  std::optional<Time> first_started;
  Time time;
};

// All that has been decided since the last one was taken. The caller saves it, and only then acts on it.
struct Decisions {
  std::vector<Ended> ended;  // to be saved before `started`: a task can be in both
  std::vector<Run> started;
  std::vector<JobId> began;     // jobs whose first task is in `started`
  std::vector<Duration> waits;  // for each of those, how long it had been ready
  std::vector<JobId> moved_on;  // jobs with a task that has started or been adopted
  std::vector<JobFinished> finished;
};

// What a restart would need, as it stands after all the decisions so far. The caller saves it along with them.
struct Unsaved {
  std::vector<Progress> obsolete;  // where finished jobs had slices past their first; to be erased first
  std::vector<Progress> progress;
  std::vector<UsageRecord> usage;
};

// Decides which job runs where and when. It has no I/O, clock, thread or randomness: the master and `allot simulate`
// drive the same code. Events only change its state; match() starts jobs. Time may step backwards.
class Scheduler {
 public:
  Scheduler(Site site, Time now);
  Scheduler(Scheduler&& other) noexcept;
  Scheduler& operator=(Scheduler&& other) noexcept;
  ~Scheduler();

  // After a restart: nodes, then usage, then jobs by id. A run on an unknown or shrunken node is kept.
  void restore(const UsageRecord& usage);
  void restore(const Job& job, std::span<const Progress> slices, std::span<const Run> runs);

  void configure(Site site, Time now);
  void update_node(const NodeOffer& node, Time now);
  void remove_node(const std::string& name, Time now);  // once its runs have ended
  // Keeps jobs out of the windows. Stopping those that are still running when one begins is up to the caller.
  void set_windows(std::vector<Window> windows, Time now);

  // Refuses what the site's rules forbid or no known node could ever run. The request has passed validate().
  [[nodiscard]] Result<Admission> admit(const JobRequest& request, const User& owner) const;
  // `precedents` has every job that its dependencies name.
  void submit(const Job& job, std::span<const Precedent> precedents, Time now);
  // For the waiting tasks of an active job, after admit().
  void edit(const Job& job, std::span<const Precedent> precedents, Time now);

  // These three affect waiting tasks only, and return how many.
  std::uint64_t hold(JobId job, const TaskSet& tasks, Time now);
  std::uint64_t release(JobId job, const TaskSet& tasks, Time now);
  std::uint64_t cancel(JobId job, const TaskSet& tasks, const Outcome& outcome, Time now);

  // Frees the run's resources. The task waits again if it was interrupted and allows that, or failed and has retries
  // left. It is charged until `ended`. An unknown run is ignored.
  void end(RunId run, const Outcome& outcome, Time ended, Time now);
  // Takes back a run that was given up as lost. False if its task has moved on, or its resources are taken.
  bool adopt(const Run& run, Time now);
  void set_time_limit(RunId run, std::optional<Duration> limit, Time now);
  // Makes a finished task wait again, reviving its job if need be. `tally` is the job's, with the task as it ended.
  void revive(const Job& job, const Tally& tally, JobId task, State ended_as, Attempt next_attempt, Time now);

  // Starts what can start. Nearly free when nothing has changed. If it stops at `most_starts`, it asks to be woken.
  void match(Time now, std::size_t most_starts = SIZE_MAX);
  // When match() could decide otherwise although no event has come.
  [[nodiscard]] std::optional<Time> wake_at() const;
  [[nodiscard]] Decisions take_decisions();
  [[nodiscard]] Unsaved take_unsaved();

  [[nodiscard]] const Site& site() const;
  [[nodiscard]] std::uint64_t active_jobs_of(Uid user) const;
  // None if the job is not active.
  [[nodiscard]] std::optional<Tally> tally(JobId job) const;
  // The project in the share tree that an active job counts against; empty if its owner stands at the top.
  [[nodiscard]] std::string project_of(JobId job) const;
  [[nodiscard]] TaskSet waiting_tasks(JobId job) const;
  [[nodiscard]] TaskSet waiting_among(JobId job, const TaskSet& tasks) const;
  [[nodiscard]] bool any_waiting(JobId job, const TaskSet& tasks) const;
  // Of an active job: all but `job` itself and the tasks that are running or finished. Cheap enough for a listing.
  [[nodiscard]] JobView view(JobId job, Time now) const;
  [[nodiscard]] Explanation explain(JobId job, JobId waiting_task, Time now) const;
  // All but `confinement`.
  [[nodiscard]] std::vector<NodeView> nodes(Time now) const;
  // By user and queue. Its cost does not grow with the jobs that wait.
  [[nodiscard]] std::vector<Workload> workloads() const;
  // The overflow workers, present or not, that jobs which wait only for room have a use for.
  [[nodiscard]] std::vector<std::string> wanted_workers(Time now) const;
  [[nodiscard]] Counts free_counted() const;
  [[nodiscard]] std::vector<ShareView> shares(Time now) const;
  // Today's usage and queue run forward under another site file, with bounded work.
  [[nodiscard]] std::vector<ShareView> forecast(const Site& site, Time now) const;
  [[nodiscard]] std::vector<Stranded> stranded_under(const Site& site) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace allot
