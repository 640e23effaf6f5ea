#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>

#include "client/commands/entries.h"
#include "client/commands/reach/forwarder.h"
#include "client/commands/reach/tunnel.h"
#include "common/model/try.h"
#include "common/system/host.h"

namespace allot {
namespace {

constexpr Duration socket_look_interval = std::chrono::milliseconds{100};

// Empty if it has failed already.
template <class SocketAddress>
Fd begin_connecting(const SocketAddress& address) {
  const auto* general = reinterpret_cast<const sockaddr*>(&address);
  Fd socket{::socket(general->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (socket && ::connect(socket.get(), general, sizeof address) != 0 && errno != EINPROGRESS) {
    const int code = errno;
    socket.reset();
    errno = code;
  }
  return socket;
}

// A server on "localhost" may listen on either address.
std::optional<Fd> connect_to_port(std::uint16_t port, std::size_t destination) {
  if (destination == 0) {
    return begin_connecting(
        sockaddr_in{.sin_family = AF_INET, .sin_port = ::htons(port), .sin_addr = {::htonl(INADDR_LOOPBACK)}});
  }
  if (destination == 1) {
    return begin_connecting(
        sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = ::htons(port), .sin6_addr = in6addr_loopback});
  }
  return std::nullopt;
}

std::optional<Fd> connect_to_socket(const std::string& name, std::size_t destination) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  return destination == 0 ? std::optional{begin_connecting(address)} : std::nullopt;
}

// What `allot forward` and `allot notebook` run in the job.
class TunnelEndCommand : public Command {
  Usage usage() override {
    return {.operands = "PORT|SOCKET", .description = "Serves a tunnel on its standard input and output."};
  }

  Result<int> run(const CommandLine& line) override {
    const std::optional<std::string> directory = environment_variable("TMPDIR");
    if (line.operands.size() != 1 || !directory) {
      return bad_usage("this is for `allot forward` to run inside a job");
    }
    if (::chdir(directory->c_str()) != 0) {
      return fail_errno("enter", *directory);
    }
    std::signal(SIGPIPE, SIG_IGN);
    const std::string& name = line.operands.front();
    const Result<std::uint16_t> port = parse_port(name);
    const auto connect = [&](std::size_t destination) {
      return port ? connect_to_port(*port, destination) : connect_to_socket(name, destination);
    };
    EventLoop loop;
    Tunnel tunnel{loop, Fd{::dup(STDIN_FILENO)}, Fd{::dup(STDOUT_FILENO)}, {.connect = connect}};
    while (!port && !tunnel.end() && !connect(0).value()) {
      loop.wait(wall_clock() + socket_look_interval);
    }
    tunnel.say_ready();
    while (!tunnel.end()) {
      loop.wait();
    }
    TRY(Result<>{*tunnel.end()});
    return 0;
  }
};

}  // namespace

CommandEntry tunnel_end_command() { return command<TunnelEndCommand>("tunnel-end", ""); }

}  // namespace allot
