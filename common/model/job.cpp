#include "common/model/job.h"

namespace allot {

std::optional<std::uint32_t> Job::index_of(JobId task) const {
  if (!request.array) {
    return std::nullopt;
  }
  return request.array->indices.at(task - id);
}

std::string Job::task_name(JobId task) const {
  const auto index = index_of(task);
  return index ? fmt::format("{}_{}", id, *index) : fmt::format("{}", id);
}

TaskSet Job::tasks_named(const JobRef& ref) const {
  if (ref.indices) {
    return ref.id == id && request.array ? request.array->indices.tasks_with(*ref.indices, id) : TaskSet{};
  }
  if (ref.id == id) {
    return TaskSet{tasks()};
  }
  const bool moved = request.array && request.array->last_has_own_number;
  return tasks().contains(ref.id) ? TaskSet{{moved ? id + ((ref.id - id) - 1) : ref.id, 1}} : TaskSet{};
}

TaskSet Job::tasks_with_steps(const JobRef& ref) const {
  const JobId last = id + (request.task_count() - 1);
  return ref == JobRef{.id = shown_number(last)} ? TaskSet{{last, 1}} : tasks_named(ref);
}

}  // namespace allot
