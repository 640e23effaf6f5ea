#include <algorithm>
#include <string>
#include <vector>

#include "common/local/cluster_directory.h"
#include "common/model/job.h"
#include "common/protocol/codec.h"
#include "common/system/fd.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "worker/host/process_tree.h"
#include "worker/protocol/run_journal.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {
namespace {

bool has_job(Uid uid, const StateDirectory& state) {
  const auto journal = RunJournal::open(state.journal());
  return journal && std::ranges::any_of(journal->records(), [&](const RunRecord& record) {
           return record.owner == uid && !record.end && record.boot == boot_identity();
         });
}

// It reads only the node's own files, so it works with no daemon running.
Result<> admit(const User& user, const StateDirectory& state, const std::string& node) {
  if (user.uid == root_uid) {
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
  if (!has_job(user.uid, state)) {
    return fail({.cause = fmt::format("{} has no job running on {}", user.name, node),
                 .remedy = "you may log in to a node while you have a job there"});
  }
  return {};
}

constexpr std::string_view usage = R"(Usage: allot-access [--dir DIR] [--name NODE] [USER]

Exits with 0 if USER (default: PAM_USER) may log in to this node under the site's node_login, and otherwise says why
not. Root and the site's admins always may. For /etc/pam.d/sshd:

  account required pam_exec.so quiet stdout /usr/bin/allot-access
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
