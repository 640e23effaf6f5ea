#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <string>
#include <utility>

#include "client/library/months.h"
#include "common/model/try.h"
#include "common/options/help.h"
#include "common/protocol/codec.h"
#include "common/system/daemon.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "gateway/api/gateway.h"
#include "gateway/api/submitting.h"
#include "gateway/confine.h"
#include "gateway/relay/relay.h"

namespace allot::gateway {
namespace {

// What the master hands over.
constexpr int port_descriptor = 3;
constexpr int notebook_port_descriptor = 4;
constexpr int line_descriptor = 5;

// The master writes them to standard input, and then holds that pipe open for as long as it lives.
Result<api::Dashboard> read_settings() {
  std::array<char, 16U << 10U> bytes{};
  const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  auto settings = decode<api::Dashboard>({bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
  return settings ? settings : fail("only the master can start allot-web; use `allot dashboard`");
}

// Prints what is wrong with it, if anything.
Result<> check_certificate() {
  const api::Dashboard settings = TRY(read_settings());
  const Result<Tls> tls = load_tls(settings.certificate, settings.key);
  return tls ? Result<>{} : write_all(STDOUT_FILENO, tls.error().line());
}

Result<> serve_for_master() {
  const api::Dashboard settings = TRY(read_settings());
  prepare_daemon();
  Result<Tls> tls = load_tls(settings.certificate, settings.key);
  if (!tls) {
    log::error("the dashboard has no TLS, and takes users' tokens only from this host: {}", tls.error().line());
    tls = load_tls("", "");
  }
  std::ignore = time_zone_name();  // while it can be read
  prepare_dialects();
  const Guard guard{settings, host_name()};
  TRY(confine());

  ClusterAccess cluster{Fd{line_descriptor}};
  Gateway gateway{cluster, guard, settings.notebook_port};
  std::vector<Port> ports;
  ports.push_back({Fd{port_descriptor}, gateway.service()});
  ports.push_back({Fd{notebook_port_descriptor}, gateway.notebook_service()});
  serve_ports(std::move(ports), *std::move(tls), Fd{STDIN_FILENO});
}

// Only its user can open the socket.
Result<> serve_privately(const std::string& path) {
  prepare_daemon();
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && !S_ISSOCK(status.st_mode)) {
    return fail("{} exists, and is no socket", path);
  }
  prepare_dialects();
  ClusterAccess cluster{ClusterDirectory::locate()};
  Gateway gateway{cluster, std::nullopt, ""};
  ::umask(077);
  Fd socket = TRY(listen_unix(path, 0600));
  std::vector<Port> ports;
  ports.push_back({std::move(socket), gateway.service()});
  TRY(write_all(STDOUT_FILENO, "ready\n"));
  serve_ports(std::move(ports), Tls{nullptr, nullptr}, Fd{STDIN_FILENO});
}

}  // namespace
}  // namespace allot::gateway

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  allot::open_standard_streams();
  using namespace allot;
  std::string directory;
  std::string socket;
  bool relays = false;
  bool checks = false;
  Usage usage{
      .description =
          "It is not run by hand: `allot dashboard` has the master start it, and `import allot` starts a private one.",
      .options = {
          honoured("--dir", "DIRECTORY", "The cluster's directory, for listings of processes", store(directory)),
          honoured("--private", "SOCKET", "Serve the API to you alone, without a token, until standard input closes",
                   store(socket)),
          honoured("--check", "", "Only check the certificate", assign(checks, true)),
          honoured("--relay", "", "Join the ends of streams instead", assign(relays, true))}};
  if (const auto status = read_program_arguments("allot-web", "Serve a cluster's dashboard, HTTP API and metrics",
                                                 std::move(usage), Words{words + 1, words + count})) {
    return *status;
  }
  const auto served = relays              ? gateway::serve_as_relay()
                      : checks            ? gateway::check_certificate()
                      : !socket.empty()   ? gateway::serve_privately(socket)
                      : directory.empty() ? bad_usage("--dir is missing")
                                          : gateway::serve_for_master();
  if (!served) {
    log::error("{}", served.error().line());
  }
  return served ? 0 : served.error().fault == Fault::usage ? 2 : 1;
}
