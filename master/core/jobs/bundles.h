#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "master/records/stored.h"

namespace allot {

// Which active jobs use each bundle of sent files. The files stay in the spool of the submit host, which is told when
// it may remove them. Nothing is stored, since the jobs name their bundles.
class Bundles {
 public:
  struct Unused {
    std::string bundle;
    bool may_be_wanted = false;                      // one of its jobs has failed, and may be requeued
    std::optional<std::vector<std::string>> in_use;  // all the other bundles of its owner, unless they are many
  };

  // Harmless for a job that has none, or is counted already.
  void add(const StoredJob& stored);
  // Gives the job's bundle, if no other job uses it.
  std::optional<Unused> remove(JobId job, bool succeeded);
  // Whether an active job sends files from that node, or will bring some back to it.
  [[nodiscard]] bool need(const std::string& node) const { return jobs_by_host_.contains(node); }

 private:
  struct Use {
    std::uint32_t jobs = 0;
    bool any_failed = false;
  };

  std::map<Uid, std::map<std::string, Use>> by_owner_;
  std::map<JobId, std::pair<Uid, std::string>> by_job_;
  std::map<JobId, std::string> hosts_;
  std::map<std::string, std::uint64_t> jobs_by_host_;
};

}  // namespace allot
