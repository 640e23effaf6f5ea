#include "master/scheduler/shares/share_tree.h"

#include <algorithm>

#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::scheduling {

ShareTree::ShareTree(const FairShare& policy)
    : branches_{Branch{.shares = 1, .listed = true, .entitled = true}},
      default_accounts_(policy.default_accounts),
      decay_(policy.half_life) {
  std::map<std::string, BranchIndex> by_path{{"", root}};
  std::optional<double> least_at_top;
  for (const auto& [path, shares] : policy.shares) {
    const std::size_t slash = path.rfind('/');
    const BranchIndex parent = slash == std::string::npos ? root : by_path[path.substr(0, slash)];
    const std::string name = path.substr(slash + 1);
    if (name == "*") {
      branches_[parent].open_shares = shares;
    } else if (name.starts_with('@')) {
      branches_[parent].groups.push_back({name.substr(1), shares});
    } else {
      by_path[path] = add(parent, name, shares, true);
    }
    if (parent == root && shares > 0) {
      least_at_top = std::min(least_at_top.value_or(shares), shares);
    }
  }
  default_shares_ = policy.default_shares.value_or(least_at_top.value_or(1));
  for (BranchIndex index = root; index < size(); ++index) {
    if (index == root || branches_[index].is_project()) {
      projects_.push_back(index);
    }
  }
}

BranchIndex ShareTree::leaf_for(const User& user, const std::string& account) {
  auto place = membership(user, projects_named(account));
  if (const auto usual = default_accounts_.find(user.name); !place && usual != default_accounts_.end()) {
    // The admin has put the user there, whether or not the tree says so too.
    const auto projects = projects_named(usual->second);
    place = membership(user, projects);
    if (!place && !projects.empty()) {
      place = {projects.front(), default_shares_};
    }
  }
  if (!place) {
    place = membership(user, {root}).value_or(ProjectShare{root, default_shares_});
  }
  for (auto [entry, end] = by_name_.equal_range(user.name); entry != end; ++entry) {
    if (branches_[entry->second].parent == place->project && !branches_[entry->second].is_project()) {
      return entry->second;
    }
  }
  return add(place->project, user.name, place->shares, false);
}

Result<std::optional<std::string>> ShareTree::check_account(const User& user, const std::string& account) const {
  if (account.empty() || projects_.size() == 1) {
    return std::nullopt;
  }
  const auto projects = projects_named(account);
  if (projects.empty()) {
    const auto names = transformed(projects_, [&](BranchIndex project) { return branches_[project].name; });
    return fmt::format("there is no project {}{}; the job counts against your usual share", in_quotes(account),
                       did_you_mean(account, names));
  }
  const auto usual = default_accounts_.find(user.name);
  if (membership(user, projects) || (usual != default_accounts_.end() && projects_named(usual->second) == projects)) {
    return std::nullopt;
  }
  return fail(Error{.cause = fmt::format("{} is not in project {}", user.name, account),
                    .remedy = "`allot shares` shows who is; an admin can add you to [fairshare.shares]",
                    .fault = Fault::denied,
                    .subject = Subject::account});
}

void ShareTree::charge(BranchIndex leaf, double usage, double rate, Time now) {
  for (BranchIndex index = leaf;; index = branches_[index].parent) {
    branches_[index].meter.add(usage, rate, now, decay_);
    if (index == root) {
      return;
    }
  }
}

BranchIndex ShareTree::add(BranchIndex parent, const std::string& name, double shares, bool listed) {
  const BranchIndex index = size();
  Branch branch{.name = name,
                .path = parent == root ? name : branches_[parent].path + "/" + name,
                .parent = parent,
                .shares = shares,
                .listed = listed,
                .entitled = shares > 0 && branches_[parent].entitled};
  branches_.push_back(std::move(branch));
  branches_[parent].children.push_back(index);
  by_name_.emplace(name, index);
  return index;
}

std::vector<BranchIndex> ShareTree::projects_named(const std::string& account) const {
  std::vector<BranchIndex> named;
  for (const BranchIndex project : projects_) {
    const Branch& branch = branches_[project];
    if (project != root && (equal_ignoring_case(branch.name, account) || equal_ignoring_case(branch.path, account))) {
      named.push_back(project);
    }
  }
  return named;
}

bool ShareTree::is_within(BranchIndex branch, BranchIndex project) const {
  while (branch > project) {
    branch = branches_[branch].parent;
  }
  return branch == project;
}

// An entry with the user's own name beats one for a group, and that beats "*". Then the file's order counts.
std::optional<ShareTree::ProjectShare> ShareTree::membership(const User& user,
                                                             const std::vector<BranchIndex>& within) const {
  const auto in_scope = [&](BranchIndex project) {
    return std::ranges::any_of(within, [&](BranchIndex scope) { return is_within(project, scope); });
  };
  std::optional<ProjectShare> found;
  for (auto [entry, end] = by_name_.equal_range(user.name); entry != end; ++entry) {
    const Branch& leaf = branches_[entry->second];
    const bool directly = std::ranges::count(within, leaf.parent) > 0;
    if (leaf.listed && !leaf.is_project() && in_scope(leaf.parent) && (!found || directly)) {
      found = {leaf.parent, leaf.shares};
    }
  }
  for (const BranchIndex project : projects_) {
    for (const ShareEntry& group : branches_[project].groups) {
      if (!found && std::ranges::count(user.groups, group.path) > 0 && in_scope(project)) {
        found = {project, group.shares};
      }
    }
  }
  for (const BranchIndex project : within) {
    if (!found && branches_[project].open_shares) {
      found = {project, *branches_[project].open_shares};
    }
  }
  return found;
}

double charge_rate(const Resources& held, const Resources& cluster, const FairShare& policy) {
  const auto in_cpus = [&](auto part, auto whole) {
    const auto per_unit = static_cast<double>(cluster.cpus.value) / static_cast<double>(whole.value);
    return whole ? static_cast<double>(part.value) * per_unit : 0.0;
  };
  const double cpus = policy.weights.cpus * static_cast<double>(held.cpus.value);
  const double memory = policy.weights.memory * in_cpus(held.memory, cluster.memory);
  const double gpus = policy.weights.gpus * in_cpus(held.gpus, cluster.gpus);
  return policy.charge == Charge::dominant ? std::max({cpus, memory, gpus}) : cpus + memory + gpus;
}

}  // namespace allot::scheduling
