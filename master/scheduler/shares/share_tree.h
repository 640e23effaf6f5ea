#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/site/site.h"
#include "master/scheduler/shares/meter.h"

namespace allot::scheduling {

using BranchIndex = std::uint32_t;

// A project, or at a leaf a user.
struct Branch {
  std::string name;
  std::string path;
  BranchIndex parent = 0;
  double shares = 0;
  bool listed = false;    // by name, in the site file
  bool entitled = false;  // neither it nor any project above it has zero shares
  std::vector<BranchIndex> children;
  std::vector<ShareEntry> groups;     // the "@group" entries beneath it, by the group's name
  std::optional<double> open_shares;  // its "*" entry, for anyone else whose account names it
  Meter meter;                        // of all beneath it

  [[nodiscard]] bool is_project() const { return !children.empty() || !groups.empty() || open_shares; }
};

// The site's tree, plus a leaf for each unlisted user and group member that has been asked about.
class ShareTree {
 public:
  static constexpr BranchIndex root = 0;

  explicit ShareTree(const FairShare& policy);

  // An account that is no project of the user's counts as none.
  BranchIndex leaf_for(const User& user, const std::string& account);
  [[nodiscard]] const std::string& project_of(BranchIndex leaf) const { return branches_[branches_[leaf].parent].name; }
  // Refuses a project that the user is not in, and yields a warning if there are projects and this is not one.
  [[nodiscard]] Result<std::optional<std::string>> check_account(const User& user, const std::string& account) const;

  // Adds to a leaf and to all above it.
  void charge(BranchIndex leaf, double usage, double rate, Time now);
  [[nodiscard]] double usage_of(BranchIndex branch, Time now) const {
    return (*this)[branch].meter.usage_at(now, decay_);
  }
  [[nodiscard]] const Decay& decay() const { return decay_; }

  [[nodiscard]] const Branch& operator[](BranchIndex index) const { return branches_[index]; }
  // Parents have lower indices than their children.
  [[nodiscard]] BranchIndex size() const { return static_cast<BranchIndex>(branches_.size()); }

 private:
  struct ProjectShare {
    BranchIndex project = 0;
    double shares = 0;
  };

  BranchIndex add(BranchIndex parent, const std::string& name, double shares, bool listed);
  [[nodiscard]] std::vector<BranchIndex> projects_named(const std::string& account) const;
  [[nodiscard]] bool is_within(BranchIndex branch, BranchIndex project) const;
  [[nodiscard]] std::optional<ProjectShare> membership(const User& user, const std::vector<BranchIndex>& within) const;

  std::vector<Branch> branches_;
  std::multimap<std::string, BranchIndex> by_name_;
  std::vector<BranchIndex> projects_;  // the root too
  Labels default_accounts_;
  double default_shares_ = 1;
  Decay decay_;
};

// What holding so much costs each second, in cpus.
double charge_rate(const Resources& held, const Resources& cluster, const FairShare& policy);

}  // namespace allot::scheduling
