#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/library/client.h"
#include "client/library/steps.h"

// In Slurm an array's own number is that of its last task: see Job::shown_number(). These turn the numbers that users
// give back into allot's.
namespace allot::slurm {

Result<> resolve_numbers(Client& client, std::span<JobRef* const> jobs);
Result<> resolve_numbers(Client& client, std::vector<JobRef>& jobs);
Result<> resolve_numbers(Client& client, std::vector<Dependency>& dependencies);

// parse_job_ids(), and then that.
Result<std::vector<JobRef>> find_job_ids(Client& client, std::span<const std::string> lists);

// Jobs and steps, as -j takes them: "12,13.0,14.batch".
class StepChoice {
 public:
  Result<> add(std::string_view list);
  Result<> resolve(Client& client);

  [[nodiscard]] bool empty() const { return items_.empty(); }
  // Each that is named, or has a step named.
  [[nodiscard]] std::vector<JobRef> jobs() const;
  // `step` is "0" or "batch". With none, whether the job is named as a whole. Everything passes an empty choice.
  [[nodiscard]] bool admits(const TaskRow& task, std::string_view step = {}) const;

 private:
  struct Item {
    JobRef job;
    std::string step;
  };

  std::vector<Item> items_;
  bool names_steps_ = false;
};

}  // namespace allot::slurm
