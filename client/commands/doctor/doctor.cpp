#include <unistd.h>

#include <algorithm>
#include <array>

#include "client/commands/doctor/findings.h"
#include "client/commands/entries.h"
#include "client/library/shape.h"
#include "client/output/json_array.h"
#include "client/output/table.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/host_list.h"

namespace allot::doctor {
namespace {

Cell status_cell(Status status) {
  const std::array cells{Cell{"ok", Colour::green}, Cell{"warning", Colour::yellow}, Cell{"problem", Colour::red}};
  return cells.at(static_cast<std::size_t>(status));
}

Json finding_json(const Finding& finding) {
  return Json::object({{"check", finding.check},
                       {"status", status_cell(finding.status).text},
                       {"hosts", finding.hosts},
                       {"message", finding.message},
                       {"fix", unless_empty(finding.fix)}});
}

void print_table(const std::vector<Finding>& findings) {
  Table table{std::vector<Column>(3)};
  for (const Finding& finding : findings) {
    const std::string hosts = finding.hosts.empty() ? "" : compress_hosts(finding.hosts) + ": ";
    table.add({status_cell(finding.status), finding.check, hosts + finding.message});
    if (!finding.fix.empty()) {
      table.add({"", "", "fix: " + finding.fix});
    }
  }
  print_text(table.text());
}

Finding unreachable_master(const ClusterDirectory& cluster, const Error& error) {
  Finding finding{.check = "master",
                  .status = Status::problem,
                  .message = error.cause,
                  .fix = error.remedy.empty() ? "try again" : error.remedy};
  if (error.fault == Fault::unavailable && cluster.master_host() == host_name() && path_exists(cluster.master_log())) {
    finding.fix += "; its log is " + cluster.master_log();
  }
  return finding;
}

class DoctorCommand : public Command {
  Usage usage() override {
    return {.operands = "[DIRECTORY]",
            .description =
                "It asks the master and every node about their versions, clocks, user ids, cgroups and disks, and "
                "whether they share DIRECTORY (default: this one) with this host. For an admin it compares all "
                "of this host's users. It exits with 1 if it finds a problem; a warning is not one.",
            .options = {honoured("--json", "", "Print JSON", assign(json_, true))},
            .examples = {{"allot doctor"}, {"allot doctor /scratch", "Do jobs see the /scratch of this host?"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() > 1) {
      return bad_usage("give one directory");
    }
    const std::string here = TRY(current_directory());
    const std::string directory = line.operands.empty() ? here : path_from(here, line.operands.front());
    if (::access((directory + "/.").c_str(), X_OK) != 0) {
      return fail_errno("enter", directory);
    }
    const ClusterDirectory cluster = ClusterDirectory::locate();
    const Result<Facts> facts = gather_facts(cluster, directory);
    const auto findings = facts ? diagnose(*facts) : std::vector{unreachable_master(cluster, facts.error())};
    json_ ? print_json_array(findings, finding_json) : print_table(findings);
    return std::ranges::count(findings, Status::problem, &Finding::status) > 0 ? 1 : 0;
  }

  bool json_ = false;
};

}  // namespace
}  // namespace allot::doctor

namespace allot {

CommandEntry doctor_command() {
  return command<doctor::DoctorCommand>("doctor", "Check the cluster's set-up, and say how to fix what is wrong");
}

}  // namespace allot
