#include "common/site/site.h"

#include <algorithm>

#include "common/text/host_list.h"
#include "common/text/strings.h"

namespace allot {

namespace {

// So that 4 is not before 4.0.
std::string_view without_trailing_zeros(std::string_view version) {
  while (version.ends_with(".0")) {
    version.remove_suffix(2);
  }
  return version;
}

}  // namespace

std::string parent_of_share(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

std::vector<SiteTier> usual_tiers() {
  return {{.name = std::string{spare_tier}, .rank = -1000, .yields_by = YieldsBy::requeue},
          {.name = std::string{normal_tier}},
          {.name = std::string{urgent_tier}, .rank = 1000, .users = People{}}};
}

const SiteTier* Site::tier(std::string_view tier_name) const {
  const auto found =
      std::ranges::find_if(tiers, [&](const SiteTier& each) { return equal_ignoring_case(each.name, tier_name); });
  return found == tiers.end() ? nullptr : &*found;
}

bool People::include(const User& user) const {
  return std::ranges::any_of(names, [&](std::string_view name) {
    return name.starts_with('@') ? std::ranges::find(user.groups, name.substr(1)) != user.groups.end()
                                 : name == user.name;
  });
}

bool Incompatibility::concerns(std::string_view loaded_module) const {
  // Whole names only, wherever they stand in a path such as mpi/OpenMPI/3.1.4.
  const std::string loaded = '/' + lower(loaded_module) + '/';
  const std::string wanted = '/' + lower(module) + '/';
  const std::size_t found = loaded.find(wanted);
  if (found == std::string::npos || below.empty()) {
    return found != std::string::npos;
  }
  const std::vector<std::string> rest = words(std::string_view{loaded}.substr(found + wanted.size()), "/");
  return !rest.empty() && compare_versions(rest.front(), without_trailing_zeros(lower(below))) < 0;
}

const SiteNode* Site::node(std::string_view node_name) const {
  const auto found = std::ranges::lower_bound(nodes, node_name, host_order, &SiteNode::name);
  return found != nodes.end() && found->name == node_name ? &*found : nullptr;
}

const SiteQueue* Site::queue(std::string_view queue_name) const {
  const auto found = std::ranges::find_if(
      queues, [&](const SiteQueue& candidate) { return equal_ignoring_case(candidate.name, queue_name); });
  return found == queues.end() ? nullptr : &*found;
}

}  // namespace allot
