#include "gateway/documents.h"

#include <cmath>
#include <map>

#include "client/library/idle_holders.h"
#include "client/library/job_summary.h"
#include "client/library/objects.h"
#include "client/library/windows.h"
#include "common/text/copy_state.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::gateway {
namespace {

// More would be too thin to see.
constexpr std::size_t most_slices = 32;

Json id_json(std::optional<JobId> id) { return id ? Json(fmt::format("{}", *id)) : Json(); }

// Finer than any chart can show, and a third as long.
Json rounded(double number) { return std::round(number * 1e4) / 1e4; }

Json resources_json(const Resources& resources) {
  return Json::object(
      {{"cpus", resources.cpus.value}, {"memory_mb", resources.memory.value}, {"gpus", in_cards(resources.gpus)}});
}

// What one job holds of a node; on a crowded node, what one user does.
Json slices_json(const NodeView& node, const api::Overview& overview) {
  struct Slice {
    std::uint64_t tasks = 0;
    std::uint64_t spare = 0;
    std::uint64_t suspended = 0;
    Resources held;
    Gpus idle;
  };
  std::map<std::pair<std::string, std::optional<JobId>>, Slice> slices;
  for (const bool by_job : {true, false}) {
    slices.clear();
    for (const NodeTask& task : node.tasks) {
      Slice& slice = slices[{task.user, by_job ? std::optional{task.job} : std::nullopt}];
      ++slice.tasks;
      slice.spare += task.tier == spare_tier ? 1 : 0;
      slice.suspended += task.suspended ? 1 : 0;
      slice.held += task.resources;
      slice.idle += holds_idle_gpus(task, overview) ? task.resources.gpus : Gpus{};
    }
    if (slices.size() <= most_slices) {
      break;
    }
  }
  return transformed(slices, [](const auto& entry) {
    const auto& [key, slice] = entry;
    return Json::object({{"user", printable(key.first)},
                         {"job", id_json(key.second)},
                         {"tasks", slice.tasks},
                         {"spare", slice.spare},
                         {"suspended", slice.suspended},
                         {"idle_gpus", in_cards(slice.idle)},
                         {"allocated", resources_json(slice.held)}});
  });
}

Json node_json(const NodeView& node, const api::Overview& overview) {
  return Json::object({{"name", node.name},
                       {"state", name_of(node.state)},
                       {"reason", printable(node.reason)},
                       {"capacity", resources_json(node.hardware.total())},
                       {"slices", slices_json(node, overview)}});
}

Json workload_json(const Workload& workload) {
  return Json::object({{"user", printable(workload.user)},
                       {"queue", printable(workload.queue)},
                       {"running", workload.running - workload.suspended},
                       {"suspended", workload.suspended},
                       {"pending", workload.pending},
                       {"held", workload.held},
                       {"ready_since", json_of(workload.ready_since)}});
}

Json tier_json(const TierLoad& load) {
  return Json::object({{"name", printable(load.tier)},
                       {"running", load.running - load.suspended},
                       {"suspended", load.suspended},
                       {"pending", load.pending},
                       {"held", load.held},
                       {"allocated", resources_json(load.allocated)}});
}

Json idle_holder_json(const IdleHolder& holder) {
  return Json::object({{"job", id_json(holder.job)},
                       {"user", printable(holder.user)},
                       {"tier", printable(holder.tier)},
                       {"gpus", in_cards(holder.gpus)},
                       {"idle_s", json_of(holder.idle)},
                       {"host_list", compress_hosts(holder.nodes)}});
}

Json share_json(const ShareView& share) {
  return Json::object({{"name", printable(share.name)},
                       {"path", printable(share.path)},
                       {"depth", share.depth},
                       {"kind", share.is_user ? "user" : "project"},
                       {"shares", share.shares},
                       {"target", rounded(share.target)},
                       {"usage", rounded(share.usage)},
                       {"running", share.running},
                       {"waiting", share.waiting}});
}

Json rollout_json(const api::RolloutView& rollout) {
  return Json::object({{"nodes", rollout.nodes},
                       {"host_list", compress_hosts(rollout.nodes)},
                       {"phase", rollout.phase},
                       {"testers", transformed(rollout.testers, printable)},
                       {"portion", rollout.portion}});
}

Json window_json(const Window& window) {
  return Json::object({{"id", window.id},
                       {"start_time", json_of(window.start)},
                       {"end_time", json_of(window.end)},
                       {"host_list", compress_hosts(window.nodes)},
                       {"reason", printable(window.reason)}});
}

// The occurrences are worked out here, since they follow the master's time zone and not the browser's.
Json booking_json(const Window& booking, Time until) {
  const auto occurrence_json = [](const Occurrence& one) {
    return Json::object({{"start_time", json_of(one.start)}, {"end_time", json_of(one.end)}});
  };
  return Json::object({{"name", printable(booking.name)},
                       {"users", transformed(booking.users, printable)},
                       {"start_time", json_of(booking.start)},
                       {"end_time", json_of(booking.end)},
                       {"every", booking.weekly ? Json("week") : Json()},
                       {"host_list", compress_hosts(booking.nodes)},
                       {"extent", booking.extent()},
                       {"occurrences", transformed(occurrences_of(booking, until), occurrence_json)}});
}

Json job_json(const JobView& view) {
  JobSummary job = summary_of(view);
  for (std::string* text : {&job.name, &job.user, &job.queue, &job.tier, &job.account, &job.reason}) {
    *text = printable(*text);
  }
  Tally tally = view.tally;
  tally.running -= tally.suspended;
  auto tasks =
      transformed(all_states, [&](State state) { return Json::Member{name_of(state), tally.*counter_of(state)}; });
  tasks.push_back({"suspended", tally.suspended});
  std::vector<Json::Member> members = job_shape().members(job);
  std::erase_if(members, [](const Json::Member& member) { return member.key == "labels"; });  // they may be large
  members.push_back({"tasks", Json::object(tasks)});
  members.push_back({"suspend_time", json_of(job.suspended_since)});
  members.push_back({"suspended_before_s", json_of(job.suspended_for)});
  members.push_back({"host_list", compress_hosts(job.nodes)});
  return Json::object(members);
}

Json pair_json(const api::PairView& pair) {
  return Json::object({{"master", printable(pair.master_host)},
                       {"host", printable(pair.standby.host)},
                       {"state", name_of(pair.standby.state)},
                       {"since_time", json_of(pair.standby.since)},
                       {"takeover_time", json_of(pair.took_over)},
                       {"etcd_answers", pair.standby.automatic ? Json(pair.standby.etcd_answers) : Json()}});
}

Json moment_json(const api::Moment& moment) {
  const bool any_started = moment.waits > 0;
  return Json::object(
      {{"time", json_of(moment.time)},
       {"cpus", rounded(moment.cpus)},
       {"memory", rounded(moment.memory)},
       {"gpus", rounded(moment.gpus)},
       {"running", rounded(moment.running)},
       {"pending", rounded(moment.pending)},
       {"started", moment.waits},
       {"mean_wait_s", any_started ? rounded(moment.wait_seconds / static_cast<double>(moment.waits)) : Json()},
       {"longest_wait_s", any_started ? json_of(moment.longest_wait) : Json()},
       {"shares", transformed(moment.shares, [](const api::SharePoint& share) {
          return Json::object(
              {{"path", printable(share.path)}, {"target", rounded(share.target)}, {"usage", rounded(share.usage)}});
        })}});
}

}  // namespace

Json overview_json(const api::Overview& overview) {
  const auto counted_json = [&](const auto& entry) {
    const auto free = overview.free_counted.find(entry.first);
    return Json::object({{"name", printable(entry.first)},
                         {"capacity", entry.second},
                         {"allocated", entry.second - (free == overview.free_counted.end() ? 0 : free->second)}});
  };
  // A day more than the page draws, since a browser's days may end later.
  const Time horizon = days_ahead(overview.now).back() + std::chrono::days{1};
  const auto with_occurrences = [&](const Window& booking) { return booking_json(booking, horizon); };
  return Json::object(
      {{"name", printable(overview.name)},
       {"time", json_of(overview.now)},
       {"capacity", resources_json(overview.capacity)},
       {"allocated", resources_json(overview.allocated)},
       {"resources", transformed(overview.counted, counted_json)},
       {"nodes", transformed(overview.nodes, [&](const NodeView& node) { return node_json(node, overview); })},
       {"queues", transformed(overview.queues, printable)},
       {"workloads", transformed(overview.workloads, workload_json)},
       {"tiers", transformed(overview.tiers, tier_json)},
       {"idle_gpus", transformed(idle_holders(overview), idle_holder_json)},
       {"bookings", transformed(overview.bookings, with_occurrences)},
       {"shares", transformed(overview.shares, share_json)},
       {"standby", overview.pair ? pair_json(*overview.pair) : Json()},
       {"rollouts", transformed(overview.rollouts, rollout_json)},
       {"maintenance", transformed(overview.windows, window_json)}});
}

Json jobs_json(const api::JobPage& page) {
  return Json::object({{"jobs", transformed(page.jobs, job_json)}, {"more_from", id_json(page.more_from)}});
}

Json why_json(const Explanation& why) {
  return Json::object({{"state", name_of(why.state)},
                       {"summary", printable(why.summary)},
                       {"details", transformed(why.details, printable)},
                       {"likely_start_time", json_of(why.likely_start)},
                       {"expected_start_time", json_of(why.expected_start)},
                       {"suggestion", why.suggestion ? Json(printable(why.suggestion->text)) : Json()}});
}

Json history_json(const api::History& history) {
  return Json::object({{"from", json_of(history.from)},
                       {"to", json_of(history.to)},
                       {"step_s", json_of(history.step)},
                       {"steps", transformed(history.moments, moment_json)}});
}

}  // namespace allot::gateway
