#include <grp.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <string>
#include <utility>

#include "common/model/try.h"
#include "common/options/help.h"
#include "common/protocol/codec.h"
#include "common/system/daemon.h"
#include "common/system/fd.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "gateway/relay/relay.h"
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
Result<ClusterDirectory> drop_root_privileges(const std::string& directory) {
  if (own_uid() != root_uid) {
    return ClusterDirectory{directory};
  }
  constexpr uid_t nobody = 65534;  // the kernel's, so that no account is needed
  if (::chdir(directory.c_str()) != 0) {
    return fail_errno("enter", directory);
  }
  if (::setgroups(0, nullptr) != 0 || ::setgid(nobody) != 0 || ::setuid(nobody) != 0) {
    return fail_errno("become nobody, and the dashboard never runs as root");
  }
  return ClusterDirectory{"."};
}

Result<> serve(const std::string& directory) {
  const api::Dashboard settings = TRY(read_settings());
  prepare_daemon();
  const ClusterDirectory cluster = TRY(drop_root_privileges(directory));
  Routes routes{Guard{settings, host_name()}, cluster};
  serve_port(Fd{port_descriptor}, Fd{STDIN_FILENO}, routes.service());
  return {};
}

}  // namespace
}  // namespace allot::gateway

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  allot::open_standard_streams();
  using namespace allot;
  std::string directory;
  bool relays = false;
  Usage usage{.description = "It is not run by hand: `allot dashboard` has the master start it.",
              .options = {honoured("--dir", "DIRECTORY", "The cluster's directory", store(directory)),
                          honoured("--relay", "", "Join the ends of streams instead", assign(relays, true))}};
  if (const auto status = read_program_arguments("allot-web", "Serve a cluster's dashboard and metrics",
                                                 std::move(usage), Words{words + 1, words + count})) {
    return *status;
  }
  const auto served = relays              ? gateway::serve_as_relay()
                      : directory.empty() ? bad_usage("--dir is missing")
                                          : gateway::serve(directory);
  if (!served) {
    log::error("{}", served.error().line());
  }
  return served ? 0 : served.error().fault == Fault::usage ? 2 : 1;
}
