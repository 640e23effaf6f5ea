#include "master/core/runs/lost_nodes.h"

#include <algorithm>
#include <set>

#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/core/effects/mail.h"
#include "master/core/effects/posts.h"

namespace allot {
namespace {

constexpr std::size_t most_fences_at_once = 16;
// For a warning signal at the limit, and for SIGKILL to take effect.
constexpr Duration time_to_die = std::chrono::seconds{3};

// Clocks run at slightly different rates.
Duration with_drift(Duration span) { return span + (span / 1000); }

}  // namespace

void LostNodes::on_lost(const std::string& name, Time now) {
  runs_.node_departed(name, now);  // it may have had no session since the master started
  // Overflow workers come and go.
  if (const bool has_jobs = !runs_.awaited_from(name).empty(); has_jobs || nodes_.lender_of(name) == nullptr) {
    outbox_.alerts.push_back({.event = "node_lost",
                              .node = name,
                              .text = fmt::format("is unreachable{}: nothing has been heard from it for {}. Restart "
                                                  "its worker, or if it is off for good run `allot nodes remove`",
                                                  has_jobs ? ", and may still be running jobs" : "",
                                                  format_duration(scheduler_.site().node_timeout))});
  }
  losses_[name] = {.since = now, .next_fence = now};
  next_review_ = now;
}

void LostNodes::advance(Time now) {
  const Duration interval = nodes_.heartbeat_interval();
  if (now < next_review_ && next_review_ <= now + interval) {
    return;
  }
  next_review_ = now + interval;
  for (auto loss = losses_.begin(); loss != losses_.end();) {
    loss = review(loss->first, loss->second, now) ? std::next(loss) : losses_.erase(loss);
  }
}

std::optional<Time> LostNodes::wake_at() const { return losses_.empty() ? std::nullopt : std::optional{next_review_}; }

bool LostNodes::review(const std::string& name, Loss& loss, Time now) {
  const Node* node = nodes_.find(name);
  if (node == nullptr || !node->lost) {
    return false;
  }
  mark_runs(name, now);
  for (const JobId task : runs_.awaited_from(name)) {
    const LiveRun& live = *runs_.find(task);
    if (over_by(live, {name, live.unreachable_since(name).value_or(now)}).value_or(Time::max()) <= now) {
      runs_.give_up(task, name, fmt::format("node {} was lost, and the job's time there has run out", name), now);
    }
  }
  if (!runs_.awaited_from(name).empty()) {
    fence(*node, loss, now);
    return true;
  }
  if (NodeLender* lender = nodes_.lender_of(name)) {
    lender->release(name, "it is lost", now);
  }
  return false;
}

// Gives up those that may run twice. The others stay, and people hear of each once.
void LostNodes::mark_runs(const std::string& name, Time now) {
  const Site& site = scheduler_.site();
  std::map<std::string, std::vector<std::string>> jobs_by_address;
  std::map<Uid, std::pair<User, std::vector<std::string>>> jobs_to_post;
  for (const JobId task : runs_.awaited_from(name)) {
    const bool is_new = runs_.mark_unreachable(task, name, now);
    if (!is_new && !site.requeue_on_silence) {
      continue;
    }
    const Job job = records_.job(runs_.find(task)->run().job).job;
    if (job.request.requeue && (job.request.requeue_on_silence || site.requeue_on_silence)) {
      const std::string silence = format_duration(site.node_timeout);
      runs_.give_up(task, name, fmt::format("node {} was lost: nothing was heard from it for {}", name, silence), now);
    } else if (is_new) {
      jobs_by_address[mail_address_of(job)].push_back(job.task_name(task));
      if (job.request.notify.on_warning) {
        jobs_to_post.try_emplace(job.owner.uid, job.owner, std::vector<std::string>{})
            .first->second.second.push_back(job.task_name(task));
      }
    }
  }
  for (const auto& [uid, theirs] : jobs_to_post) {
    outbox_.posts.push_back(post_of_unreachable_jobs(site, theirs.first, name, theirs.second, now));
  }
  if (!jobs_by_address.empty()) {
    tell_people(name, jobs_by_address);
  }
}

void LostNodes::tell_people(const std::string& name,
                            const std::map<std::string, std::vector<std::string>>& jobs_by_address) {
  const Site& site = scheduler_.site();
  std::vector<std::string> all;
  for (const auto& [address, jobs] : jobs_by_address) {
    outbox_.mail.push_back(mail_of_unreachable_jobs(site, address, name, jobs));
    all.insert(all.end(), jobs.begin(), jobs.end());
  }
  outbox_.log.push_back(fmt::format("node {} is unreachable, and may still run {}", name, counted(all.size(), "job")));
  for (const std::string& admin : addresses_of_admins(site, host_.facts())) {
    outbox_.mail.push_back(mail_of_unreachable_node(site, admin, name, all));
  }
}

// A node enforces both limits by itself. It begins no run after it has been silent for so long, but for a prolog.
std::optional<Time> LostNodes::over_by(const LiveRun& live, const UnreachablePart& part) const {
  const Site& site = scheduler_.site();
  const Node* node = nodes_.find(part.node);
  std::optional<Time> stopped = node != nullptr ? node->stored.leaves_at : std::nullopt;
  if (const auto limit = live.enforced_limit()) {
    const Duration prolog = site.hooks.prolog.empty() ? Duration{} : site.hooks.timeout;
    stopped = sooner(stopped, live.stored.began_by.value_or(part.since + prolog) + with_drift(*limit));
  }
  return stopped ? std::optional{*stopped + site.kill_grace + time_to_die} : std::nullopt;
}

// The host of an overflow worker is not ours to switch off.
bool LostNodes::can_fence(const std::string& name) const {
  const Node* node = nodes_.find(name);
  return !scheduler_.site().hooks.fence.empty() && nodes_.lender_of(name) == nullptr && node != nullptr &&
         !node->has_untrusted_name(host_.facts());
}

void LostNodes::fence(const Node& node, Loss& loss, Time now) {
  if (!can_fence(node.name()) || node.session || loss.is_being_fenced || now < loss.next_fence ||
      fences_running_ >= most_fences_at_once) {
    return;
  }
  const Hooks& hooks = scheduler_.site().hooks;
  loss.is_being_fenced = true;
  ++fences_running_;
  outbox_.node_commands.push_back(
      {.node = node.name(), .occasion = loss.since, .command = hooks.fence, .timeout = hooks.timeout});
  outbox_.log.push_back(fmt::format("node {} is being fenced", node.name()));
}

void LostNodes::on_fenced(const NodeCommand& order, const Result<std::string>& outcome, Time now) {
  --fences_running_;
  next_review_ = now;
  outbox_.log.push_back(outcome ? fmt::format("node {} was fenced", order.node)
                                : fmt::format("node {} could not be fenced: {}", order.node, outcome.error().cause));
  // If the node has been back meanwhile, its runs may have begun after the power was cut.
  const auto found = losses_.find(order.node);
  const Node* node = nodes_.find(order.node);
  if (found == losses_.end() || found->second.since != order.occasion || node == nullptr || !node->lost) {
    return;
  }
  Loss& loss = found->second;
  loss.is_being_fenced = false;
  if (outcome) {
    runs_.node_gone(order.node, fmt::format("node {} was lost, and has been fenced", order.node), now);
  } else {
    if (!std::exchange(loss.fence_has_failed, true)) {
      outbox_.alerts.push_back(
          {.event = "fence_failed", .node = order.node, .text = "could not be fenced; the master's log says why"});
    }
    loss.next_fence = now + scheduler_.site().node_timeout;
  }
}

std::string LostNodes::reason_of(const LiveRun& live) const {
  if (live.stored.unreachable.empty()) {
    const std::vector<std::string> absent = runs_.absent_nodes(live);
    return absent.empty() ? "" : fmt::format("node {} is not answering", compress_hosts(absent));
  }
  const Job job = records_.job(live.run().job).job;
  return fmt::format("node {} is unreachable, and may still be running it; if you know that it is not: `allot {} {}`",
                     compress_hosts(transformed(live.stored.unreachable, &UnreachablePart::node)),
                     job.request.requeue && !live.is_cancelled() ? "requeue" : "cancel --force",
                     job.task_name(live.run().id.task));
}

std::vector<std::string> LostNodes::prospects_of(const LiveRun& live) const {
  std::vector<std::string> lines;
  for (const UnreachablePart& part : live.stored.unreachable) {
    const auto over = over_by(live, part);
    lines.push_back(fmt::format("it waits until {} is back, {}or an admin runs `allot nodes remove {}`", part.node,
                                over ? fmt::format("its time there runs out at {}, ", format_time(*over)) : "",
                                part.node));
    if (const auto loss = losses_.find(part.node); loss != losses_.end() && can_fence(part.node)) {
      lines.push_back(
          !loss->second.fence_has_failed
              ? fmt::format("{} is being fenced", part.node)
              : fmt::format("{} could not be fenced, which is tried again; the master's log says why", part.node));
    }
  }
  return lines;
}

}  // namespace allot
