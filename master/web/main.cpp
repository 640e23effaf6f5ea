#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <string>
#include <vector>

#include "common/system/daemon.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/vocabulary/try.h"
#include "common/wire/codec.h"
#include "master/web/connections.h"
#include "master/web/routes.h"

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

Result<> serve(const std::string& directory) {
  const api::Dashboard orders = TRY(read_orders());
  prepare_daemon();
  Routes routes{Guard{orders, host_name()}, ClusterDirectory{directory}};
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
