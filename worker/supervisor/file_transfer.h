#pragma once

#include <optional>
#include <string>

#include "common/system/fd.h"
#include "worker/launch/child.h"
#include "worker/launch/job_environment.h"
#include "worker/protocol/transfer.h"

namespace allot::worker {

// Has allot-stream, as the job's owner, bring a run's files in before it starts and send its results back afterwards.
// That process is outside the job's cgroup, and the supervisor reaps it.
class FileTransfer {
 public:
  static Result<FileTransfer> bring_in(JobEnvironment& job);
  // Once the files are in: makes the job run among them, and keep its output here.
  void redirect(Launch& launch);
  void send_back(const Outcome& outcome, Time now);

  // False if that was another process.
  bool on_exit(pid_t pid, int status);
  void give_up(const std::string& why);
  void give_up_at(Time time, std::string why);
  // Reads the latest report. Returns when it next wants calling, or none once the report is the last.
  std::optional<Time> advance(Time now);
  [[nodiscard]] const TransferReport& report() const { return report_; }

 private:
  FileTransfer(JobEnvironment& job, TransferOrder order) : job_(&job), order_(std::move(order)) {}
  Result<> start();
  void read_report();
  void end_with(const std::string& failure);

  JobEnvironment* job_;
  TransferOrder order_;  // with the Launch as it was submitted
  std::optional<Child> child_;
  Fd reports_;
  TransferReport report_;
  Time deadline_ = Time::max();
  std::string why_at_deadline_;
};

}  // namespace allot::worker
