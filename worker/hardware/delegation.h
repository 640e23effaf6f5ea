#pragma once

#include <optional>
#include <string>

#include "worker/host/cgroup.h"

namespace allot::worker {

// The part of cgroup v2 that is ours to arrange:
//
//   TOP/daemons             whatever was in TOP, and the supervisors
//   TOP/node-NAME/job-12.1  a run
class Delegation {
 public:
  // `named` is TOP, and must then work. Without it, TOP is our own group if systemd has marked that as delegated.
  static Result<std::optional<Delegation>> claim(const std::string& named, const std::string& node);

  // systemd removes a unit's empty groups at times, as when its main process exits. True if they were made again.
  bool repair();

  [[nodiscard]] const Cgroup& jobs() const { return jobs_; }
  [[nodiscard]] const std::string& top() const { return top_; }
  // Empty if they are born there.
  [[nodiscard]] std::string supervisor_cgroup() const;
  [[nodiscard]] bool controls(std::string_view controller) const;

 private:
  Delegation(std::string top, std::string node, Cgroup jobs)
      : top_(std::move(top)), node_(std::move(node)), jobs_(std::move(jobs)) {}
  static Result<Delegation> arrange(const std::string& top, const std::string& node);

  std::string top_;
  std::string node_;
  Cgroup jobs_;
};

}  // namespace allot::worker
