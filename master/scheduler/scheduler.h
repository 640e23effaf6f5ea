#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/model/views.h"
#include "common/model/workload.h"
#include "common/site/site.h"
#include "master/scheduler/queue/dependencies.h"
#include "master/scheduler/types/decisions.h"
#include "master/scheduler/types/node_offer.h"

namespace allot {

struct Admission {
  std::string queue;
  std::vector<std::string> warnings;
};

// How many tasks an order has reached.
struct Affected {
  std::uint64_t waiting = 0;
  std::uint64_t running = 0;
};

// There may be millions, so most are only counted.
struct StrandedJobs {
  std::vector<Stranded> first;
  std::uint64_t more = 0;
};

// Decides which job runs where and when. It has no I/O, clock, thread or randomness: the master and `allot simulate`
// drive the same code. It holds the one table of active jobs. Of a run it keeps only the claim on resources. Events
// only change its state; match() starts jobs. Time may step backwards.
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
  // Keeps jobs out of the windows. When one begins, the caller clears it with stop_runs_in().
  void set_windows(std::vector<Window> windows, Time now);
  // Chooses the nodes of a booking of an amount.
  [[nodiscard]] Result<Window> place_booking(Window booking) const;
  // The running tasks that must go when it begins, if they use all their time.
  [[nodiscard]] std::vector<JobId> runs_in_the_way(const Window& window) const;

  // Refuses what the site's rules forbid or no known node could ever run. The request has passed validate().
  [[nodiscard]] Result<Admission> admit(const JobRequest& request, const User& owner) const;
  // Were no other job waiting, and every run to use its whole limit. None if that leaves it unknown.
  [[nodiscard]] std::optional<Time> earliest_start(const JobRequest& request, const User& owner, Time now) const;
  // `statuses` has every job that its dependencies name.
  void submit(const Job& job, std::span<const DependencyStatus> statuses, Time now);
  // For the waiting tasks of an active job, after admit().
  // With no statuses, its dependencies are as they were, and what was met stays met.
  void edit(const Job& job, std::optional<std::span<const DependencyStatus>> statuses, Time now);
  // Those of `tasks` that wait and ask for something other than their job does, as after a retry or this:
  [[nodiscard]] std::map<JobId, Demand> own_demands(JobId job, const TaskSet& tasks) const;
  // For a waiting task, after admit(). It lasts until the task has ended. Tasks still start in their order.
  void set_own_demand(JobId job, JobId task, Demand demand, Time now);
  // Before an edit that says when it may begin: the delay of a dependency that is met no longer counts.
  void end_delay(JobId job, Time now);
  // For any active job.
  void rename(const Job& job, Time now);

  // These two affect waiting tasks only, and return how many.
  std::uint64_t hold(JobId job, const TaskSet& tasks, Time now);
  std::uint64_t release(JobId job, const TaskSet& tasks, Time now);
  // Ends the waiting tasks, and orders the running ones stopped.
  Affected cancel(JobId job, const TaskSet& tasks, const Outcome& outcome, Time now);
  // Orders the running tasks stopped, and returns how many.
  std::uint64_t stop(const TaskSet& tasks, const Outcome& outcome);
  // Those that it is closed to. They yield to a booking, if their nodes know how.
  void stop_runs_in(const Window& window, const Outcome& outcome);

  // Frees the run's resources. The task waits again if it never began, was interrupted and allows that, or failed and
  // has retries left; then it gets more of what it ran out of. It is charged until `ended`. An unknown run is ignored.
  void end(Run run, const Outcome& outcome, Time ended, Time now);
  // Takes back a run that was given up as lost. False if its task has moved on, or its resources are taken.
  bool adopt(const Run& run, Time now);
  // Likewise for one that failed its task, only so that end() can give it its real outcome. `tally` is as in revive().
  void reopen(const Job& job, const Tally& tally, const Ended& given_up, Time now);
  // The run has a new time limit, or has been suspended or continued.
  void update_run(const Run& run, Time now);
  // Whether its time limit may be so much longer: within its queue's, and without delaying anybody.
  [[nodiscard]] Result<> check_extension(const Run& run, Duration extension, Time now) const;
  // Makes a task that ran wait again, reviving its job if need be. `tally` is the job's, with the task as it ended.
  void revive(const Job& job, const Tally& tally, const Ended& ended, Time now);

  // Starts what can start. Nearly free when nothing has changed. After each start it asks the caller, if that wants to
  // know. Told that there is no room for another, it stops and asks to be woken.
  void match(Time now, const std::function<bool(JobId job)>& has_room_after = {});
  // One failure may cancel a million jobs. From now on only so many ends and dependencies are dealt with, and the rest
  // wait for the next call and for match(). A job stays active until those that depend on it have been told.
  // Returns what was left of the last allowance.
  std::size_t allow_settling(std::size_t steps);
  // Whether some end of its tasks has yet to be told. None of them may be revived meanwhile.
  [[nodiscard]] bool is_settling(JobId job) const;
  // When match() could next decide anything, if no further event comes.
  [[nodiscard]] std::optional<Time> wake_at() const;
  [[nodiscard]] Decisions take_decisions();
  [[nodiscard]] Unsaved take_unsaved();

  [[nodiscard]] const Site& site() const;
  // As at their last submission. Null if they have no jobs and no usage.
  [[nodiscard]] const User* last_seen(Uid uid) const;
  [[nodiscard]] std::uint64_t active_jobs_of(Uid user) const;
  [[nodiscard]] bool is_active(JobId job) const;
  // Whether it is active, and its owner has asked to hear of its beginning or end.
  [[nodiscard]] bool wants_mail(JobId job) const;
  // All the tasks of the active job that has this one. The first is the job's id.
  [[nodiscard]] std::optional<TaskRange> job_with_task(JobId task) const;
  // By id, with its owner's present name. `visit` returns whether to go on.
  void each_active_job(JobId from, const std::function<bool(JobId job, const std::string& user)>& visit) const;
  [[nodiscard]] const std::string& user_of(JobId active_job) const;
  // None if the job is not active.
  [[nodiscard]] std::optional<Tally> tally(JobId job) const;
  // The project in the share tree that an active job counts against; empty if its owner stands at the top.
  [[nodiscard]] std::string project_of(JobId job) const;
  [[nodiscard]] TaskSet waiting_among(JobId job, const TaskSet& tasks) const;
  [[nodiscard]] bool any_waiting(JobId job, const TaskSet& tasks) const;
  // An array's waiting tasks may lie in millions of ranges, so requests deal with them a few at a time. This is
  // TaskSet::cut_after() for those of each state.
  [[nodiscard]] JobId cut_waiting_after(JobId job, JobId from, std::size_t ranges) const;
  [[nodiscard]] std::optional<JobId> first_waiting(JobId job, const TaskSet& tasks) const;
  // Of an active job: its tally, its queue and time limit, and those of `tasks` that wait. Cheap enough for a listing.
  [[nodiscard]] JobView view(JobId job, const TaskSet& tasks, Time now) const;
  // All but its name and user. None if it is not such a job.
  [[nodiscard]] std::optional<WaitingJob> waiting_job(JobId job, Time now) const;
  [[nodiscard]] Explanation explain(JobId job, JobId waiting_task, Time now) const;
  // All but `confinement`.
  [[nodiscard]] std::vector<NodeView> nodes(Time now) const;
  // The nodes, and each run once for each of its nodes.
  [[nodiscard]] std::size_t rows_in_node_list() const;
  // By user and queue. Its cost does not grow with the jobs that wait.
  [[nodiscard]] std::vector<Workload> workloads() const;
  [[nodiscard]] std::vector<TierLoad> tier_loads() const;
  // The provided nodes, present or not, that could run jobs which wait only for resources.
  [[nodiscard]] std::vector<std::string> wanted_nodes(Time now) const;
  [[nodiscard]] std::vector<std::string> nodes_matching(const Selector& selector) const;
  [[nodiscard]] Counts free_counted() const;
  [[nodiscard]] std::vector<ShareView> shares(Time now) const;
  // Today's usage and queue run forward under another site file, with bounded work.
  [[nodiscard]] std::vector<ShareView> forecast(const Site& site, Time now) const;
  [[nodiscard]] StrandedJobs stranded_under(const Site& site) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace allot
