#include "client/dialects/slurm/control/processes.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "client/dialects/slurm/output/text.h"
#include "client/output/console.h"
#include "client/steps/foreground.h"
#include "common/model/try.h"
#include "common/options/option.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

// Goes by the variables that a process was started with, and believes only those of the job's owner.
class JobProcesses {
 public:
  struct Found {
    const ListedTask* task = nullptr;
    JobId number{};
    Labels variables;
  };

  explicit JobProcesses(Client& client) : client_(client) {}

  std::optional<Found> find(const std::string& pid) {
    Found found;
    const std::string path = fmt::format("/proc/{}/environ", pid);
    for (const std::string& entry : words(read_file(path).value_or(""), {"\0", 1})) {
      const std::size_t equals = std::min(entry.find('='), entry.size() - 1);
      found.variables[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
    const Result<JobRef> job =
        parse_job_ref(or_else(found.variables["ALLOT_TASK_KEY"], found.variables["ALLOT_TASK_NUMBER"]));
    if (!job) {
      return std::nullopt;
    }
    auto known = tasks_.find(job->id);
    known = known != tasks_.end() ? known : tasks_.emplace(job->id, find_task(client_, job->id)).first;
    const Result<ListedTask>& task = known->second;
    if (struct stat status = {}; !task || task->view.state != State::running || ::stat(path.c_str(), &status) != 0 ||
                                 Uid{status.st_uid} != task->job.owner.uid) {
      return std::nullopt;
    }
    found.task = &*task;
    found.number = task->job.shown_number(job->id);
    return found;
  }

 private:
  Client& client_;
  std::map<JobId, Result<ListedTask>> tasks_;
};

}  // namespace

Result<> show_job_of_process(Client& client, std::span<const std::string> arguments) {
  if (arguments.size() != 1 || !all_digits(arguments.front())) {
    return fail("pidinfo takes the id of one process");
  }
  JobProcesses processes{client};
  const auto found = processes.find(arguments.front());
  if (!found) {
    return fail("process {} is in no job that you can see", arguments.front());
  }
  const Run run = found->task->view.run.value_or(Run{});
  const auto end = run.time_limit.transform([&](Duration limit) { return run.started + limit; });
  print_line("JobId={} ends at {}", found->number, stamp(end));
  if (end) {
    print_line("Job remaining time is {}", whole_seconds(std::max(*end - wall_clock(), Duration{})));
  }
  return {};
}

Result<> list_processes(Client& client, std::span<const std::string> arguments) {
  const Words wanted = arguments.empty() || arguments.front() == "*" ? Words{} : split(arguments.front(), '.');
  JobProcesses processes{client};
  Words rows;
  for (const std::string& pid : list_directory("/proc")) {
    auto found = all_digits(pid) ? processes.find(pid) : std::nullopt;
    if (!found) {
      continue;
    }
    Labels& variables = found->variables;
    const Words id{fmt::format("{}", found->number), or_else(variables["SLURM_STEP_ID"], "batch")};
    if (wanted.size() > id.size() || !std::equal(wanted.begin(), wanted.end(), id.begin()) ||
        (arguments.size() > 1 && variables["SLURMD_NODENAME"] != arguments[1])) {
      continue;
    }
    const bool is_task = variables["SLURM_TASK_PID"] == pid;
    rows.push_back(
        printable(fmt::format("{:8} {:8} {:8} {:7} {}", pid, id[0], id[1], is_task ? variables["SLURM_LOCALID"] : "-",
                              is_task ? variables["SLURM_PROCID"] : "-")));
  }
  if (rows.empty()) {
    return wanted.empty()
               ? fail("no job has processes on this host")
               : fail("{}={} does not exist on this host", wanted.size() > 1 ? "StepId" : "JobId", arguments.front());
  }
  print_line("PID      JOBID    STEPID   LOCALID GLOBALID\n{}", join(rows, "\n"));
  return {};
}

}  // namespace allot::slurm
