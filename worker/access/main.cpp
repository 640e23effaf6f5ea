#include <string>
#include <vector>

#include "common/local/cluster_directory.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "worker/access/admission.h"

namespace allot::worker {
namespace {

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
  const auto admitted =
      account ? admit(describe_user(account->uid, account->gid), StateDirectory{cluster.worker_state(node)}, node)
              : fail("there is no user {}", in_quotes(*name));
  if (!admitted) {
    fmt::print(stderr, "allot-access: {}\n", admitted.error().line());
  }
  return admitted ? 0 : 1;
}

}  // namespace
}  // namespace allot::worker

int main(int argc, char** argv) { return allot::worker::run({argv + 1, argv + argc}); }
