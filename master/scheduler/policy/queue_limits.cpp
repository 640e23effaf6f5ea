#include "master/scheduler/policy/queue_limits.h"

#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::scheduling {

std::optional<std::string> limit_exceeded(const SiteQueue& queue, const Load& load, const Resources& more) {
  const Resources total = load.resources + more;
  if (queue.max_running_per_user && load.runs >= *queue.max_running_per_user) {
    return fmt::format("at most {} per user", counted(*queue.max_running_per_user, "running job"));
  }
  if (queue.max_cpus_per_user && total.cpus > *queue.max_cpus_per_user) {
    return fmt::format("at most {} per user", counted(queue.max_cpus_per_user->value, "cpu"));
  }
  if (queue.max_gpus_per_user && more.gpus && total.gpus > *queue.max_gpus_per_user) {
    return fmt::format("at most {} GPU{} per user", format_gpus(*queue.max_gpus_per_user),
                       *queue.max_gpus_per_user == one_gpu ? "" : "s");
  }
  return std::nullopt;
}

std::optional<Duration> time_limit_in(const SiteQueue& queue, const Demand& demand) {
  if (demand.time_limit) {
    return demand.time_limit;
  }
  return queue.default_time ? queue.default_time : queue.max_time;
}

}  // namespace allot::scheduling
