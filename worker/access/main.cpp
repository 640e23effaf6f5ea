#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "common/local/cluster_directory.h"
#include "common/model/job.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/fd.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "worker/host/logins.h"
#include "worker/host/process_tree.h"
#include "worker/protocol/run_journal.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {
namespace {

// The one that started last, of those that are not suspended if there are any.
std::optional<RunRecord> job_of(Uid uid, const StateDirectory& state) {
  const auto journal = RunJournal::open(state.journal());
  std::vector<RunRecord> own = journal ? journal->records() : std::vector<RunRecord>{};
  std::erase_if(own, [&](const RunRecord& run) { return run.owner != uid || run.end || run.boot != boot_identity(); });
  if (own.empty()) {
    return std::nullopt;
  }
  return std::ranges::max(own, {},
                          [](const RunRecord& run) { return std::tuple{!run.suspended, run.running_since, run.run}; });
}

std::string time_left_of(const RunRecord& job) {
  if (!job.time_limit || job.running_since == 0) {
    return "";
  }
  const std::chrono::seconds ran{static_cast<std::int64_t>(ticks_since_boot() - job.running_since) /
                                 ::sysconf(_SC_CLK_TCK)};
  return fmt::format("; its time limit is in {}",
                     format_duration_roughly(std::max<Duration>(*job.time_limit - ran, {})));
}

// Our parent is the process that has called PAM, from which the session will descend. It is moved at the account's
// check, and again when the session opens, since pam_systemd takes it away in between.
Result<> join_job(const RunRecord& job, const std::string& stage) {
  if (job.cgroup.empty() || (stage != "account" && stage != "open_session")) {
    return {};
  }
  if (job.suspended) {
    return fail({.cause = fmt::format("job {} is suspended", job.run.task), .remedy = "log in when it goes on"});
  }
  TRY(within(fmt::format("cannot join job {}", job.run.task), adopt_login(job.cgroup, ::getppid())));
  if (!job.cpus.empty()) {  // the cgroup may lack cpuset
    ::syscall(SYS_sched_setaffinity, ::getppid(), job.cpus.words.size() * sizeof job.cpus.words[0],
              job.cpus.words.data());
  }
  if (stage == "open_session") {
    fmt::print("This login is part of job {}, and ends with it{}.\n", job.run.task, time_left_of(job));
  }
  return {};
}

// It reads only the node's own files, so it works with no daemon running.
Result<> admit(const User& user, const StateDirectory& state, const std::string& node) {
  const std::string stage = environment_variable("PAM_TYPE").value_or("");
  if (user.uid == root_uid || stage == "close_session") {
    return {};
  }
  const auto policy = decode<LoginPolicy>(read_file(state.login_policy()).value_or(""));
  if (!policy) {
    return fail(
        {.cause = fmt::format("only root may log in to {}, since {} cannot be read", node, state.login_policy()),
         .remedy = "an admin should start its worker, or give allot-access the worker's --dir and --name"});
  }
  if (policy->node_login == NodeLogin::always || policy->admins.include(user)) {
    return {};
  }
  if (policy->node_login == NodeLogin::never) {
    return fail({.cause = fmt::format("users may not log in to {}", node),
                 .remedy = "use `allot run --pty -- bash`, or `allot attach JOB` for a job that is running"});
  }
  const std::optional<RunRecord> job = job_of(user.uid, state);
  if (!job) {
    return fail({.cause = fmt::format("{} has no job running on {}", user.name, node),
                 .remedy = "you may log in to a node while you have a job there"});
  }
  return join_job(*job, stage);
}

constexpr std::string_view usage = R"(Usage: allot-access [--dir DIR] [--name NODE] [USER]

Exits with 0 if USER (default: PAM_USER) may log in to this node under the site's node_login, and otherwise says why
not. Root and the site's admins always may. Under with-job, a login joins the cgroup of the user's newest job there.
For the end of /etc/pam.d/sshd:

  account required pam_exec.so quiet stdout /usr/bin/allot-access
  session required pam_exec.so quiet stdout /usr/bin/allot-access
)";

int run(const std::vector<std::string>& arguments) {
  Labels values{{"--dir", ""}, {"--name", host_name()}};
  auto name = environment_variable("PAM_USER");
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (values.contains(*argument) && argument + 1 != arguments.end()) {
      values[*argument] = argument[1];
      ++argument;
    } else if (argument->starts_with('-')) {
      fmt::print(*argument == "--help" ? stdout : stderr, "{}", usage);
      return *argument == "--help" ? 0 : 2;
    } else {
      name = *argument;
    }
  }
  if (!name) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  const auto account = find_account(*name);
  const auto cluster = values["--dir"].empty() ? ClusterDirectory::locate() : ClusterDirectory{values["--dir"]};
  const auto& node = values["--name"];
  const Result<User> user = account ? describe_user(account->uid, account->gid) : fail(account.error());
  const auto admitted = user ? admit(*user, StateDirectory{cluster.worker_state(node)}, node) : fail(user.error());
  if (!admitted) {
    fmt::print(stderr, "allot-access: {}\n", printable(admitted.error().line()));
  }
  return admitted ? 0 : 1;
}

}  // namespace
}  // namespace allot::worker

int main(int argc, char** argv) {
  allot::open_standard_streams();
  return allot::worker::run({argv + 1, argv + argc});
}
