#include "worker/hardware/delegation.h"

#include <sys/xattr.h>

#include <algorithm>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "common/text/strings.h"
#include "worker/hardware/host_facts.h"

namespace allot::worker {
namespace {

constexpr std::string_view daemons_group = "daemons";

bool marked_as_delegated(const std::string& group) {
  return std::ranges::any_of(std::array{"user.delegate", "trusted.delegate"}, [&](const char* mark) {
    char value = 0;
    return ::getxattr(group.c_str(), mark, &value, 1) == 1 && value == '1';
  });
}

std::optional<std::string> own_delegated_group() {
  auto group = own_cgroup("");
  if (group && base_name(*group) == daemons_group) {
    group = parent_of(*group);
  }
  return group && marked_as_delegated(*group) ? group : std::nullopt;
}

// A group cannot both hold processes and hand controllers down. Some may fork while they are being moved.
void vacate(const Cgroup& group, const Cgroup& leaf) {
  for (int round = 0; round < 10; ++round) {
    const auto pids = words(group.text("cgroup.procs"));
    if (pids.empty()) {
      return;
    }
    for (const auto& pid : pids) {
      leaf.set("cgroup.procs", pid);
    }
  }
}

void hand_controllers_down(const Cgroup& group) {
  for (const auto* controller : {"+cpuset", "+memory", "+pids"}) {
    group.set("cgroup.subtree_control", controller);
  }
}

}  // namespace

Result<std::optional<Delegation>> Delegation::claim(const std::string& named, const std::string& node) {
  const auto top = named.empty() ? own_delegated_group() : named;
  if (!top) {
    return std::nullopt;
  }
  // The unit names its group whatever the host has.
  if (named.starts_with("/sys/fs/cgroup/") && !path_exists("/sys/fs/cgroup/cgroup.controllers") &&
      !path_exists(named)) {
    log::warning("jobs get no cgroups: this host has cgroup v1; boot it with systemd.unified_cgroup_hierarchy=1");
    return std::nullopt;
  }
  auto delegation = arrange(*top, node);
  if (delegation) {
    return *std::move(delegation);
  }
  if (!named.empty()) {
    return fail(delegation.error());
  }
  log::warning("jobs get no cgroups: {}", delegation.error().line());
  return std::nullopt;
}

Result<Delegation> Delegation::arrange(const std::string& top, const std::string& node) {
  if (!path_exists(top + "/cgroup.type")) {
    return fail({.cause = fmt::format("{} is not a group of cgroup v2", top),
                 .remedy = "name a delegated group beneath the root of that hierarchy"});
  }
  const auto group = TRY(Cgroup::open(top));
  vacate(group, TRY(Cgroup::open_or_create(path_from(top, daemons_group))));
  hand_controllers_down(group);
  auto jobs = TRY(Cgroup::open_or_create(fmt::format("{}/node-{}", top, node)));
  hand_controllers_down(jobs);
  return Delegation{top, node, std::move(jobs)};
}

bool Delegation::repair() {
  if (path_exists(jobs_.path())) {
    return false;
  }
  auto again = arrange(top_, node_);
  if (!again) {
    return false;
  }
  *this = *std::move(again);
  return true;
}

std::string Delegation::supervisor_cgroup() const {
  auto home = path_from(top_, daemons_group);
  return own_cgroup("") == home ? "" : home;
}

bool Delegation::controls(std::string_view controller) const {
  const auto controllers = words(jobs_.text("cgroup.subtree_control"));
  return std::ranges::find(controllers, controller) != controllers.end();
}

}  // namespace allot::worker
