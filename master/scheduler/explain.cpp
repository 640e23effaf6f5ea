#include "master/scheduler/explain.h"

#include <algorithm>
#include <map>

#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/scheduler/plan/likely_start.h"
#include "master/scheduler/plan/matchmaker.h"
#include "master/scheduler/plan/provisioning.h"
#include "master/scheduler/policy/refusal.h"

namespace allot::scheduling {
namespace {

constexpr std::size_t most_named = 3;

const Window* window_hindering(const Need& need, const Inventory& inventory, Time now) {
  const Time end = deadline_of(now, need.time_limit);
  NodeSet clear = inventory.available_or_asleep();
  const Window* first = nullptr;
  for (const NodeIndex node : need.nodes& clear) {
    if (const auto [left, window] = inventory.unbooked(node, inventory[node].free, now, end, need.pass);
        window != nullptr) {
      clear.put(node, left != nullptr);
      first = first == nullptr || window->start < first->start ? window : first;
    }
  }
  const auto free_on = [&](NodeIndex node) { return &inventory[node].free; };
  const NodeSet with_room = inventory.vacant() | inventory.asleep();
  const bool decisive =
      first != nullptr && (!place_on_empty(need, clear, inventory) ||
                           place(need, {with_room, free_on, inventory.shared_free().counted}, inventory));
  return decisive ? first : nullptr;
}

// What is wrong with the GPUs of a node, if the job could run there but for that, and nowhere else.
std::optional<std::string> gpu_fault_hindering(const Need& need, const Inventory& inventory) {
  std::map<NodeIndex, NodeResources> working;
  for (const NodeIndex node : need.nodes & inventory.available()) {
    if (!inventory[node].offer->gpu_fault.reason.empty()) {
      working[node] = inventory[node].working();
    }
  }
  const auto usable = [&](NodeIndex node) {
    return working.contains(node) ? &std::as_const(working).at(node) : &inventory[node].capacity;
  };
  if (working.empty() || place(need, {inventory.available(), usable, inventory.shared_capacity().counted}, inventory)) {
    return std::nullopt;
  }
  const Node& first = inventory[working.begin()->first];
  return fmt::format("waiting for failed GPUs on {}{}: {}", first.name, working.size() > 1 ? " and others" : "",
                     printable(first.offer->gpu_fault.reason));
}

WaitReason wait_reason_for(const Window& window, const Need& need, const Inventory& inventory, Time now) {
  if (window.end == never) {
    const NodeSet leaving = need.nodes & inventory.borrowed();
    return {Obstacle::resources,
            "it does not fit the remaining time of the " + inventory[*leaving.begin()].provided()->kind};
  }
  const std::string span = fmt::format("from {} to {}{}{}", format_time(window.start), format_time(window.end),
                                       window.reason.empty() ? "" : ": ", printable(window.reason));
  const char* how = window.start <= now ? "waiting out" : "would run into";
  if (!window.is_booking()) {
    return {Obstacle::maintenance, fmt::format("{} the maintenance {}", how, span)};
  }
  return {Obstacle::maintenance,
          fmt::format("{} the booking {} {}", need.pass.only == window.id ? "waiting for" : how, window.name, span)};
}

WaitReason wait_reason_on(const Need& need, const SchedulerState& state, Time now) {
  const Inventory& inventory = state.inventory;
  if (state.planner.place_regardless(need, now)) {
    return {Obstacle::priority, "waiting behind a job with higher priority"};
  }
  const bool has_its_nodes = place_on_empty(need, inventory.available(), inventory).has_value();
  const NodeSet in_reach = inventory.available_or_asleep();
  const bool can_wake_them =
      has_its_nodes || (need.nodes.intersects(inventory.asleep()) && place_on_empty(need, in_reach, inventory));
  if (const ProvidedNode* awaited = awaited_node(need, can_wake_them, inventory)) {
    return {can_wake_them ? Obstacle::resources : Obstacle::nodes_unavailable, awaited->wait_reason};
  }
  if (!can_wake_them) {
    return {Obstacle::nodes_unavailable, fmt::format("waiting for nodes that are down, drained or yet to join: {}",
                                                     inventory.names_of(need.nodes - in_reach))};
  }
  if (auto fault = has_its_nodes ? gpu_fault_hindering(need, inventory) : std::nullopt) {
    return {Obstacle::nodes_unavailable, *std::move(fault)};
  }
  if (const Window* window = window_hindering(need, inventory, now)) {
    return wait_reason_for(*window, need, inventory, now);
  }
  for (const auto& [name, amount] : need.shared) {
    if (count_of(inventory.shared_free().counted, name) < amount) {
      return {Obstacle::resources, fmt::format("waiting for resources: {} {}", amount, name)};
    }
  }
  return {Obstacle::resources, has_its_nodes ? "waiting for resources" : "waiting for nodes that are asleep"};
}

constexpr const char* held_reason = "held until it is released";

// The same for every job of the shape, so a listing works it out once.
const WaitReason& wait_reason_of_shape(SchedulerState& state, Shape& shape, Time now) {
  const Inventory& inventory = state.inventory;
  const bool changes_with_time = !inventory.windows().empty() || !inventory.borrowed().empty();
  if (const std::pair<std::uint64_t, Time> version{inventory.usage_version(), changes_with_time ? now : Time{}};
      std::exchange(shape.diagnosed_for, version) == version) {
    return shape.wait_reason;
  }
  const Resolution& resolution = state.shapes.resolve(shape);
  if (resolution.refusal) {
    return shape.wait_reason = {Obstacle::impossible, fmt::format("cannot run: {}", resolution.refusal->cause)};
  }
  shape.wait_reason = {Obstacle::nodes_unavailable, "waiting for a node to join"};
  for (const Route& route : resolution.routes) {
    WaitReason wait_reason = wait_reason_on(route.need, state, now);
    if (shape.wait_reason.obstacle == Obstacle::nodes_unavailable || wait_reason.obstacle == Obstacle::priority) {
      shape.wait_reason = std::move(wait_reason);
    }
  }
  return shape.wait_reason;
}

std::optional<std::string> queue_limit_of(SchedulerState& state, const ActiveJob& job, bool fits, Time now) {
  std::optional<std::string> first;
  for (const Route& route : state.shapes.resolve(*job.group->shape).routes) {
    auto limit = limit_in_the_way(state, *job.account->principal, route, route.least);
    if (!limit && fits && (!route.limits.empty() || route.queue->max_cpus_per_user || route.queue->max_gpus_per_user)) {
      const auto placement = state.planner.place_regardless(route.need, now);
      limit = placement ? limit_in_the_way(state, *job.account->principal, route, placement->total()) : std::nullopt;
    }
    if (!limit) {
      return std::nullopt;
    }
    first = first.value_or(*limit);
  }
  return first;
}

std::string dependency_reason(const Dependencies& dependencies, const TaskSet& tasks) {
  std::vector<std::string> awaited;
  for (const OpenDependency& dependency : dependencies) {
    if (awaited.size() == most_named) {
      awaited.emplace_back("more");
      break;
    }
    std::vector<std::string> ways;
    for (const DependencyTerm& term : dependency.terms) {
      if (ways.size() < most_named && (term.possible_for & dependency.unmet).intersects(tasks)) {
        ways.push_back(describe(term));
      }
    }
    if (!ways.empty()) {
      awaited.push_back(join(ways, " or "));
    }
  }
  return fmt::format("dependency: waiting for {}", join(awaited, " and "));
}

const DeferredStart* deferred_start_of(const SchedulerState& state, const ActiveJob& job) {
  if (job.extra().deferred == 0) {
    return nullptr;
  }
  const auto found = std::ranges::find(state.deferred, job.id, &DeferredStart::job);
  return found == state.deferred.end() ? nullptr : &*found;
}

// What is in the way of a job's tasks that are neither held nor blocked by a dependency.
WaitReason wait_reason_of(SchedulerState& state, const ActiveJob& job, Time now) {
  const WaitReason& of_shape = wait_reason_of_shape(state, *job.group->shape, now);
  if (of_shape.obstacle == Obstacle::impossible) {
    return of_shape;
  }
  switch (state.jobs.gate_of(job)) {
    case Obstacle::begin_time:
      return {Obstacle::begin_time, fmt::format("may not begin before {}", format_time(*job.extra().begin))};
    case Obstacle::dependency:
      return {Obstacle::dependency, fmt::format("dependency: waiting for job {}, which has the same name, to end",
                                                *state.jobs.singletons().ahead_of(job))};
    case Obstacle::array_limit:
      return {Obstacle::array_limit,
              fmt::format("the array's limit is {} at a time", counted(*job.extra().array_limit, "task"))};
    default:
      break;
  }
  if (const DeferredStart* start = deferred_start_of(state, job)) {
    const auto task_of = [](RunId run) { return fmt::format("{}", run.task); };
    const auto named = std::span{start->victims}.first(std::min(start->victims.size(), most_named));
    return {Obstacle::resources,
            fmt::format("waiting for job {}{} to yield, by {}", join(named, ", ", task_of),
                        named.size() < start->victims.size() ? " and more" : "", format_time(start->due))};
  }
  const Branch& leaf = state.usage_tracker.tree()[job.account->leaf];
  if (!leaf.entitled && state.site.fairshare.zero_shares == ZeroShares::wait) {
    return {Obstacle::no_shares, fmt::format("{} has no shares, and waits until an admin grants some", leaf.path)};
  }
  if (auto limit = queue_limit_of(state, job, of_shape.obstacle == Obstacle::priority, now)) {
    return {Obstacle::queue_limit, *std::move(limit)};
  }
  if (const auto routes = state.shapes.routes_of(job.group->shape_index);
      of_shape.obstacle == Obstacle::resources && !routes.empty() && routes.front().is_spare &&
      routes.front().need.nodes.intersects(state.inventory.asleep())) {
    return {Obstacle::resources, of_shape.reason + "; no node is woken for a spare job"};
  }
  return of_shape;
}

// Counts the nodes that each condition rules out, in the order in which the matchmaker applies them.
class NodeRejections {
 public:
  NodeRejections(const Inventory& inventory, std::string lead, std::vector<std::string>& lines)
      : inventory_(inventory), left_(inventory.compute()), all_(left_.count()), lead_(std::move(lead)), lines_(lines) {}

  void keep(const NodeSet& passes, std::string_view fault) { rule_out(left_ - passes, fault); }

  // `fault_of` is empty for a node that passes.
  void keep(const std::function<std::string(NodeIndex)>& fault_of) {
    std::map<std::string, NodeSet> by_fault;
    for (const NodeIndex node : left_) {
      by_fault[fault_of(node)].insert(node);
    }
    by_fault.erase("");
    for (const auto& [fault, nodes] : by_fault) {
      rule_out(nodes, fault);
    }
  }

  void conclude(std::uint32_t wanted) {
    if (!left_.empty()) {
      lines_.push_back(fmt::format("{}{} of {}: room now ({}){}", lead_, left_.count(), counted(all_, "node"),
                                   inventory_.names_of(left_),
                                   wanted > left_.count() ? fmt::format(", but it needs {}", wanted) : ""));
    }
  }

 private:
  void rule_out(const NodeSet& nodes, std::string_view fault) {
    if (!nodes.empty()) {
      lines_.push_back(fmt::format("{}{} of {}: {} ({})", lead_, nodes.count(), counted(all_, "node"), fault,
                                   inventory_.names_of(nodes)));
      left_ -= nodes;
    }
  }

  const Inventory& inventory_;
  NodeSet left_;
  std::uint32_t all_;
  std::string lead_;
  std::vector<std::string>& lines_;
};

std::string service_fault(const Node& node) {
  if (!node.has_joined()) {
    return node.provided() != nullptr ? node.provided()->status : "not joined yet";
  }
  if (!node.offer->drained.empty()) {
    return fmt::format("drained: {}", printable(node.offer->drained));
  }
  if (node.offer->is_stopped()) {
    return node.provided()->status;
  }
  return node.offer->connected ? "" : "down";
}

std::string window_fault(const Window* window) {
  if (window == nullptr) {
    return "";
  }
  if (window->reclaims && window->while_present) {
    return "in use: " + printable(window->reason);
  }
  if (window->is_booking()) {
    return fmt::format("booked as {} from {} to {}", window->name, format_time(window->start),
                       format_time(window->end));
  }
  return window->end == never ? fmt::format("too little remaining time: it leaves at {}", format_time(window->start))
                              : fmt::format("maintenance from {}", format_time(window->start));
}

// Of a node that is open, and has enough free.
std::string kept_room_fault(const Inventory& inventory, NodeIndex index, const Need& need, const PartNeed& part,
                            Time now) {
  const Node& node = inventory[index];
  if (task_slots(part, node, node.free) == 0) {
    return "keeping its free cpus and memory for jobs with GPUs";
  }
  const auto [left, booking] = inventory.unbooked(index, node.free, now, deadline_of(now, need.time_limit), need.pass);
  return task_slots(part, node, *left) > 0 ? "" : "partly " + window_fault(booking);
}

void count_nodes(const SchedulerState& state, const Shape& shape, const Route& route, Time now,
                 std::vector<std::string>& lines) {
  const Inventory& inventory = state.inventory;
  const Need& need = route.need;
  for (std::size_t index = 0; index < need.parts.size(); ++index) {
    const PartNeed& part = need.parts[index];
    NodeRejections rejections(inventory, need.parts.size() == 1 ? "" : fmt::format("part {}: ", index + 1), lines);
    for (const NodeFilter& filter : state.shapes.rules().filters(shape.demand, shape.demand.parts[index], *route.queue,
                                                                 shape.eligibility, part.part.max_nodes != 1U)) {
      rejections.keep(filter.passes, filter.fault);
    }
    PartNeed taking_all = part;
    taking_all.leaves_room = false;
    const auto lacking = [&](NodeIndex node, const NodeResources& available, const char* too_small, const char* free) {
      const std::uint32_t tasks = part.least_on_each_node();
      const Lack lack = lack_for(taking_all, tasks, inventory[node], available);
      return lack == Lack::nothing ? "" : too_small + amount_asked(part, tasks, lack) + free;
    };
    rejections.keep([&](NodeIndex node) { return lacking(node, inventory[node].capacity, "too small for ", ""); });
    rejections.keep([&](NodeIndex node) { return service_fault(inventory[node]); });
    rejections.keep([&](NodeIndex node) {
      const Node& it = inventory[node];
      const bool is_short = lack_for(part, part.least_on_each_node(), it, it.working()) == Lack::gpus;
      return is_short ? "short of working GPUs: " + printable(it.offer->gpu_fault.reason) : "";
    });
    rejections.keep([&](NodeIndex node) {
      return window_fault(inventory.window_in_the_way(node, now, deadline_of(now, need.time_limit), need.pass));
    });
    rejections.keep([&](NodeIndex node) { return lacking(node, inventory[node].free, "busy, without ", " free"); });
    rejections.keep([&](NodeIndex node) { return kept_room_fault(inventory, node, need, part, now); });
    rejections.conclude(part.fewest_nodes());
  }
}

std::string why_ahead(const SchedulerState& state, const Matchmaker::Ahead& ahead, const ActiveJob& job,
                      JobOrder::Stage stage, Time now) {
  const ActiveJob& other = *ahead.job;
  const SiteTier* theirs = state.shapes.rules().tier_of(other.group->shape->demand);
  if (const SiteTier* own = state.shapes.rules().tier_of(job.group->shape->demand);
      theirs != nullptr && own != nullptr && theirs->rank > own->rank) {
    return fmt::format("its tier is {}, and this job's is {}", theirs->name, own->name);
  }
  const auto expected_of = [](const ActiveJob& entry) { return format_duration_roughly(entry.group->expected); };
  const bool is_own = other.account->leaf == job.account->leaf;
  if (is_own && other.priority > job.priority) {
    return "it has a higher priority";
  }
  if (ahead.overdue) {
    return fmt::format("it has waited {}", format_duration_roughly(now - other.ready_since));
  }
  if (is_own) {
    return job.group->expected > std::max(other.group->expected, short_run)
               ? fmt::format("it is expected to take {}, and this job {}", expected_of(other), expected_of(job))
               : "it was submitted earlier";
  }
  const std::string& name = other.account->principal->user.name;
  const ShareTree& tree = state.usage_tracker.tree();
  const double all = tree.usage_of(ShareTree::root, now);
  const auto usage_of = [&](const ActiveJob& entry) {
    const BranchIndex leaf = entry.account->leaf;
    return fmt::format("{} has {:.0f} % of the usage with {:g} shares", tree[leaf].path,
                       all > 0 ? 100 * tree.usage_of(leaf, now) / all : 0.0, tree[leaf].shares);
  };
  const auto usage_per_share_of = [&](const ActiveJob& entry) {
    return tree.usage_of(entry.account->leaf, now) / tree[entry.account->leaf].shares;
  };
  const bool are_siblings = tree[other.account->leaf].parent == tree[job.account->leaf].parent;
  if (are_siblings && usage_per_share_of(other) > usage_per_share_of(job)) {
    return stage == JobOrder::Stage::over_share
               ? fmt::format("{} has a long queue, and has had their share", job.account->principal->user.name)
               : fmt::format("{}'s next job is less work, by more than the usage makes up for: {}, {}", name,
                             usage_of(other), usage_of(job));
  }
  return fmt::format("fair share favours {}: {}, {}", name, usage_of(other), usage_of(job));
}

// The jobs ahead that compete for its nodes. It names the first few, and leaves their reservations in the planner.
std::vector<const ActiveJob*> find_rivals(SchedulerState& state, Planner& planner, const ActiveJob& job,
                                          const Route& route, Time now, Explanation& explanation) {
  Matchmaker matchmaker(state, planner, now);
  std::vector<Matchmaker::Ahead> ahead = matchmaker.advance_to(*job.group);
  if (&job.group->head() != &job) {
    ahead.push_back({&job.group->head()});
  }
  std::set<const ActiveJob*> seen;
  std::vector<const ActiveJob*> rivals;
  for (const Matchmaker::Ahead& other : ahead) {
    const auto shares_nodes = [&](const Route& theirs) { return theirs.need.nodes.intersects(route.need.nodes); };
    if (std::ranges::none_of(state.shapes.resolve(*other.job->group->shape).routes, shares_nodes) ||
        !seen.insert(other.job).second) {
      continue;
    }
    rivals.push_back(other.job);
    if (rivals.size() <= most_named) {
      explanation.details.push_back(
          fmt::format("job {} of {} is ahead: {}", other.job->id, other.job->account->principal->user.name,
                      why_ahead(state, other, job, matchmaker.stage_of(*job.group->user_queue), now)));
    }
  }
  return rivals;
}

// An older job that is behind it today, and will be overdue and so ahead of it by then.
bool will_be_overtaken(SchedulerState& state, const ActiveJob& job, const Route& route, Time by) {
  for (const BranchIndex leaf : state.backlog.waiting_leaves()) {
    const JobGroup& oldest = *state.backlog.user_queue(leaf).by_age.front().value.group;
    const auto competes = [&](const Route& other) {
      return other.tier->rank >= route.tier->rank && other.need.nodes.intersects(route.need.nodes);
    };
    if (std::pair(oldest.head_since, oldest.head().id) < std::pair(job.ready_since, job.id) &&
        oldest.head_since + overdue_after <= by &&
        std::ranges::any_of(state.shapes.routes_of(oldest.shape_index), competes)) {
      return true;
    }
  }
  return false;
}

// Who is ahead, what they have reserved, and what that leaves.
void look_ahead(SchedulerState& state, const ActiveJob& job, JobId task, const Route& route, Time now,
                Explanation& explanation) {
  Planner planner = state.planner;
  const std::vector<const ActiveJob*> rivals = find_rivals(state, planner, job, route, now, explanation);
  for (const Planner::CachedReservation* cached : planner.in_force()) {
    const Reservation& reservation = cached->reservation;
    if (cached->job != job.id && (reservation.nodes.intersects(route.need.nodes) || !route.need.shared.empty())) {
      const std::string nodes = state.inventory.names_of(reservation.nodes);
      explanation.details.push_back(reservation.start ? fmt::format("job {} has reserved {} from {}", cached->job,
                                                                    nodes, format_time(*reservation.start))
                                                      : fmt::format("{} must drain for job {}", nodes, cached->job));
      if (explanation.obstacle == Obstacle::priority) {
        explanation.summary = fmt::format("waiting behind job {}, which it would delay", cached->job);
      }
    }
  }
  std::size_t suspended = 0;
  for (const auto& [id, claim] : state.claims) {
    if (claim.is_suspended && (route.is_spare || claim.tier != spare_tier) &&
        claim.placement.node_set().intersects(route.need.nodes) && ++suspended <= most_named) {
      explanation.details.push_back(fmt::format("job {} of {} is suspended on {}, and keeps its place there", id,
                                                claim.account->principal->user.name,
                                                state.inventory.names_of(claim.placement.node_set())));
    }
  }
  if (route.is_spare) {
    return;  // plans take the other spare jobs for gone
  }
  // With others ahead, it depends on what they do.
  const auto search = state.timeline.earliest(route.need, state.inventory.available_or_asleep(), now);
  const bool is_sure = search.found && !search.found->nodes.intersects(state.inventory.asleep());
  if (is_sure && rivals.empty() && !will_be_overtaken(state, job, route, *search.found->start)) {
    const bool is_overdue_then = search.found->start >= job.ready_since + overdue_after;
    explanation.expected_start =
        is_overdue_then ? planner.overdue_start(*search.found, route.need) : search.found->start;
  } else if (search.found && search.found->start > now) {
    explanation.details.push_back(fmt::format("if running jobs use all their time, it cannot start before {}",
                                              format_time(*search.found->start)));
  }
  explanation.likely_start = likely_start(state, job, task, rivals, planner, now);
  // The guess knows nothing of maintenance and bookings.
  const Window* window = window_hindering(route.need, state.inventory, now);
  if (explanation.likely_start && window != nullptr) {
    const Time open = route.need.pass.only == window->id ? window->start : window->end;
    explanation.likely_start = open == never ? std::nullopt : std::max(explanation.likely_start, std::optional{open});
  }
}

std::vector<TaskView> parted_by_demand(std::vector<TaskView> views, const ActiveJob& job) {
  std::vector<TaskView> parted;
  for (TaskView& view : views) {
    std::map<Demand, TaskSet> by_demand;
    for (auto& [task, demand] : job.own_demands_among(view.tasks)) {
      by_demand[std::move(demand)].insert(task);
    }
    for (auto& [demand, tasks] : by_demand) {
      view.tasks -= tasks;
      parted.push_back({.tasks = std::move(tasks),
                        .state = view.state,
                        .obstacle = view.obstacle,
                        .reason = view.reason,
                        .demand = demand});
    }
    if (!view.tasks.empty()) {
      parted.push_back(std::move(view));
    }
  }
  // What is in the way of the next task says nothing of those that ask for something else.
  for (TaskView& view : parted) {
    if (job.unblocked().intersects(view.tasks) &&
        view.demand.value_or(*job.extra().demand) != job.group->shape->demand) {
      view.obstacle = Obstacle::array_limit;
      view.reason = "waiting for an earlier task of the array, which asks for something else, to start";
    }
  }
  return parted;
}

}  // namespace

std::vector<TaskView> waiting_views(SchedulerState& state, const ActiveJob& job, const TaskSet& tasks, Time now) {
  std::vector<TaskView> views;
  TaskSet free = job.unblocked() & tasks;
  const TaskSet pending = job.pending & tasks;
  const TaskSet paused = pending & job.extra().backing_off;
  if (!paused.empty()) {
    const Time due = job.extra().reruns.at(paused.front()).not_before.value_or(now);
    views.push_back({paused, State::pending, Obstacle::begin_time,
                     paused.task_count() == 1 ? "waiting to be retried at " + format_time(due)
                                              : std::string{"waiting to be retried"}});
  }
  if (free.task_count() + paused.task_count() < pending.task_count()) {
    const TaskSet blocked = pending - free - paused;
    views.push_back(
        {blocked, State::pending, Obstacle::dependency, dependency_reason(job.extra().dependencies, blocked)});
  }
  if (!free.empty()) {
    auto [obstacle, reason] = wait_reason_of(state, job, now);
    views.push_back({std::move(free), State::pending, obstacle, std::move(reason)});
  }
  if (TaskSet held = job.held & tasks; !held.empty()) {
    views.push_back({std::move(held), State::held, Obstacle::held, held_reason});
  }
  if (job.extra().demand) {
    views = parted_by_demand(std::move(views), job);
  }
  std::ranges::sort(views, {}, [](const TaskView& view) { return view.tasks.front(); });
  return views;
}

std::optional<WaitingJob> waiting_job(SchedulerState& state, const ActiveJob& job, Time now) {
  const Extras& extra = job.extra();
  if (!job.waiting() || job.began() || extra.indices || extra.demand) {
    return std::nullopt;
  }
  Shape& shape = *job.group->shape;
  const Totals asked = totals_of(shape.demand, state.site.default_memory_per_cpu);
  const SiteTier* tier = state.shapes.rules().tier_of(shape.demand);
  const std::string& tier_name = tier == nullptr ? shape.demand.tier : tier->name;
  const bool is_held = !job.held.empty();
  return WaitingJob{.id = job.id,
                    .state = is_held ? State::held : State::pending,
                    .reason = is_held                   ? held_reason
                              : job.unblocked().empty() ? dependency_reason(extra.dependencies, job.pending)
                                                        : wait_reason_of(state, job, now).reason,
                    .asked = {.cpus = asked.cpus, .memory = asked.memory.value_or(Megabytes{}), .gpus = asked.gpus},
                    .time_limit = state.shapes.resolve(shape).time_limit,
                    .tier = tier_name == normal_tier ? "" : tier_name};
}

Explanation explain(SchedulerState& state, ActiveJob& job, JobId task, Time now) {
  const std::vector<TaskView> views = waiting_views(state, job, TaskSet{{task, 1}}, now);
  if (views.empty()) {
    return {.state = State::running, .summary = "it is not waiting"};
  }
  const TaskView* view = &views.front();
  Explanation explanation{.state = view->state, .obstacle = view->obstacle, .summary = view->reason};
  Shape& shape = *job.group->shape;
  const Resolution& resolution = state.shapes.resolve(shape);
  switch (view->obstacle) {
    case Obstacle::held:
      explanation.details.push_back(fmt::format("`allot release {}` lets it go", job.id));
      return explanation;
    case Obstacle::begin_time:
      explanation.expected_start =
          job.extra().backing_off.contains(task) ? job.extra().reruns.at(task).not_before : job.extra().begin;
      return explanation;
    case Obstacle::dependency:
    case Obstacle::array_limit:
    case Obstacle::no_shares:
      return explanation;
    default:
      break;
  }
  if (const DeferredStart* start = deferred_start_of(state, job)) {
    explanation.expected_start = task == job.unblocked().front() ? std::optional{start->due} : std::nullopt;
    return explanation;
  }
  if (resolution.refusal && !resolution.refusal->remedy.empty()) {
    explanation.details.push_back(resolution.refusal->remedy);
  }
  if (!resolution.routes.empty() && view->obstacle != Obstacle::queue_limit) {
    count_nodes(state, shape, resolution.routes.front(), now, explanation.details);
    look_ahead(state, job, task, resolution.routes.front(), now, explanation);
  }
  // An edit changes all of an array's tasks, but only its first is sure to start.
  if (task != job.unblocked().front()) {
    explanation.expected_start.reset();
  } else if (job.ready) {
    explanation.suggestion = suggest(state, job, view->obstacle, now);
  }
  if (explanation.likely_start && explanation.expected_start) {
    explanation.likely_start = std::min(explanation.likely_start, explanation.expected_start);
  }
  return explanation;
}

}  // namespace allot::scheduling
