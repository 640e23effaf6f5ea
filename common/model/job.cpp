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
  return tasks().contains(ref.id) ? TaskSet{{ref.id, 1}} : TaskSet{};
}

}  // namespace allot
