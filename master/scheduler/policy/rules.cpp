#include "master/scheduler/policy/rules.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/scheduler/policy/queue_limits.h"
#include "master/scheduler/policy/refusal.h"

namespace allot::scheduling {
namespace {

const SiteQueue& default_queue_of(const Site& site) {
  static const SiteQueue implicit{.name = std::string(implicit_queue), .is_default = true};
  const auto marked = std::ranges::find_if(site.queues, &SiteQueue::is_default);
  if (marked != site.queues.end()) {
    return *marked;
  }
  return site.queues.empty() ? implicit : site.queues.front();
}

bool applies_to(const Incompatibility& rule, const Demand& demand) {
  return std::ranges::any_of(demand.modules, [&](const std::string& module) { return rule.concerns(module); });
}

// Where a job stands among all jobs, from 0 to 1. A gradual rollout takes those below its portion.
double rollout_position(JobId job) {
  // Multiples of the golden ratio are spread evenly, so even a short run of ids holds close to the portion.
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
  return std::ldexp(static_cast<double>((std::to_underlying(job) * golden) >> 11U), -53);
}

// In any week, were they all on one node.
Duration longest_weekly_gap(const std::vector<const Window*>& bookings) {
  constexpr Duration week = std::chrono::days{7};
  std::vector<std::pair<Duration, Duration>> spans;
  for (const Window* booking : bookings) {
    for (const Duration shift : booking->weekly ? std::vector{Duration{}, week, 2 * week} : std::vector<Duration>{}) {
      const Duration start = (booking->start.time_since_epoch() % week) + shift;
      spans.emplace_back(start, start + (booking->end - booking->start));
    }
  }
  std::ranges::sort(spans);
  Duration longest = spans.empty() ? Duration::max() : Duration{};
  // The first week may lack what reaches into it from the one before.
  for (Duration booked_until{}; const auto& [start, end] : spans) {
    longest = start >= 2 * week ? std::max(longest, start - booked_until) : longest;
    booked_until = std::max(booked_until, end);
  }
  return longest;
}

std::uint64_t depth_of(const Selector& selector) {
  std::uint64_t deepest = 0;
  for (const Selector& operand : selector.operands) {
    deepest = std::max(deepest, depth_of(operand));
  }
  return deepest + 1;
}

bool may_leave_cards_idle(const Need& need, const Inventory& inventory) {
  const auto is_exempt = [](const PartNeed& part) {
    return part.part.gpus || part.part.whole_nodes || part.part.all_memory;
  };
  for (const NodeIndex node : std::ranges::any_of(need.parts, is_exempt) ? NodeSet{} : need.nodes) {
    if (!inventory[node].hardware.gpus.empty()) {
      return true;
    }
  }
  return false;
}

Selector feature_selector(const std::string& name) { return {.kind = Selector::Kind::feature, .name = name}; }

}  // namespace

Eligibility Rules::eligibility_of(const User& owner, Capabilities needs, std::optional<JobId> job) const {
  Eligibility eligibility{.needs = needs};
  for (const SiteQueue& queue : site_.queues) {
    if (queue.users && !queue.users->include(owner)) {
      eligibility.barred_queues.push_back(queue.name);
    }
  }
  for (std::uint32_t group = 0; group < inventory_.rollouts().size(); ++group) {
    const Rollout& rollout = inventory_.rollouts()[group].rollout;
    if (rollout.phase == Phase::closed_beta && rollout.testers.include(owner)) {
      eligibility.tests.push_back(group);
    }
    if (rollout.phase == Phase::gradual && (job ? rollout_position(*job) < rollout.portion : rollout.portion >= 1)) {
      eligibility.drawn_for.push_back(group);
    }
  }
  if (inventory_.private_nodes().contains(owner.uid)) {
    eligibility.node_owner = owner.uid;
  }
  for (std::uint32_t group = 0; group < inventory_.owned().size(); ++group) {
    if (inventory_.owned()[group].owners.include(owner)) {
      eligibility.owns.push_back(group);
    }
  }
  for (const Window& window : inventory_.windows()) {
    if (window.is_booking() && People{window.users}.include(owner)) {
      eligibility.bookings.push_back(window.id);
    }
  }
  for (std::uint32_t limit = 0; limit < site_.limits.size(); ++limit) {
    if (site_.limits[limit].concerns(owner)) {
      eligibility.limits.push_back(limit);
    }
  }
  return eligibility;
}

Result<> Rules::check_effort(const Demand& demand) const {
  constexpr std::uint64_t most_effort = 400'000;
  std::uint64_t effort = 0;
  for (const Part& part : demand.parts) {
    if (!part.selector.empty()) {
      const Selector selector = TRY(Selector::parse(part.selector));
      // asked_for() matches each level again.
      effort += inventory_.trait_index().effort_of(selector) * (inventory_.rollouts().empty() ? 1 : depth_of(selector));
    }
    for (const std::string& feature : part.one_feature_of) {
      effort += inventory_.trait_index().effort_of(feature_selector(feature));
    }
  }
  effort *= std::max<std::size_t>(std::min(queues_to_try(demand).size(), site_.queues.size()), 1);
  if (effort > most_effort) {
    return fail(
        Error{.cause = fmt::format("the job's selector takes {} comparisons on these nodes, and the limit is {}",
                                   effort, most_effort),
              .remedy = "write fewer conditions, or ask an admin to give those nodes a feature"});
  }
  return {};
}

const SiteTier* Rules::tier_of(const Demand& demand) const {
  if (!demand.tier.empty()) {
    return site_.tier(demand.tier);
  }
  // The lowest, or a job could run in one queue with the tier of another that it cannot use.
  const SiteTier* lowest = nullptr;
  for (const std::string& name : demand.queues) {
    if (const SiteQueue* queue = site_.queue(name)) {
      const SiteTier* tier = site_.tier(queue->tier);
      lowest = lowest == nullptr || tier->rank < lowest->rank ? tier : lowest;
    }
  }
  return lowest != nullptr ? lowest : site_.tier(default_queue_of(site_).tier);
}

// A job that names none goes to the default queue, or else to the first of the same tier that can run it.
std::vector<std::string> Rules::queues_to_try(const Demand& demand) const {
  if (!site_.queues.empty() && !demand.queues.empty()) {
    return demand.queues;
  }
  const SiteQueue& usual = default_queue_of(site_);
  std::vector<std::string> names{usual.name};
  for (const SiteQueue& queue : site_.queues) {
    if (&queue != &usual && site_.tier(queue.tier) == site_.tier(usual.tier)) {
      names.push_back(queue.name);
    }
  }
  return names;
}

Resolution Rules::resolve(const Demand& demand, const Eligibility& eligibility) const {
  const std::vector<std::string> names = queues_to_try(demand);
  Resolution resolution{.queue = names.front(), .time_limit = demand.time_limit};
  if (tier_of(demand) == nullptr) {
    const auto tiers = transformed(site_.tiers, &SiteTier::name);
    resolution.refusal = {
        fmt::format("there is no tier {}{}", in_quotes(demand.tier), did_you_mean(demand.tier, tiers)),
        fmt::format("the tiers are {}", join(tiers, ", "))};
    return resolution;
  }
  if (const auto booking = booking_named(demand.booking, eligibility); !booking) {
    resolution.refusal = booking.error();
    return resolution;
  }
  bool accepted = false;
  std::vector<const SiteQueue*> tried;  // null stands for every name that is no queue's
  for (const std::string& name : names) {
    const SiteQueue* named = site_.queue(name);
    if (std::ranges::count(tried, named) > 0 || (accepted && demand.queues.empty())) {
      continue;
    }
    tried.push_back(named);
    const auto queue = queue_named(name, eligibility);
    auto routes = queue ? routes_in(**queue, demand, eligibility) : fail(queue.error());
    if (!routes) {
      resolution.refusal = resolution.refusal.value_or(routes.error());
      continue;
    }
    if (!std::exchange(accepted, true)) {
      resolution.queue = (*queue)->name;
      resolution.time_limit = time_limit_in(**queue, demand);
    }
    std::ranges::move(*routes, std::back_inserter(resolution.routes));
  }
  if (!accepted) {
    return resolution;
  }
  resolution.refusal.reset();
  if (site_.queues.empty() && !demand.queues.empty() && demand.queues.front() != implicit_queue) {
    resolution.warnings.push_back(fmt::format("this site has no queue {}; the job goes to its only queue, {}",
                                              in_quotes(demand.queues.front()), implicit_queue));
  }
  add_routes_to_own_nodes(resolution, eligibility);
  add_routes_into_bookings(resolution);
  const auto fits_a_seen_node = [&](const Route& route) {
    return place_on_empty(route.need, inventory_.compute() - inventory_.unseen(), inventory_).has_value();
  };
  if (resolution.routes.empty()) {
    resolution.warnings.emplace_back("no node is known yet; the job waits for one to join");
  } else if (!inventory_.unseen().empty() && std::ranges::none_of(resolution.routes, fits_a_seen_node)) {
    resolution.warnings.push_back(fmt::format("no node that has joined can run this job; it waits for {}",
                                              inventory_.names_of(inventory_.unseen())));
  }
  return resolution;
}

Result<const SiteQueue*> Rules::queue_named(const std::string& name, const Eligibility& eligibility) const {
  const SiteQueue* queue = site_.queues.empty() ? &default_queue_of(site_) : site_.queue(name);
  if (queue == nullptr) {
    const auto names = transformed(site_.queues, &SiteQueue::name);
    return fail(Error{.cause = fmt::format("there is no queue {}{}", in_quotes(name), did_you_mean(name, names)),
                      .remedy = fmt::format("the queues are {}", join(names, ", ")),
                      .subject = Subject::queue});
  }
  if (std::ranges::count(eligibility.barred_queues, queue->name) > 0) {
    return fail(Error{.cause = fmt::format("queue {} is only for {}", queue->name, join(queue->users->names, ", ")),
                      .remedy = "choose another with --queue, or ask an admin",
                      .fault = Fault::denied});
  }
  return queue;
}

// A run is counted in one queue, so another that lends it nodes could not hold it to a limit for each user.
Result<> Rules::check_own_queue(const Part& part, const SiteQueue& jobs_queue, std::optional<Duration> time_limit,
                                const Eligibility& eligibility) const {
  const SiteQueue* own = part.queue.empty() ? &jobs_queue : TRY(queue_named(part.queue, eligibility));
  if (own == &jobs_queue) {
    return {};
  }
  if (own->max_running_per_user || own->max_cpus_per_user || own->max_gpus_per_user) {
    return fail(Error{.cause = fmt::format("queue {} has limits for each user, so it lends no nodes to a job in {}",
                                           own->name, jobs_queue.name),
                      .remedy = "put that part first"});
  }
  if (own->max_time && time_limit.value_or(Duration::max()) > *own->max_time) {
    return fail(Error{.cause = fmt::format("queue {} allows {}", own->name, format_duration(*own->max_time)),
                      .remedy = "ask for no more with --time",
                      .subject = Subject::time_limit});
  }
  return {};
}

// All but the nodes.
Result<Need> Rules::bare_need(const Demand& demand, const SiteQueue& queue) const {
  Need need{.time_limit = time_limit_in(queue, demand), .parts_share_nodes = demand.parts_share_nodes};
  for (const Part& part : demand.time_limit ? std::span<const Part>{} : demand.parts) {
    if (const SiteQueue* own = site_.queue(part.queue); own != nullptr && own->max_time) {
      need.time_limit = std::min(need.time_limit.value_or(*own->max_time), *own->max_time);
    }
  }
  if (queue.max_time && need.time_limit > queue.max_time) {
    return fail(
        Error{.cause = fmt::format("a time limit of {} asked for; queue {} allows {}",
                                   format_duration(*need.time_limit), queue.name, format_duration(*queue.max_time)),
              .remedy = "ask for less with --time",
              .subject = Subject::time_limit});
  }
  need.cpus = totals_of(demand).cpus;
  Counts on_each_node;
  for (const auto& [name, amount] : demand.counted) {
    TRY(about(Subject::resource, check_counted(name, amount, site_)));
    if (amount > 0) {
      (site_.resources.contains(name) ? need.shared : on_each_node).emplace(name, amount);
    }
  }
  for (const Part& part : demand.parts) {
    TRY(Selector::parse(part.selector));
    PartNeed& added = need.parts.emplace_back(PartNeed{.part = part, .counted = on_each_node});
    if (!part.memory && !part.all_memory && site_.default_memory_per_cpu) {
      added.part.memory = site_.default_memory_per_cpu;
      added.part.memory_per = Per::cpu;
    }
  }
  return need;
}

Result<std::vector<Route>> Rules::routes_in(const SiteQueue& queue, const Demand& demand,
                                            const Eligibility& eligibility) const {
  const Need need = TRY(bare_need(demand, queue));
  std::vector<Route> routes;
  if (inventory_.compute().empty()) {
    return routes;
  }
  // Software that only fails across certain nodes may still have one of them, or spread over the others.
  const auto forbids_spanning = [&](const Incompatibility& rule) {
    return rule.multi_node && applies_to(rule, demand);
  };
  if (need.parts.size() == 1 && need.parts.front().fewest_nodes() == 1 &&
      std::ranges::any_of(site_.incompatible, forbids_spanning)) {
    Need on_one_node = need;
    on_one_node.parts.front().part.max_nodes = 1;
    if (auto route = route_for(std::move(on_one_node), queue, demand, eligibility, false)) {
      routes.push_back(*std::move(route));
    }
  }
  auto route = route_for(need, queue, demand, eligibility, true);
  if (route) {
    routes.push_back(*std::move(route));
  } else if (routes.empty()) {
    return fail(route.error());
  }
  return routes;
}

Result<Route> Rules::route_for(Need need, const SiteQueue& queue, const Demand& demand, const Eligibility& eligibility,
                               bool spans_nodes) const {
  std::vector<std::vector<NodeFilter>> all_filters;
  for (PartNeed& part : need.parts) {
    TRY(about(Subject::node, check_names(part.part, inventory_)));
    TRY(check_own_queue(part.part, queue, need.time_limit, eligibility));
    narrow(part, all_filters.emplace_back(filters(demand, part.part, queue, eligibility, spans_nodes)));
    need.nodes |= part.nodes;
  }
  for (const std::uint32_t group : eligibility.drawn_for) {
    need.preferred |= inventory_.rollouts()[group].nodes;
  }
  for (const std::uint32_t group : eligibility.owns) {
    need.preferred |= inventory_.owned()[group].nodes;
  }
  const auto placement = place_on_empty(need, inventory_.compute(), inventory_);
  if (!placement) {
    return fail(refusal_of(need, all_filters, queue, inventory_).about(Subject::size));
  }
  const Totals totals = totals_of(demand);
  const Resources least{.cpus = totals.cpus, .gpus = totals.gpus};
  const bool guessed = placement->node_set().intersects(inventory_.unseen());
  if (const auto limit = limit_exceeded(queue, {}, guessed ? least : placement->total())) {
    return fail(Error{.cause = fmt::format("the job is larger than queue {} allows: {}", queue.name, *limit),
                      .remedy = "ask for less"});
  }
  need.pass = pass_for(demand, eligibility);
  Route route{.queue = &queue, .least = least, .need = std::move(need), .tier = tier_of(demand)};
  for (const std::uint32_t index : route.tier->is_spare() ? std::vector<std::uint32_t>{} : eligibility.limits) {
    route.limits.push_back(&site_.limits[index]);
    if (const auto limit = limit_exceeded(site_.limits[index], {}, guessed ? least : placement->total())) {
      return fail(Error{.cause = "the job is larger than the site allows: " + *limit,
                        .remedy = "ask for less, or add --tier spare"});
    }
  }
  route.size = placement->total();
  route.is_spare = route.tier->is_spare();
  route.meets_cards = !route.is_spare && may_leave_cards_idle(route.need, inventory_);
  route.has_limits = !route.limits.empty();
  return route;
}

// Null for no name.
Result<const Window*> Rules::booking_named(const std::string& name, const Eligibility& eligibility) const {
  if (name.empty()) {
    return nullptr;
  }
  const auto found = std::ranges::find(inventory_.windows(), name, &Window::name);
  if (found == inventory_.windows().end()) {
    return fail(Error{fmt::format("there is no booking {}", in_quotes(name)), "`allot book list` shows them"});
  }
  if (std::ranges::count(eligibility.bookings, found->id) == 0) {
    return fail(Error{.cause = fmt::format("booking {} is only for {}", name, join(found->users, ", ")),
                      .fault = Fault::denied});
  }
  return &*found;
}

Pass Rules::pass_for(const Demand& demand, const Eligibility& eligibility) const {
  Pass pass{.own = eligibility.bookings};
  if (const Window* booking = booking_named(demand.booking, eligibility).value_or(nullptr)) {
    pass.only = booking->id;
  }
  pass.enters = tier_of(demand)->is_spare() ? Pass::Enters::lent : Pass::Enters::none;
  return pass;
}

// No room for cards is kept from a node's owners, or from those who have booked its cpus.
void Rules::add_routes_to_own_nodes(Resolution& resolution, const Eligibility& eligibility) const {
  constexpr std::size_t most_places = 4;
  std::vector<std::pair<NodeSet, std::optional<std::uint32_t>>> places;
  places.reserve(eligibility.owns.size() + eligibility.bookings.size());
  for (const std::uint32_t group : eligibility.owns) {
    places.emplace_back(inventory_.owned()[group].nodes, std::nullopt);
  }
  for (const Window& window : eligibility.bookings.empty() ? std::span<const Window>{} : inventory_.windows()) {
    if (std::ranges::count(eligibility.bookings, window.id) > 0 && !window.amount.gpus && !window.reclaims) {
      places.emplace_back(window.nodes.empty() ? inventory_.compute() : inventory_.named(window.nodes), window.id);
    }
  }
  for (std::size_t at = 0, count = resolution.routes.size(); at < count && resolution.routes[at].meets_cards; ++at) {
    for (const auto& [nodes, booking] : places | std::views::take(most_places)) {
      Route route = resolution.routes[at];
      Need& need = route.need;
      need.nodes &= nodes;
      std::ranges::for_each(need.parts, [&](PartNeed& part) { part.nodes &= need.nodes; });
      need.pass.only = need.pass.only ? need.pass.only : booking;
      route.meets_cards = false;
      if ((!booking || need.pass.only == booking) && may_leave_cards_idle(need, inventory_) &&
          place_on_empty(need, need.nodes, inventory_)) {
        resolution.routes.push_back(std::move(route));
      }
    }
  }
}

// A job that no gap between bookings can hold would wait for ever, or nearly so. As its last resort it may start well
// ahead of one.
void Rules::add_routes_into_bookings(Resolution& resolution) const {
  bool may_yield = false;
  for (std::size_t at = 0, count = resolution.routes.size(); at < count; ++at) {
    const Need& need = resolution.routes[at].need;
    std::vector<const Window*> closed;
    for (const Window& window :
         need.pass.enters == Pass::Enters::none ? std::span{inventory_.windows()} : std::span<const Window>{}) {
      if (window.is_booking() && (window.weekly || window.start > inventory_.now()) &&
          std::ranges::count(need.pass.own, window.id) == 0 &&
          (window.nodes.empty() || need.nodes.intersects(inventory_.named(window.nodes)))) {
        closed.push_back(&window);
      }
    }
    if (const Duration gap = longest_weekly_gap(closed);
        !closed.empty() && need.time_limit.value_or(Duration::max()) >= gap) {
      Route route = resolution.routes[at];
      route.need.pass.enters = Pass::Enters::distant;
      route.need.pass.distance = std::min<Duration>(gap / 2, std::chrono::days{1});
      resolution.routes.push_back(std::move(route));
      may_yield = true;
    }
  }
  if (may_yield) {
    resolution.warnings.emplace_back(
        "the job may run into a booking, and must then yield; a shorter --time avoids that");
  }
}

void Rules::narrow(PartNeed& need, const std::vector<NodeFilter>& filters) const {
  Part& part = need.part;
  need.nodes = inventory_.compute();
  for (const NodeFilter& filter : filters) {
    need.nodes &= filter.passes;
  }
  need.required = inventory_.named(part.required_nodes);
  for (const std::string& feature : part.one_feature_of) {
    NodeSet group = inventory_.matching(feature_selector(feature)) | inventory_.unseen();
    if (std::ranges::count(need.groups, group) == 0) {
      need.groups.push_back(std::move(group));
    }
  }
  const bool asks_for_single_nodes = need.nodes.within(inventory_.single_node());
  bool fits_on_one = false;
  for (const NodeIndex index : need.nodes) {
    const auto slots = task_slots(need, inventory_[index], inventory_[index].capacity);
    need.nodes.put(index, slots > 0);
    fits_on_one = fits_on_one || slots == part.tasks;
  }
  if (asks_for_single_nodes && fits_on_one && !part.max_nodes && !part.tasks_per_node && need.required.count() <= 1) {
    part.max_nodes = 1;
  }
  need.minimum = minimum_of(need);
}

std::vector<NodeFilter> Rules::filters(const Demand& demand, const Part& part, const SiteQueue& queue,
                                       const Eligibility& eligibility, bool spans_nodes) const {
  std::vector<NodeFilter> filters;
  const NodeSet& all = inventory_.known();
  const Selector selector = Selector::parse(part.selector).value_or(Selector{});
  const auto might_match = [&](const Selector& condition) {
    NodeSet nodes = inventory_.matching(condition) | inventory_.unseen();
    // The part cannot start on such a node until its GPUs are known. A model is a feature too.
    const auto is_of_gpus = [](const std::string& name) { return lower(name).starts_with("gpu"); };
    if (part.gpus && !inventory_.no_known_gpu().empty() &&
        (!condition.feature_names().empty() || std::ranges::any_of(condition.attribute_names(), is_of_gpus))) {
      nodes |= inventory_.no_known_gpu();
    }
    return nodes;
  };
  for (const Selector& condition : selector.conjuncts()) {
    filters.push_back({.fault = fmt::format("not matching {}", printable(condition.text())),
                       .passes = might_match(condition),
                       .selector = condition});
  }
  const SiteQueue* own = part.queue.empty() ? nullptr : site_.queue(part.queue);
  const SiteQueue& among = own == nullptr ? queue : *own;
  filters.push_back({fmt::format("not in queue {}", among.name), might_match(among.nodes)});
  if (const Window* booking = booking_named(demand.booking, eligibility).value_or(nullptr);
      booking != nullptr && !booking->nodes.empty()) {
    filters.push_back({"not in booking " + booking->name, inventory_.named(booking->nodes)});
  }
  filters.push_back({"excluded by the job", all - inventory_.named(part.excluded_nodes)});

  NodeSet of_others;
  for (const auto& [owner, nodes] : inventory_.private_nodes()) {
    if (owner != eligibility.node_owner) {
      of_others |= nodes;
    }
  }
  if (!of_others.empty()) {
    filters.push_back(
        {"serving another user only", all - of_others,
         Error{.cause = fmt::format("only another user's jobs may run on {}", inventory_.names_of(of_others)),
               .remedy = "a worker that is not started by root serves its own user only",
               .fault = Fault::denied}});
  }
  const SiteTier* tier = tier_of(demand);
  const bool is_spare = tier != nullptr && tier->is_spare();
  if (!is_spare) {
    add_owners_filters(eligibility, filters);
  }
  add_capability_filter(eligibility.needs | (is_spare ? Capabilities{Capability::tiers} : Capabilities{}), filters);
  add_rollout_filters(part, selector, among, eligibility, filters);
  add_lifetime_filter(time_limit_in(queue, demand), filters);
  for (const Incompatibility& rule : site_.incompatible) {
    if ((spans_nodes || !rule.multi_node) && applies_to(rule, demand)) {
      filters.push_back({fmt::format("unfit for module {} ({})", rule.module, rule.message),
                         all - inventory_.matching(rule.nodes), Error{.cause = rule.message}});
    }
  }
  return filters;
}

void Rules::add_owners_filters(const Eligibility& eligibility, std::vector<NodeFilter>& filters) const {
  for (std::uint32_t group = 0; group < inventory_.owned().size(); ++group) {
    if (std::ranges::count(eligibility.owns, group) > 0) {
      continue;
    }
    const auto& [owners, nodes] = inventory_.owned()[group];
    const std::string names = join(owners.names, ", ");
    filters.push_back({fmt::format("owned by {}, and lent only to spare jobs", names), inventory_.known() - nodes,
                       Error{.cause = fmt::format("the job needs {}, owned by {}", inventory_.names_of(nodes), names),
                             .remedy = "add --tier spare",
                             .fault = Fault::denied}});
  }
}

void Rules::add_capability_filter(Capabilities needs, std::vector<NodeFilter>& filters) const {
  NodeSet too_old;
  Capabilities lacking;
  NodeSet without_runtime;
  std::string_view runtime;
  for (const NodeIndex node : needs.empty() ? NodeSet{} : inventory_.compute()) {
    if (const Capabilities missing = inventory_[node].hardware.capabilities.missing(needs); !missing.empty()) {
      too_old.insert(node);
      lacking |= missing;
    } else if (const std::string_view absent = inventory_[node].hardware.missing_runtime(needs);
               !absent.empty() && inventory_[node].has_joined()) {
      without_runtime.insert(node);
      runtime = absent;
    }
  }
  if (!too_old.empty()) {
    filters.push_back({fmt::format("running an allot too old for {}", lacking.names()), inventory_.known() - too_old,
                       Error{.cause = fmt::format("the allot on {} does not support {}", inventory_.names_of(too_old),
                                                  lacking.names()),
                             .remedy = "ask an admin to upgrade it"}});
  }
  if (!without_runtime.empty()) {
    filters.push_back({fmt::format("without {}", runtime), inventory_.known() - without_runtime,
                       Error{.cause = fmt::format("the job's container needs {}, and there is none on {}", runtime,
                                                  inventory_.names_of(without_runtime)),
                             .remedy = "install it there, and restart the worker with it on its PATH"}});
  }
}

void Rules::add_lifetime_filter(std::optional<Duration> time_limit, std::vector<NodeFilter>& filters) const {
  NodeSet ending_soon;
  Duration longest{};
  std::string kind;
  for (const NodeIndex node : inventory_.borrowed()) {
    if (const auto allowed = inventory_[node].provided()->longest_job;
        allowed && (!time_limit || time_limit > allowed)) {
      ending_soon.insert(node);
      longest = std::max(longest, *allowed);
      kind = inventory_[node].provided()->kind;
    }
  }
  if (!ending_soon.empty()) {
    const std::string time_left = fmt::format("{} have time for jobs of {}", kind, format_duration(longest));
    const std::string asked = time_limit ? "asks for " + format_duration(*time_limit) : "has no time limit";
    filters.push_back({fmt::format("{}, and it {}", time_left, asked), inventory_.known() - ending_soon,
                       Error{.cause = fmt::format("{}, and this one {}", time_left, asked),
                             .remedy = "set a limit within that with --time"}});
  }
}

// A selector asks for special nodes when it, or one of its alternatives, matches no others.
NodeSet Rules::asked_for(const Selector& selector, const NodeSet& special) const {
  if (selector.kind == Selector::Kind::anything) {
    return {};
  }
  NodeSet nodes = inventory_.matching(selector) & inventory_.compute();
  if (nodes.within(special)) {
    return nodes;
  }
  nodes.clear();
  if (selector.kind != Selector::Kind::negation) {
    for (const Selector& operand : selector.operands) {
      nodes |= asked_for(operand, special);
    }
  }
  return nodes;
}

void Rules::add_rollout_filters(const Part& part, const Selector& selector, const SiteQueue& queue,
                                const Eligibility& eligibility, std::vector<NodeFilter>& filters) const {
  const std::vector<RolloutGroup>& groups = inventory_.rollouts();
  if (groups.empty()) {
    return;
  }
  NodeSet special;
  for (const RolloutGroup& group : groups) {
    special |= group.nodes;
  }
  const NodeSet asked =
      asked_for(selector, special) | asked_for(queue.nodes, special) | inventory_.named(part.required_nodes);
  for (std::uint32_t index = 0; index < groups.size(); ++index) {
    const auto& [rollout, nodes] = groups[index];
    if (rollout.phase == Phase::production || std::ranges::count(eligibility.drawn_for, index) > 0) {
      continue;
    }
    const std::string names = inventory_.names_of(nodes);
    if (rollout.phase == Phase::closed_beta && std::ranges::count(eligibility.tests, index) == 0) {
      filters.push_back({"in closed beta, for testers only", inventory_.known() - nodes,
                         Error{.cause = fmt::format("the job needs {}, in closed beta for testers only", names),
                               .remedy = "ask an admin to make you a tester",
                               .fault = Fault::denied}});
    } else {
      filters.push_back({"in beta, which the job does not ask for", inventory_.known() - (nodes - asked),
                         Error{.cause = fmt::format("the job needs {}, in beta for jobs that ask for it", names),
                               .remedy = "add --on beta"}});
    }
  }
}

}  // namespace allot::scheduling
