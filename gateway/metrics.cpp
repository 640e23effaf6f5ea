#include "gateway/metrics.h"

#include <algorithm>
#include <array>
#include <map>

#include "client/library/idle_holders.h"
#include "common/model/sums.h"
#include "common/text/copy_state.h"
#include "common/text/strings.h"

namespace allot::gateway {
namespace {

class Exposition {
 public:
  using Tags = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // The samples that follow are of this metric.
  Exposition& metric(std::string_view name, std::string_view help, std::string_view type = "gauge") {
    name_ = fmt::format("allot_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
    return *this;
  }

  void sample(auto value, Tags tags = {}, std::string_view suffix = {}) {
    std::vector<std::string> pairs;
    for (const auto& [name, text] : tags) {
      pairs.push_back(fmt::format("{}=\"{}\"", name, backslashed(printable(text), "\\\"")));
    }
    text_ += fmt::format("{}{}{} {}\n", name_, suffix, pairs.empty() ? "" : "{" + join(pairs, ",") + "}", value);
  }

  void histogram(std::string_view name, std::string_view help, const api::Histogram& observed) {
    metric(name, help, "histogram");
    for (const api::Bucket& bucket : observed.buckets) {
      sample(bucket.count, {{"le", fmt::format("{}", in_seconds(bucket.up_to))}}, "_bucket");
    }
    sample(observed.count, {{"le", "+Inf"}}, "_bucket");
    sample(observed.sum_seconds, {}, "_sum");
    sample(observed.count, {}, "_count");
  }

  std::string take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

struct Measure {
  std::string_view name;
  std::string_view what;
  double (*of)(const Resources&);
};

constexpr std::array<Measure, 3> measures{{
    {"cpus", "Cpus", [](const Resources& some) { return static_cast<double>(some.cpus.value); }},
    {"memory_bytes", "Memory", [](const Resources& some) { return static_cast<double>(some.memory.value) * 0x1p20; }},
    {"gpus", "GPUs", [](const Resources& some) { return in_cards(some.gpus); }},
}};

void add_nodes(Exposition& out, const api::Overview& overview) {
  out.metric("nodes", "Nodes in each state.");
  for (const NodeState state : all_node_states) {
    out.sample(std::ranges::count(overview.nodes, state, &NodeView::state), {{"state", name_of(state)}});
  }
  out.metric("node_state", "1, for the state that a node is in.");
  for (const NodeView& node : overview.nodes) {
    out.sample(1, {{"node", node.name}, {"state", name_of(node.state)}});
  }
  out.metric("maintenance_windows", "Maintenance windows that are under way or planned.")
      .sample(overview.windows.size());
}

void add_pair(Exposition& out, const api::PairView& pair) {
  const StandbyView& standby = pair.standby;
  out.metric("standby_state", "1 for the state that the standby's copy is in, and 0 for the others.");
  for (const CopyState state : all_copy_states) {
    out.sample(state == standby.state ? 1 : 0, {{"state", name_of(state)}});
  }
  out.metric("standby_state_time_seconds", "When it entered that state.").sample(unix_seconds(standby.since));
  out.metric("master_info", "1, with the hosts of the master and its standby.")
      .sample(1, {{"master", pair.master_host}, {"standby", standby.host}});
  out.metric("takeovers_total", "How often a standby has become the master.", "counter").sample(pair.takeovers);
  if (standby.automatic) {
    out.metric("etcd_up", "1 if etcd answers the master.").sample(standby.etcd_answers ? 1 : 0);
  }
}

void add_bookings(Exposition& out, const api::Overview& overview) {
  out.metric("bookings", "Bookings that are under way or planned.").sample(overview.bookings.size());
  const auto add = [&](std::string_view name, std::string_view help, Time Window::* time) {
    out.metric(name, help);
    for (const Window& booking : overview.bookings) {
      out.sample(unix_seconds(booking.*time), {{"booking", booking.name}});
    }
  };
  add("booking_start_time_seconds", "When a booking began, or next begins.", &Window::start);
  add("booking_end_time_seconds", "When it then ends.", &Window::end);
}

void add_idle_gpus(Exposition& out, const api::Overview& overview) {
  struct Idle {
    Gpus gpus;
    Duration longest{};
  };
  std::map<std::pair<std::string_view, std::string_view>, Idle> by_node_and_user;
  for (const NodeView& node : overview.nodes) {
    for (const NodeTask& task : node.tasks) {
      if (task.resources.gpus && task.gpu_idle) {
        Idle& idle = by_node_and_user[{node.name, task.user}];
        idle.gpus += holds_idle_gpus(task, overview) ? task.resources.gpus : Gpus{};
        idle.longest = std::max(idle.longest, *task.gpu_idle);
      }
    }
  }
  out.metric("idle_gpus", "GPUs that a user holds on a node, and has not used for as long as the site warns at.");
  for (const auto& [key, idle] : by_node_and_user) {
    out.sample(in_cards(idle.gpus), {{"node", key.first}, {"user", key.second}});
  }
  out.metric("gpu_idle_seconds", "For how long the cards of a user's job on a node have not worked, at most.");
  for (const auto& [key, idle] : by_node_and_user) {
    out.sample(in_seconds(idle.longest), {{"node", key.first}, {"user", key.second}});
  }
}

void add_resources(Exposition& out, const api::Overview& overview) {
  for (const auto& [name, what, of] : measures) {
    out.metric(name, fmt::format("{} of the nodes that are up.", what)).sample(of(overview.capacity));
    out.metric(fmt::format("allocated_{}", name), fmt::format("{} that jobs hold on those nodes.", what))
        .sample(of(overview.allocated));
    out.metric(fmt::format("node_{}", name), fmt::format("{} of a node.", what));
    for (const NodeView& node : overview.nodes) {
      out.sample(of(node.hardware.total()), {{"node", node.name}});
    }
    out.metric(fmt::format("node_allocated_{}", name), fmt::format("{} that jobs hold on a node.", what));
    for (const NodeView& node : overview.nodes) {
      out.sample(of(held_on(node)), {{"node", node.name}});
    }
  }
  out.metric("resources", "What the cluster has of a counted resource, such as a licence.");
  for (const auto& [name, amount] : overview.counted) {
    out.sample(amount, {{"resource", name}});
  }
  out.metric("free_resources", "What is free of a counted resource.");
  for (const auto& [name, amount] : overview.free_counted) {
    out.sample(amount, {{"resource", name}});
  }
}

// Of a Workload or a TierLoad.
std::array<std::pair<std::string_view, std::uint64_t>, 4> counts_by_state(const auto& load) {
  return {{{"running", load.running - load.suspended},
           {"suspended", load.suspended},
           {"pending", load.pending},
           {"held", load.held}}};
}

void add_tiers(Exposition& out, const api::Overview& overview) {
  out.metric("tier_jobs", "Active jobs of a tier.");
  for (const TierLoad& load : overview.tiers) {
    for (const auto& [state, count] : counts_by_state(load)) {
      out.sample(count, {{"tier", load.tier}, {"state", state}});
    }
  }
  for (const auto& [name, what, of] : measures) {
    out.metric(fmt::format("tier_allocated_{}", name), fmt::format("{} that the jobs of a tier hold.", what));
    for (const TierLoad& load : overview.tiers) {
      out.sample(of(load.allocated), {{"tier", load.tier}});
    }
  }
}

void add_queue(Exposition& out, const api::Overview& overview) {
  const Workload all = sum_of(overview.workloads);
  out.metric("jobs", "Active jobs in each state. Each task of an array counts.");
  for (const auto& [state, count] : counts_by_state(all)) {
    out.sample(count, {{"state", state}});
  }
  out.metric("user_jobs", "Active jobs of a user in a queue.");
  for (const Workload& workload : overview.workloads) {
    for (const auto& [state, count] : counts_by_state(workload)) {
      out.sample(count, {{"user", workload.user}, {"queue", workload.queue}, {"state", state}});
    }
  }
  out.metric("longest_wait_seconds", "For how long a job that is next in its line has been ready, at most.")
      .sample(std::max(in_seconds(overview.now - all.ready_since.value_or(overview.now)), 0.0));
}

void add_shares(Exposition& out, const api::Overview& overview) {
  const auto add = [&](std::string_view name, std::string_view help, double ShareView::* fraction) {
    out.metric(name, help);
    for (const ShareView& share : overview.shares) {
      out.sample(share.*fraction, {{"path", share.path}, {"kind", share.is_user ? "user" : "project"}});
    }
  };
  add("share_target_ratio", "The part of the cluster that its shares give a user or project.", &ShareView::target);
  add("share_usage_ratio", "A user's or project's part of all recent usage.", &ShareView::usage);
}

void add_statistics(Exposition& out, const api::Statistics& counted) {
  out.metric("master_start_time_seconds", "When the master started, and so its counters did.")
      .sample(unix_seconds(counted.since));
  out.metric("jobs_started_total", "Attempts that have started.", "counter").sample(counted.started);
  out.metric("jobs_ended_total", "Attempts that have ended, and jobs that ended without one.", "counter");
  out.sample(counted.completed, {{"outcome", "completed"}});
  out.sample(counted.failed, {{"outcome", "failed"}});
  out.sample(counted.cancelled, {{"outcome", "cancelled"}});
  out.sample(counted.requeued, {{"outcome", "requeued"}});
  out.metric("jobs_preempted_total", "Attempts that were ended to make room.", "counter").sample(counted.preempted);
  out.metric("lost_cpu_seconds_total", "The cpus of those attempts, times how long they were held.", "counter")
      .sample(counted.lost_cpu_seconds);
  out.metric("lost_gpu_seconds_total", "The GPUs of those attempts, times how long they were held.", "counter")
      .sample(counted.lost_gpu_seconds);
  out.histogram("wait_seconds", "From when a job was ready until its first task started.", counted.waits);
  out.histogram("decision_latency_seconds", "Scheduling, in a turn that changed something.", counted.decisions);
  out.histogram("commit_latency_seconds", "Writing a turn's changes to disk, with the fsync.", counted.commits);
}

}  // namespace

std::string metrics_text(const api::Overview& overview) {
  Exposition out;
  out.metric("cluster_info", "1, with the cluster's name.").sample(1, {{"name", overview.name}});
  add_nodes(out, overview);
  if (overview.pair) {
    add_pair(out, *overview.pair);
  }
  add_resources(out, overview);
  add_idle_gpus(out, overview);
  add_bookings(out, overview);
  add_queue(out, overview);
  add_tiers(out, overview);
  add_shares(out, overview);
  add_statistics(out, overview.statistics);
  return out.take();
}

}  // namespace allot::gateway
