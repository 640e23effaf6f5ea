#include "client/commands/doctor/findings.h"

#include <algorithm>
#include <map>
#include <set>

#include "client/library/pair_summary.h"
#include "common/text/endpoint.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::doctor {
namespace {

using diagnostics::NodeAnswers;
using diagnostics::NodeReport;

constexpr Duration clock_tolerance = std::chrono::seconds{2};
constexpr Megabytes little_room{1024};
constexpr Megabytes no_room{16};
constexpr const char* no_node_to_check = "not checked: no node that runs jobs is connected";

// The findings of one check.
class Check {
 public:
  explicit Check(std::string_view name) : name_(name) {}

  void note(Status status, const std::string& host, std::string message, std::string fix) {
    const auto [place, is_new] = places_.try_emplace(message, findings_.size());
    if (is_new) {
      findings_.push_back({.check = name_, .status = status, .message = std::move(message), .fix = std::move(fix)});
    }
    // The master's host may be a node too.
    if (auto& hosts = findings_[place->second].hosts; !host.empty() && std::ranges::find(hosts, host) == hosts.end()) {
      hosts.push_back(host);
    }
  }

  std::vector<Finding> or_else(std::string all_is_well) {
    if (findings_.empty()) {
      note(Status::ok, "", std::move(all_is_well), "");
    }
    return std::move(findings_);
  }

 private:
  std::string_view name_;
  std::vector<Finding> findings_;
  std::map<std::string, std::size_t> places_;
};

void each_answer(const Facts& facts, const auto& action) {
  for (const NodeReport& report : facts.diagnosis.nodes) {
    if (report.answers && report.answers->failure.empty()) {
      action(report.node, *report.answers);
    }
  }
}

std::set<std::string> nodes_that_run_jobs(const Facts& facts) {
  std::set<std::string> names;
  for (const NodeView& node : facts.nodes) {
    if (node.hardware.cpus && responds(node.state)) {
      names.insert(node.name);
    }
  }
  return names;
}

std::vector<Finding> check_master(const Facts& facts) {
  return Check{"master"}.or_else(fmt::format("the master of {} answers from {}", facts.cluster, facts.master_host));
}

std::vector<Finding> check_standby(const Facts& facts) {
  if (!facts.pair) {
    return {};
  }
  Check check{"standby"};
  const StandbyView& standby = facts.pair->standby;
  if (standby.state == CopyState::away) {
    check.note(Status::problem, "", pair_summary(*facts.pair),
               fmt::format("run `allot up` on {}; if it has lost its disk, give it a new `allot token --standby`; if "
                           "it is gone for good, `allot nodes remove --standby`",
                           standby.host));
    return check.or_else("");
  }
  if (standby.state == CopyState::catching_up) {
    check.note(Status::warning, "", pair_summary(*facts.pair), "wait; until then it cannot take over");
  }
  if (standby.automatic && !standby.etcd_answers) {
    check.note(Status::problem, facts.master_host, "etcd does not answer, so the standby cannot take over by itself",
               "start its members, or correct [failover] in the site file; the master's log says what fails");
  }
  if (!facts.pair->master_has_worker) {
    check.note(Status::warning, facts.master_host,
               "no worker runs there, so after a takeover its commands and sent files will not work",
               "run `allot join --login` there");
  }
  each_answer(facts, [&](const std::string& node, const NodeAnswers& its) {
    if (std::ranges::count(its.reached, standby.endpoint) == 0) {
      check.note(Status::problem, node,
                 fmt::format("not connected to the standby at {}, so it would be lost at a takeover",
                             address_of_endpoint(standby.endpoint).text()),
                 "let it reach that name and port; a worker of release 0.1.0 must be upgraded");
    }
  });
  return check.or_else(pair_summary(*facts.pair));
}

// Silent unless it fails, since a cluster on one host has no such port.
std::vector<Finding> check_streams(const Facts& facts) {
  Check check{"streams"};
  bool fails = false;
  each_answer(facts, [&](const std::string& node, const NodeAnswers& its) {
    if (!its.relay_failure.empty()) {
      fails = true;
      check.note(Status::problem, node, its.relay_failure + ", so sent files, its logs and notebooks cannot pass",
                 "a firewall on the master's host must let the nodes reach that port");
    }
  });
  return fails ? check.or_else("") : std::vector<Finding>{};
}

void note_state(Check& check, const NodeView& node) {
  const std::string why = node.reason.empty() ? "" : ": " + node.reason;
  if (!node.power_fault.empty()) {
    check.note(node.state == NodeState::down ? Status::problem : Status::warning, node.name, node.power_fault,
               node.state == NodeState::down ? "switch it on, or mend `wake` under [power] and `allot resume` it"
                                             : "mend `sleep` under [power], or leave the node out of its `nodes`");
  } else if (node.state == NodeState::down) {
    check.note(Status::problem, node.name, "down",
               "start the worker there, and read its log; if the node is gone for good, `allot nodes remove` it");
  } else if (node.state == NodeState::expected && node.reason.empty()) {  // an overflow worker gives a reason
    check.note(Status::warning, node.name, "in the site file, but has never joined",
               "join it with a token from `allot token`, or take it out of the site file");
  } else if (node.state == NodeState::drained || node.state == NodeState::draining) {
    check.note(Status::warning, node.name, "drained" + why, "once that is dealt with, `allot resume` it");
  } else if (node.state == NodeState::maintenance) {
    check.note(Status::warning, node.name, "in maintenance" + why, "wait, or end it with `allot maintenance remove`");
  }
}

std::vector<Finding> check_nodes(const Facts& facts) {
  Check check{"nodes"};
  const auto asleep = static_cast<std::size_t>(std::ranges::count(facts.nodes, NodeState::asleep, &NodeView::state));
  if (nodes_that_run_jobs(facts).empty() && !facts.has_overflow && asleep == 0) {
    check.note(Status::problem, "", "no node that runs jobs is connected",
               "start one here with `allot up`, or elsewhere with `allot join`");
  }
  std::ranges::for_each(facts.nodes, [&](const NodeView& node) { note_state(check, node); });
  for (const NodeReport& report : facts.diagnosis.nodes) {
    if (!report.answers) {
      check.note(Status::problem, report.node, "connected, but does not answer",
                 "see whether its worker is stopped, its host overloaded, or the network to it cut");
    } else if (!report.answers->failure.empty()) {
      check.note(Status::problem, report.node, "cannot be checked: " + report.answers->failure,
                 "see whether a mount or the account database hangs there, and read the worker's log");
    }
  }
  return check.or_else(counted(facts.nodes.size() - asleep, "node") + " up" +
                       (asleep > 0 ? fmt::format(", {} asleep", asleep) : "") +
                       (facts.has_overflow ? "; overflow workers come while jobs wait" : ""));
}

std::vector<Finding> check_gpus(const Facts& facts) {
  Check check{"gpus"};
  std::size_t cards = 0;
  for (const NodeView& node : facts.nodes) {
    cards += responds(node.state) ? node.hardware.gpus.size() : 0;
    if (responds(node.state) && !node.gpu_fault.reason.empty()) {
      check.note(Status::problem, node.name, node.gpu_fault.reason,
                 "see what nvidia-smi or dmesg says there; a card comes back by itself once it works, and one that is "
                 "gone for good goes under exclude_gpus in the site file");
    }
  }
  return check.or_else(cards == 0 ? "no connected node has one" : counted(cards, "GPU") + " in order");
}

std::vector<Finding> check_versions(const Facts& facts) {
  Check check{"versions"};
  const std::string& masters = facts.diagnosis.release;
  const auto compare = [&](const std::string& host, std::string_view what, const std::string& release) {
    if (release != masters) {
      check.note(Status::warning, host, fmt::format("{} is allot {}, and the master {}", what, release, masters),
                 "install one version everywhere, and restart the daemons");
    }
  };
  compare(facts.host, "this command", facts.release);
  each_answer(facts,
              [&](const std::string& node, const NodeAnswers& its) { compare(node, "the worker", its.release); });
  return check.or_else("all run allot " + masters);
}

std::vector<Finding> check_clocks(const Facts& facts) {
  Check check{"clocks"};
  for (const NodeReport& report : facts.diagnosis.nodes) {
    if (const Duration gap = std::chrono::abs(report.clock_lead); gap > clock_tolerance) {
      check.note(Status::problem, report.node,
                 fmt::format("the clock is {} {} the master's",
                             format_duration_roughly(std::chrono::round<std::chrono::seconds>(gap)),
                             report.clock_lead > Duration{} ? "ahead of" : "behind"),
                 "run `timedatectl set-ntp true` there and on the master's host");
    }
  }
  return check.or_else(fmt::format("none is more than {} from the master's", format_duration(clock_tolerance)));
}

std::vector<Finding> check_users(const Facts& facts) {
  Check check{"users"};
  const auto& ours = facts.questions.logins;
  const auto compare = [&](const std::string& host, const std::vector<diagnostics::Login>& differing) {
    for (const diagnostics::Login& theirs : differing) {
      const auto here = std::ranges::find(ours, theirs.name, &diagnostics::Login::name);
      if (here == ours.end()) {
        continue;
      }
      const auto uid = std::to_underlying(here->uid.value_or(Uid{}));
      const std::string name = shell_quoted(theirs.name);
      if (theirs.uid) {
        check.note(
            Status::problem, host,
            fmt::format("{} is uid {}, but {} on {}", theirs.name, std::to_underlying(*theirs.uid), uid, facts.host),
            fmt::format("jobs go by uid, so make them agree, as with `usermod --uid {} {}` there", uid, name));
      } else {
        check.note(Status::warning, host, fmt::format("{} has no account, and so no name or groups", theirs.name),
                   fmt::format("run `useradd --uid {} {}` there", uid, name));
      }
    }
  };
  if (!facts.diagnosis.accounts_failure.empty()) {
    check.note(Status::problem, facts.master_host, facts.diagnosis.accounts_failure,
               "try `getent passwd USER` there; until it answers, users new to the master are refused");
  }
  compare(facts.master_host, facts.diagnosis.differing);
  each_answer(facts, [&](const std::string& node, const NodeAnswers& its) { compare(node, its.differing); });
  if (ours.size() == 1) {
    return check.or_else(ours.front().name + " has the same uid everywhere");
  }
  return check.or_else(ours.empty() ? "this host has no ordinary accounts to compare"
                                    : counted(ours.size(), "account") + " have the same uid everywhere");
}

std::vector<Finding> check_directory(const Facts& facts) {
  Check check{"directory"};
  const std::string& path = facts.questions.directory;
  const std::set<std::string> computing = nodes_that_run_jobs(facts);
  const std::string share = "mount it there at the same path, or submit from a directory that is shared";
  each_answer(facts, [&](const std::string& node, const NodeAnswers& its) {
    if (!computing.contains(node)) {
      return;
    }
    switch (its.directory) {
      case diagnostics::DirectoryAccess::separate:
        return check.note(Status::problem, node, fmt::format("{} is not the same directory as on {}", path, facts.host),
                          share);
      case diagnostics::DirectoryAccess::missing:
        return check.note(Status::problem, node, path + " does not exist, so jobs from it fail", share);
      case diagnostics::DirectoryAccess::denied:
        return check.note(Status::problem, node, fmt::format("you may not enter {}, so jobs from it fail", path),
                          "compare its owner and mode, and your groups, with those on this host");
      case diagnostics::DirectoryAccess::unchecked:
        return check.note(Status::warning, node, path + " was not checked, since you cannot run jobs there",
                          "run `allot doctor` as a user who can");
      case diagnostics::DirectoryAccess::shared:
      case diagnostics::DirectoryAccess::present:
        return;
    }
  });
  if (computing.empty()) {
    return check.or_else(no_node_to_check);
  }
  return check.or_else(facts.questions.marker.empty()
                           ? path + " exists on the nodes; only one that you can write is shown to be shared"
                           : path + " is shared with the nodes");
}

std::vector<Finding> check_cgroups(const Facts& facts) {
  Check check{"cgroups"};
  const std::set<std::string> computing = nodes_that_run_jobs(facts);
  for (const NodeView& node : facts.nodes) {
    if (!computing.contains(node.name) || node.confinement == "cgroup") {
      continue;
    }
    if (node.confinement == "process") {
      check.note(Status::warning, node.name, "no cgroup is delegated, so a job can take more than its share",
                 "on a host with cgroup v2, use the allot-worker service, or start the worker under "
                 "`systemd-run --scope -p Delegate=yes -p OOMPolicy=continue`");
    } else {
      check.note(Status::warning, node.name, "the memory controller is not delegated, so memory is only sampled",
                 "boot with cgroup_enable=memory, and delegate that controller to the worker");
    }
  }
  return check.or_else(computing.empty() ? no_node_to_check : "the kernel holds jobs to their share");
}

// A cluster needs none, but where some nodes have a runtime, the others stand idle while such jobs wait.
std::vector<Finding> check_containers(const Facts& facts) {
  Check check{"containers"};
  const std::set<std::string> computing = nodes_that_run_jobs(facts);
  std::set<std::string> found;
  for (const NodeView& node : facts.nodes) {
    found.insert(node.hardware.container_runtimes.begin(), node.hardware.container_runtimes.end());
  }
  if (found.empty()) {
    return {};
  }
  for (const NodeView& node : facts.nodes) {
    if (computing.contains(node.name) && node.hardware.container_runtimes.empty()) {
      check.note(Status::warning, node.name, "no container runtime, so jobs with --container go elsewhere",
                 "install Apptainer or Podman there, and restart the worker");
    }
  }
  return check.or_else("jobs can have them, through " + join(std::vector(found.begin(), found.end()), " or "));
}

std::vector<Finding> check_disks(const Facts& facts) {
  Check check{"disks"};
  const std::string shorten = "free some space where the master's store is";
  if (facts.diagnosis.disk_space == diagnostics::DiskSpace::none) {
    check.note(Status::problem, facts.master_host, "the master's disk is full, so new jobs are refused", shorten);
  } else if (facts.diagnosis.disk_space == diagnostics::DiskSpace::low) {
    check.note(Status::warning, facts.master_host, "the master's disk has under 1G free", shorten);
  }
  const std::set<std::string> computing = nodes_that_run_jobs(facts);
  const auto check_space = [&](const std::string& node, std::string_view what, Megabytes free) {
    if (computing.contains(node) && free < little_room) {
      check.note(free < no_room ? Status::problem : Status::warning, node,
                 fmt::format("{} has under {} free", what, format_size(free < no_room ? no_room : little_room)),
                 "free some space there");
    }
  };
  each_answer(facts, [&](const std::string& node, const NodeAnswers& its) {
    check_space(node, "the worker's directory", its.free_for_records);
    check_space(node, "the scratch directory", its.free_scratch);
  });
  return check.or_else("each has 1G or more free");
}

// A site need have neither mail nor webhooks, so this is silent unless they fail.
std::vector<Finding> check_deliveries(const Facts& facts) {
  std::vector<Finding> findings;
  findings.reserve(facts.diagnosis.failing_deliveries.size());
  for (const auto& [webhook, since, waiting, cause] : facts.diagnosis.failing_deliveries) {
    findings.push_back(
        {.check = "notices",
         .status = Status::warning,
         .message = fmt::format("{} has failed since {}, with {} waiting: {}",
                                webhook == 0 ? "mail" : fmt::format("webhook {}", webhook), format_time(since),
                                counted(waiting, webhook == 0 ? "mail" : "post"), cause),
         .fix =
             webhook == 0
                 ? "install a mail server on the master's host, or correct mail.sendmail in the site file"
                 : "check that [[notify]] entry's URL with `allot config edit`, and that the master's host reaches it",
         .hosts = {facts.master_host}});
  }
  return findings;
}

}  // namespace

std::vector<Finding> diagnose(const Facts& facts) {
  std::vector<Finding> findings;
  for (const auto check :
       {check_master, check_standby, check_streams, check_nodes, check_gpus, check_versions, check_clocks, check_users,
        check_directory, check_cgroups, check_containers, check_disks, check_deliveries}) {
    for (Finding& finding : check(facts)) {
      std::ranges::sort(finding.hosts, host_order);
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace allot::doctor
