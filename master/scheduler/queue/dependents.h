#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "master/scheduler/queue/dependencies.h"
#include "master/scheduler/queue/entry.h"

namespace allot::scheduling {

// Tasks have started or ended.
struct News {
  JobId job{};
  TaskSet tasks;
  bool ended = false;
  bool succeeded = false;
};

// One of a job's dependencies.
struct Watcher {
  JobId job{};
  std::uint32_t dependency = 0;

  auto operator<=>(const Watcher&) const = default;
};

// Who must hear of what. A dependency on many tasks watches only the last that is outstanding, and then the last of
// the rest, so the news of a task costs nothing for the jobs that it cannot yet concern.
class Dependents {
 public:
  Dependents(const Entries& entries, const std::set<JobId>& running) : entries_(entries), running_(running) {}

  [[nodiscard]] bool await_start_of(JobId task) const;
  // They hear nothing more until they are reviewed. Some may have finished or been edited since.
  std::vector<Watcher> take_concerned(const News& news);
  // Brings one dependency up to date, and sets it to watch for what it still awaits. Without news, it is a new one.
  Effect review(Entry& entry, std::uint32_t dependency, const News* news);
  void forget(JobId finished);

 private:
  // The first two are of a task, and the others of a job.
  enum class Cue { start, end, failure, any_news };

  void take(Cue cue, TaskRange subjects, std::vector<Watcher>& taken);
  // False if nothing is outstanding.
  bool watch(const Prospect& prospect, Watcher watcher);
  [[nodiscard]] std::optional<JobId> last_outstanding(const Prospect& prospect, const Entry& awaited) const;

  const Entries& entries_;
  const std::set<JobId>& running_;
  std::set<std::tuple<Cue, JobId, Watcher>> watchers_;
};

}  // namespace allot::scheduling
