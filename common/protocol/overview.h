#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/standby.h"
#include "common/model/views.h"
#include "common/model/workload.h"

// What the dashboard, the metrics and `allot top` ask of the master. No reply has room for a script, arguments or an
// environment, and none costs more when the queue is long.
namespace allot::api {

// The present

struct Bucket {
  Duration up_to{};
  std::uint64_t count = 0;  // with those of the buckets before it
};

struct Histogram {
  std::vector<Bucket> buckets;
  std::uint64_t count = 0;
  double sum_seconds = 0;
};

// Since the master started.
struct Statistics {
  Time since;
  std::uint64_t started = 0;  // these five count tasks
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t requeued = 0;
  Histogram waits;  // from when a job was ready until its first task started
  Histogram decisions;
  Histogram commits;
  std::uint64_t preempted = 0;  // attempts, and what they had held
  double lost_cpu_seconds = 0;
  double lost_gpu_seconds = 0;
};

struct RolloutView {
  std::vector<std::string> nodes;
  std::string phase;  // as the site file spells it
  std::vector<std::string> testers;
  double portion = 0;
};

// A master and its standby.
struct PairView {
  std::string master_host;
  StandbyView standby;
  std::optional<Time> took_over;  // when this master did
  std::uint64_t takeovers = 0;
  bool master_has_worker = false;  // without one, its host's users have no way to the other master
};

struct Overview {
  std::string name;
  Time now;
  std::vector<NodeView> nodes;
  Resources capacity;  // of the nodes that have joined and are not down
  Resources allocated;
  Counts counted;
  Counts free_counted;
  std::vector<std::string> queues;
  std::vector<Workload> workloads;
  std::vector<ShareView> shares;
  std::vector<RolloutView> rollouts;
  std::vector<Window> windows;
  Statistics statistics;
  std::vector<Window> bookings;
  std::vector<TierLoad> tiers;              // the highest first
  std::optional<Duration> idle_gpus_after;  // from when the site calls a job's cards idle; none: never
  std::optional<PairView> pair;
};

struct ReadOverview {
  using Reply = Overview;
};

// The past. The master also stores Moment and SharePoint.

struct SharePoint {
  std::string path;
  double target = 0;
  double usage = 0;
};

// One step of a chart. Amounts are means over its samples.
struct Moment {
  Time time;  // when the step begins
  std::uint32_t samples = 0;
  double cpus = 0;  // these three: the fraction that is allocated
  double memory = 0;
  double gpus = 0;
  double running = 0;
  double pending = 0;
  std::uint64_t waits = 0;  // jobs that started
  double wait_seconds = 0;  // in all
  Duration longest_wait{};
  std::vector<SharePoint> shares;  // at the last sample; of a large tree, its largest branches
};

enum class Span { hour, day, week, month };

struct History {
  Time from;
  Time to;
  Duration step{};
  std::vector<Moment> moments;  // in order; none for a step in which the master was away
};

struct ReadHistory {
  using Reply = History;
  Span span = Span::hour;
};

// A stretch of a run, summed over its nodes.
struct UsePoint {
  Time from;
  Time to;
  double cpus = 0;   // mean
  Megabytes memory;  // peak
  double gpus = 0;
  Megabytes gpu_memory;
};

struct JobUsage {
  JobId task{};
  Resources held;
  std::vector<UsePoint> points;  // in order; none before the first heartbeat, or if the master no longer has them
};

// Of a task's latest attempt. Of an array, the first of the named tasks that the master has points of.
struct ReadJobUsage {
  using Reply = JobUsage;
  JobRef job;
};

// The dashboard itself

struct Dashboard {
  std::string address;  // as bound: "127.0.0.1:7119", "[::]:7119"
  std::string host;     // the name that browsers use, if it is not the address or the master's host name
  std::string token;
  std::string certificate;  // these two are files on the master's host; empty: no TLS
  std::string key;
  std::string notebook_port;  // on the same address
};

// Starts it, unless it runs. Only an admin may set any member, or start it after an admin has closed it.
struct OpenDashboard {
  using Reply = Dashboard;
  std::string listen;  // ADDRESS[:PORT], where port 0 picks one; empty: as before, or loopback
  std::string host;
  bool new_token = false;
  std::optional<std::string> certificate;  // none: as before; empty: no TLS
  std::string key;
  std::string notebook_port;  // empty: as before, or the next after its own
};

struct DashboardClosed {};

struct CloseDashboard {
  using Reply = DashboardClosed;
};

}  // namespace allot::api
