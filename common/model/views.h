#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/job.h"
#include "common/model/node.h"
#include "common/model/run.h"

// What the master tells about jobs, nodes and shares. Every dialect's listings are drawn from these.
namespace allot {

enum class Obstacle {
  none,
  resources,
  priority,  // it would delay a job that is ahead of it
  held,
  dependency,
  begin_time,
  array_limit,
  queue_limit,
  no_shares,
  nodes_unavailable,
  maintenance,
  impossible,  // under today's site file and nodes
};

// One task, or several that are alike because they wait, or ended without running.
struct TaskView {
  TaskSet tasks;
  State state = State::pending;
  Obstacle obstacle = Obstacle::none;
  std::string reason;
  std::optional<Run> run;
  std::optional<Time> ended;
  std::optional<Outcome> outcome;
  Consumption used;                    // so far, while it runs
  std::optional<std::string> account;  // that its run is charged to
  std::uint32_t restarts = 0;          // of one task without a run: the attempts that it has had
  std::optional<Demand> demand;        // of tasks that wait, if it is not their job's
  bool stopping = false;               // its run has been told to stop, or has failed and is clearing up
  std::optional<Duration> gpu_idle;    // for how long none of its cards has worked, if that is known
  std::vector<std::string> notices;    // what its owner should know just now
};

struct JobView {
  Job job;  // of another user: without its arguments, variables and notes
  std::string queue;
  std::optional<Duration> time_limit;  // with the site's defaults
  Tally tally;                         // of all its tasks, listed or not
  std::optional<Time> first_started;
  std::optional<Time> finished;
  std::vector<TaskView> tasks;  // by first task
  // What stands in where the request names no account, or no memory.
  std::string project;
  std::optional<Megabytes> default_memory_per_cpu;
  std::string tier;  // while it is active
};

// A job that is no array and has not run yet, with no more than a table shows. Long queues consist of these.
struct WaitingJob {
  JobId id{};
  std::string name;
  std::string user;
  State state = State::pending;
  std::string reason;
  Resources asked;  // this and the next: with the site's defaults
  std::optional<Duration> time_limit;
  std::string tier;  // empty: normal
};

struct NodeTask {
  JobId job{};
  JobId task{};
  std::string user;
  Resources resources;
  std::string tier;
  bool suspended = false;
  std::optional<Duration> gpu_idle;  // of the whole task, as in TaskView
};

struct NodeView {
  std::string name;
  NodeState state = NodeState::expected;
  std::string reason;
  Hardware hardware;
  Resources free;
  Counts counted;
  Counts free_counted;
  std::vector<std::string> features;  // the site's and the worker's
  Labels attributes;
  std::vector<std::string> queues;
  std::string confinement;  // "cgroup" or "process"; empty until it has joined
  std::vector<NodeTask> tasks;
  GpuFault gpu_fault;
  std::vector<std::string> owners;
  std::string lending;      // with owners: whether other people's jobs may run there now, and why
  std::string power_fault;  // why it did not wake, or did not go to sleep
};

// A branch or leaf of the share tree. Parents come before their children.
struct ShareView {
  std::string name;
  std::string path;  // "physics/amy"
  std::uint32_t depth = 0;
  bool is_user = false;
  double shares = 0;
  double target = 0;       // fraction of the cluster
  double usage = 0;        // fraction of everyone's decayed usage
  double cpu_seconds = 0;  // that usage itself, in weighted cpu seconds
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  // In a forecast only:
  std::optional<double> would_get;  // fraction of the cluster
  std::optional<Duration> reaches_target_in;
};

// The smallest change that would start a job now.
struct Suggestion {
  std::string text;  // "with --time 2h it would start now on g03"
  Demand demand;
};

struct Explanation {
  State state = State::pending;
  Obstacle obstacle = Obstacle::none;
  std::string summary;
  std::vector<std::string> details;
  std::optional<Time> expected_start;
  std::optional<Time> likely_start;  // by the run times of like jobs
  std::optional<Suggestion> suggestion;
};

// A queued job that could never run under a new site file.
struct Stranded {
  JobId job{};
  std::string user;
  std::string reason;
};

}  // namespace allot
