#include <algorithm>
#include <array>
#include <functional>

#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/scheduler/explain.h"
#include "master/scheduler/plan/matchmaker.h"

namespace allot::scheduling {
namespace {

using namespace std::chrono_literals;

// Something about a demand that can be reduced.
struct Reducible {
  std::int64_t asked = 0;                                    // in steps
  std::function<std::string(Demand&, std::int64_t)> set_to;  // yields the option that says so
};

// Asks the matchmaker whether a job would be the next to start, were its demand another.
class Trial {
 public:
  Trial(SchedulerState& state, ActiveJob& job, Time now)
      : state_(state), job_(job), shape_(*job.group->shape), now_(now) {
    ++shape_.groups;
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    state_.backlog.assign(job_, shape_);
    --shape_.groups;
  }

  [[nodiscard]] const Demand& demand() const { return shape_.demand; }

  // The nodes that it would start on.
  std::optional<std::string> starts_with(const Demand& demand) {
    if (!validate(demand)) {
      return std::nullopt;
    }
    // It must be admitted too, which happens before it has the id that places it in a rollout.
    Eligibility as_new =
        state_.shapes.rules().eligibility_of(job_.account->principal->user, shape_.eligibility.needs, std::nullopt);
    if (state_.shapes.resolve(state_.shapes.intern(demand, std::move(as_new))).refusal) {
      return std::nullopt;
    }
    state_.backlog.assign(job_, state_.shapes.intern(demand, shape_.eligibility));
    Planner planner = state_.planner;
    planner.forget(job_.id);
    const auto start = Matchmaker(state_, planner, now_).next();
    if (!start || start->job != &job_ || !start->victims.empty()) {
      return std::nullopt;
    }
    return state_.inventory.names_of(start->placement.node_set());
  }

  std::optional<Suggestion> suggestion_of(Demand demand, const std::string& change) {
    const auto nodes = starts_with(demand);
    if (!nodes) {
      return std::nullopt;
    }
    return Suggestion{fmt::format("{} it would start now on {}", change, *nodes), std::move(demand)};
  }

  // The highest setting that starts it, if any does.
  std::optional<std::int64_t> highest(const Reducible& reducible) {
    const auto works = [&](std::int64_t setting) {
      Demand changed = demand();
      reducible.set_to(changed, setting);
      return starts_with(changed).has_value();
    };
    if (reducible.asked <= 1 || !works(1)) {
      return std::nullopt;
    }
    std::int64_t low = 1;
    for (std::int64_t high = reducible.asked - 1; low < high;) {
      const std::int64_t middle = low + (high - low + 1) / 2;
      works(middle) ? low = middle : high = middle - 1;
    }
    return low;
  }

 private:
  SchedulerState& state_;
  ActiveJob& job_;
  Shape& shape_;
  Time now_;
};

// Round figures, which also leave the user time to make the change before the gap has shrunk past them.
Duration round_time(std::int64_t step) {
  static constexpr std::array<Duration, 10> short_ones{1s, 5s, 10s, 30s, 1min, 2min, 5min, 10min, 20min, 30min};
  const std::int64_t hours = step - std::ssize(short_ones);
  return hours <= 0 ? short_ones[step - 1] : std::chrono::hours{hours};
}

Reducible reducible_time(std::optional<Duration> limit) {
  constexpr Duration unlimited = std::chrono::days{365};
  const Duration asked = limit.value_or(unlimited);
  std::int64_t steps = std::max<std::int64_t>(asked / 1h, 1);
  while (round_time(steps) < asked) {
    ++steps;
  }
  return {steps, [](Demand& demand, std::int64_t step) {
            demand.time_limit = round_time(step);
            return fmt::format("--time {}", format_duration(*demand.time_limit));
          }};
}

Reducible reducible_size(Megabytes asked, const char* option, const std::function<void(Part&, Megabytes)>& set) {
  const std::int64_t unit = asked.value > 4096 ? 1024 : 64;
  return {(asked.value + unit - 1) / unit, [=](Demand& demand, std::int64_t step) {
            set(demand.parts.front(), {step * unit});
            return fmt::format("{} {}", option, format_size({step * unit}));
          }};
}

// Only those that one option of `allot edit` can turn.
std::vector<Reducible> reducibles_of(const Part& part) {
  std::vector<Reducible> reducibles{{part.cpus_per_task.value, [](Demand& demand, std::int64_t cpus) {
                                       demand.parts.front().cpus_per_task = {cpus};
                                       return fmt::format("--cpus {}", cpus);
                                     }}};
  if (part.memory && part.memory_per == Per::node) {
    reducibles.push_back(
        reducible_size(*part.memory, "--memory", [](Part& changed, Megabytes size) { changed.memory = size; }));
  }
  reducibles.push_back(
      reducible_size(part.scratch, "--scratch", [](Part& changed, Megabytes size) { changed.scratch = size; }));
  if (part.gpus_per == Per::node) {
    reducibles.push_back({part.gpus.value / one_gpu.value, [](Demand& demand, std::int64_t cards) {
                            demand.parts.front().gpus = one_gpu * cards;
                            return fmt::format("--gpus {}", cards);
                          }});
  }
  if (const std::uint32_t nodes = part.min_nodes.value_or(0); nodes > 1 && part.tasks % nodes == 0) {
    reducibles.push_back({nodes, [each = part.tasks / nodes](Demand& demand, std::int64_t fewer) {
                            Part& changed = demand.parts.front();
                            changed.min_nodes = changed.max_nodes = fewer;
                            changed.tasks = each * fewer;
                            return each == 1 ? fmt::format("--nodes {}", fewer)
                                             : fmt::format("--nodes {} --tasks {}", fewer, changed.tasks);
                          }});
  } else {
    reducibles.push_back({part.tasks, [](Demand& demand, std::int64_t tasks) {
                            demand.parts.front().tasks = tasks;
                            return fmt::format("--tasks {}", tasks);
                          }});
  }
  return reducibles;
}

// What has to be reduced least.
std::optional<Suggestion> ask_for_less(Trial& trial, const std::vector<Reducible>& reducibles) {
  const Reducible* best = nullptr;
  std::int64_t best_setting = 0;
  for (const Reducible& reducible : reducibles) {
    const auto setting = trial.highest(reducible);
    if (setting && (best == nullptr || *setting * best->asked > best_setting * reducible.asked)) {
      best = &reducible;
      best_setting = *setting;
    }
  }
  if (best == nullptr) {
    return std::nullopt;
  }
  Demand demand = trial.demand();
  const std::string option = best->set_to(demand, best_setting);
  return trial.suggestion_of(std::move(demand), "with " + option);
}

std::optional<Suggestion> ask_elsewhere(Trial& trial, const Site& site) {
  for (const SiteQueue& queue : site.queues) {
    Demand demand = trial.demand();
    demand.queues = {queue.name};
    if (auto found = trial.suggestion_of(std::move(demand), fmt::format("with --queue {}", queue.name))) {
      return found;
    }
  }
  if (trial.demand().parts.size() > 1) {
    return std::nullopt;
  }
  const auto conditions = Selector::parse(trial.demand().parts.front().selector).value_or(Selector{}).conjuncts();
  for (std::size_t dropped = 0; dropped < std::min<std::size_t>(conditions.size(), 8); ++dropped) {
    Demand demand = trial.demand();
    Selector rest{.kind = Selector::Kind::all_of, .operands = conditions};
    rest.operands.erase(rest.operands.begin() + static_cast<std::ptrdiff_t>(dropped));
    const std::string& selector = demand.parts.front().selector =
        rest.operands.size() == 1 ? rest.operands.front().text() : rest.text();
    const std::string change = selector.empty() ? "without --on" : "with --on " + printable(shell_quoted(selector));
    if (auto found = trial.suggestion_of(std::move(demand), change)) {
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace

// A shorter limit often costs the user nothing, so it comes first; other nodes come last.
std::optional<Suggestion> suggest(SchedulerState& state, ActiveJob& job, Obstacle obstacle, Time now) {
  const auto time_limit = state.shapes.resolve(*job.group->shape).time_limit;
  Trial trial(state, job, now);
  auto found = ask_for_less(trial, {reducible_time(time_limit)});
  if (!found && trial.demand().parts.size() == 1) {
    found = ask_for_less(trial, reducibles_of(trial.demand().parts.front()));
  }
  // A site caps what one user holds on purpose, so another queue is not offered as a way round that.
  found = found || obstacle == Obstacle::queue_limit ? found : ask_elsewhere(trial, state.site);
  Demand spare = trial.demand();
  spare.tier = spare_tier;
  const std::optional<People>& users = state.site.tier(spare_tier)->users;
  const bool may = job.requeue && (!users || users->include(job.account->principal->user));
  return found || !may ? found
                       : trial.suggestion_of(std::move(spare), "with --tier spare, which yields to other jobs,");
}

}  // namespace allot::scheduling
