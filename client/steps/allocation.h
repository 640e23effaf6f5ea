#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/library/client.h"
#include "client/steps/foreground.h"
#include "client/steps/step.h"

namespace allot {

// An error if the job ends before it has started. If that takes more than a moment, it calls `on_wait`, and says why on
// a terminal. When `timeout` runs out it cancels the job.
Result<ListedTask> await_start_of(Client& client, JobId id, std::optional<Duration> timeout,
                                  const std::function<void()>& on_wait);

// A job that holds its nodes for this process, and is cancelled if the process goes away.
//
//   Allocation allocation = TRY(submit_allocation(dialect, std::move(translation)));
//   TRY(allocation.await_start());
//   return TRY(allocation.run_step({.arguments = command})).shell_status();
class Allocation {
 public:
  // `client` is the connection that submitted it.
  Allocation(Client client, JobId id);

  [[nodiscard]] JobId id() const { return id_; }

  // As await_start_of().
  Result<> await_start(std::optional<Duration> timeout = std::nullopt, const std::function<void()>& on_wait = {});
  // Once it has started.
  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Run& run() const { return run_; }

  // Use one of these, once. The job ends with the outcome.
  Result<Outcome> run_step(const Step& step);
  // On this host, with the job's environment and variables, so that the steps which it starts go to the job.
  Result<Outcome> run_here(const std::vector<std::string>& arguments);

 private:
  Result<Outcome> finish(Result<Outcome> outcome);

  Client client_;
  JobId id_;
  Job job_;
  Run run_;
};

}  // namespace allot
