#include "master/scheduler/plan/likely_start.h"

#include <algorithm>
#include <map>

namespace allot::scheduling {
namespace {

// Further starts are taken to come at the same pace.
constexpr std::uint64_t most_starts_followed = 10'000;
constexpr Duration furthest_guess = std::chrono::days{365};

// Some nodes as one pool, in which tasks start one after another.
class PooledNodes {
 public:
  PooledNodes(const SchedulerState& state, const NodeSet& nodes, Time now) : now_(now), time_(now) {
    for (const NodeIndex node : nodes) {
      free_ += state.inventory[node].free.resources();
    }
    all_ = free_;
    for (const LikelyEnds::End& end : state.likely_ends.on(nodes, now)) {
      ends_[end.time] += end.held->resources;
      all_ += end.held->resources;
    }
    // What waits now does so at least until something ends.
    time_ = ends_.empty() ? now : ends_.begin()->first;
  }

  // False if they are too large for the pool.
  bool start(std::uint64_t count, const Resources& size, Duration length) {
    if (!all_.covers(size)) {
      return false;
    }
    for (starts_ += count; followed_ < std::min(starts_, most_starts_followed); ++followed_) {
      while (!free_.covers(size)) {
        const auto end = ends_.extract(ends_.begin());
        time_ = std::max(time_, end.key());
        free_ += end.mapped();
      }
      free_ -= size;
      ends_[std::min(time_ + length, now_ + furthest_guess)] += size;
    }
    return true;
  }

  [[nodiscard]] std::optional<Time> last_start() const {
    const auto wait = (time_ - now_) * (static_cast<double>(starts_) / static_cast<double>(followed_));
    return wait < furthest_guess ? std::optional{now_ + std::chrono::duration_cast<Duration>(wait)} : std::nullopt;
  }

 private:
  Time now_;
  Time time_;
  Resources all_;
  Resources free_;
  std::map<Time, Resources> ends_;
  std::uint64_t starts_ = 0;
  std::uint64_t followed_ = 0;
};

// Of its group, itself included. Every task has an id, so their distance says as much without a look at each job.
std::uint64_t tasks_up_to(const JobGroup& group, JobId task) {
  const JobId first = group.ready.empty() ? task : group.head().unblocked().front();
  return first <= task ? std::min<std::uint64_t>(task - first + 1, group.pending) : group.pending;
}

}  // namespace

std::optional<Time> likely_start(SchedulerState& state, const ActiveJob& job, JobId task,
                                 std::span<const ActiveJob* const> ahead, const Planner& planner, Time now) {
  const JobGroup& own = *job.group;
  const Route& route = state.shapes.routes_of(own.shape_index).front();
  const auto is_in_the_way = [&](const ActiveJob& other) {
    const auto cached = std::ranges::find(planner.in_force(), other.id, &Planner::CachedReservation::job);
    return cached != planner.in_force().end() &&
           (*cached)->reservation.outlasted_by(deadline_of(now, route.need.time_limit));
  };
  PooledNodes pool(state, route.need.nodes & state.inventory.available_or_asleep(), now);
  for (const ActiveJob* other : ahead) {
    const JobGroup& group = *other->group;
    const Resources& size = state.shapes.routes_of(group.shape_index).front().size;
    // It will mostly pass a larger job, and another user's turn may end with one start.
    if (&group != &own && (route.size.covers(size) || is_in_the_way(*other))) {
      pool.start(group.user_queue == own.user_queue ? group.pending : 1, size, group.expected);
    }
  }
  return pool.start(tasks_up_to(own, task), route.size, own.expected) ? pool.last_start() : std::nullopt;
}

}  // namespace allot::scheduling
