#pragma once

#include <string>
#include <vector>

#include "client/library/steps.h"

namespace allot::slurm {

// Jobs and steps, as -j takes them: "12,13.0,14.batch".
class StepChoice {
 public:
  Result<> add(std::string_view list);

  [[nodiscard]] bool empty() const { return items_.empty(); }
  // Each that is named, or has a step named.
  [[nodiscard]] std::vector<JobRef> jobs() const;
  // The number of an array stands for its last task alone from now on, as it does wherever a step is named.
  void mean_single_tasks() { means_single_tasks_ = true; }
  // `step` is "0" or "batch". With none, whether the job is named as a whole. Everything passes an empty choice.
  [[nodiscard]] bool admits(const TaskRow& task, std::string_view step = {}) const;

 private:
  struct Item {
    JobRef job;
    std::string step;
  };

  std::vector<Item> items_;
  bool means_single_tasks_ = false;
};

}  // namespace allot::slurm
