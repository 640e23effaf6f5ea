#include "master/scheduler/queue/retries.h"

#include <algorithm>

#include "common/model/job.h"
#include "common/text/units.h"

namespace allot::scheduling {
namespace {

Demand with_memory_scaled(Demand demand, std::int64_t percent, const Site& site) {
  for (Part& part : demand.parts) {
    if (!part.memory && !part.all_memory && site.default_memory_per_cpu) {
      part.memory = site.default_memory_per_cpu;
      part.memory_per = Per::cpu;
    }
    if (part.memory) {
      part.memory->value = part.memory->value * percent / 100;
    }
  }
  return demand;
}

}  // namespace

Duration pause_after(std::uint32_t failures) {
  constexpr Duration first = std::chrono::seconds{1};
  return std::min(first * (1U << std::min(failures - 1, 16U)), longest_pause);
}

std::optional<RaisedDemand> raised_for_retry(const Demand& demand, const Run& run, const Outcome& outcome,
                                             const Site& site, const std::function<bool(const Demand&)>& admits) {
  const auto will_do = [&](const Demand& more) { return more != demand && validate(more) && admits(more); };
  if (outcome.ending == Ending::time_limit && run.time_limit) {
    const SiteQueue* queue = site.queue(run.queue);
    const Duration most = queue == nullptr ? Duration::max() : queue->max_time.value_or(Duration::max());
    const Duration limit = std::min(*run.time_limit * 2, most);
    Demand longer = demand;
    longer.time_limit = limit;
    if (limit > *run.time_limit && will_do(longer)) {
      return RaisedDemand{std::move(longer), "the next attempt gets " + format_duration(limit)};
    }
  }
  if (outcome.ending == Ending::out_of_memory) {
    for (const std::int64_t percent : {200, 175, 150, 125}) {
      if (Demand larger = with_memory_scaled(demand, percent, site); will_do(larger)) {
        const Megabytes memory = totals_of(larger).memory.value_or(Megabytes{});
        return RaisedDemand{std::move(larger), "the next attempt gets " + format_size(memory)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace allot::scheduling
