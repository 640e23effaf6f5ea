#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/daemon.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "gateway/connections.h"
#include "gateway/routes.h"

namespace allot::web {
namespace {

constexpr std::string_view usage = R"(usage: allot-web --dir DIRECTORY

Serves a cluster's dashboard and metrics. It is not run by hand: `allot dashboard` has the master start it.

  --dir DIRECTORY  the cluster's directory
)";

constexpr int port_descriptor = 3;

// The master writes them at once, and then holds the pipe open for as long as it lives.
Result<api::Dashboard> read_orders() {
  std::array<char, PIPE_BUF> bytes{};
  const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  auto orders = decode<api::Dashboard>({bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
  return orders ? orders : fail("only the master can start allot-web; use `allot dashboard`");
}

// It faces the network, and needs no more than any user may ask. Returns the way to the cluster from then on, which is
// through the working directory, since the path may lead through root's home.
ClusterDirectory give_up_root(const std::string& directory) {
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
  const api::Dashboard orders = TRY(read_orders());
  prepare_daemon();
  Routes routes{Guard{orders, host_name()}, give_up_root(directory)};
  EventLoop loop;
  Connections connections{loop, Fd{port_descriptor}, std::bind_front(&Routes::answer, &routes)};
  bool orphaned = false;
  const auto leash = loop.watch(STDIN_FILENO, [&] { orphaned = true; });
  while (!orphaned) {
    loop.wait(connections.wake_at());
    connections.drop_overdue(wall_clock());
  }
  return {};
}

int run(const std::vector<std::string>& arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "--help" || first == "-h" || first == "--version") {
    fmt::print("{}", first == "--version" ? "allot-web " ALLOT_VERSION "\n" : usage);
    return 0;
  }
  if (first != "--dir" || arguments.size() != 2) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  const auto served = serve(arguments.back());
  if (!served) {
    log::error("{}", served.error().line());
  }
  return served ? 0 : 1;
}

}  // namespace
}  // namespace allot::web

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  return allot::web::run({words + 1, words + count});
}
