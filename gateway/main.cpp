#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <string>
#include <utility>

#include "common/model/try.h"
#include "common/options/help.h"
#include "common/protocol/codec.h"
#include "common/system/daemon.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "gateway/routes.h"

namespace allot::gateway {
namespace {

constexpr int port_descriptor = 3;

// The master writes them to standard input, and then holds that pipe open for as long as it lives.
Result<api::Dashboard> read_settings() {
  std::array<char, PIPE_BUF> bytes{};
  const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  auto settings = decode<api::Dashboard>({bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
  return settings ? settings : fail("only the master can start allot-web; use `allot dashboard`");
}

// It faces the network, and asks only what any user may. Returns the cluster's directory as it can still be reached:
// as the working directory, since the path may lead through root's home.
ClusterDirectory drop_root_privileges(const std::string& directory) {
  if (own_uid() != root_uid) {
    return ClusterDirectory{directory};
  }
  const auto nobody = find_account(std::string{"nobody"});
  struct stat facts{};
  if (!nobody) {
    log::warning("the dashboard runs as root, since there is no user nobody");
  } else if (::chdir(directory.c_str()) != 0 || ::stat(".", &facts) != 0 || (facts.st_mode & S_IXOTH) == 0) {
    log::warning("the dashboard runs as root, since {} is closed to other users", directory);
  } else if (::setgroups(0, nullptr) != 0 || ::setgid(std::to_underlying(nobody->gid)) != 0 ||
             ::setuid(std::to_underlying(nobody->uid)) != 0) {
    log::warning("the dashboard runs as root: {}", fail_errno("become nobody").error().cause);
  } else {
    return ClusterDirectory{"."};
  }
  return ClusterDirectory{directory};
}

Result<> serve(const std::string& directory) {
  const api::Dashboard settings = TRY(read_settings());
  prepare_daemon();
  Routes routes{Guard{settings, host_name()}, drop_root_privileges(directory)};
  serve_port(Fd{port_descriptor}, Fd{STDIN_FILENO}, routes.service());
  return {};
}

}  // namespace
}  // namespace allot::gateway

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  using namespace allot;
  std::string directory;
  Usage usage{.description = "It is not run by hand: `allot dashboard` has the master start it.",
              .options = {honoured("--dir", "DIRECTORY", "The cluster's directory", store(directory))}};
  if (const auto status = read_program_arguments("allot-web", "Serve a cluster's dashboard and metrics",
                                                 std::move(usage), Words{words + 1, words + count})) {
    return *status;
  }
  const auto served = directory.empty() ? bad_usage("--dir is missing") : gateway::serve(directory);
  if (!served) {
    log::error("{}", served.error().line());
  }
  return served ? 0 : served.error().fault == Fault::usage ? 2 : 1;
}
