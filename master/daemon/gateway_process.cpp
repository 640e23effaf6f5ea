#include "master/daemon/gateway_process.h"

#include <linux/capability.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/local/dialling.h"
#include "common/model/try.h"
#include "common/protocol/api.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/system/tcp.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/daemon/neighbour_port.h"

namespace allot {
namespace {

constexpr Duration dashboard_retry_interval = std::chrono::seconds{1};

// allot-web would end at once, over and over. Not in every container can root become another user.
Result<> check_root_can_be_left() {
  constexpr std::uint64_t needed = (1U << CAP_SETGID) | (1U << CAP_SETUID);
  const std::vector<std::string> uid_map = words(read_file("/proc/self/uid_map").value_or(""));
  if ((process_status(::getpid(), "CapEff", 16).value_or(needed) & needed) != needed ||
      (uid_map.size() == 3 && uid_map.back() == "1")) {
    return fail(Error{.cause = "the dashboard never runs as root, and here root cannot become another user",
                      .remedy = "start the master as an ordinary user"});
  }
  return {};
}

std::optional<Time> time_written(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? std::optional{modification_time(status)} : std::nullopt;
}

Result<Fd> listen_for_notebooks(const api::Dashboard& wanted) {
  const Address own = split_address(wanted.address);
  return wanted.notebook_port.empty() ? listen_beside(own) : listen_tcp({own.host, wanted.notebook_port});
}

// The rest of the master's may hold secrets.
std::vector<std::string> gateway_environment() {
  std::vector<std::string> kept;
  for (const char* name : {"TZ", "TZDIR", "LD_LIBRARY_PATH", "OPENSSL_CONF"}) {
    if (const auto value = environment_variable(name)) {
      kept.push_back(fmt::format("{}={}", name, *value));
    }
  }
  return kept;
}

// Empty if there is no room.
Fd connection_for_gateway(Listener& clients) {
  constexpr std::uint32_t most_connections = 4096;
  auto pair = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
  if (!pair || clients.connections_of(api::gateway_uid) >= most_connections) {
    return {};
  }
  clients.adopt(std::move(pair->ours), {.uid = api::gateway_uid});
  return std::move(pair->theirs);
}

}  // namespace

std::optional<Result<std::string>> GatewayProcess::open(const api::Dashboard& wanted) {
  if (server_.size() > 0) {
    api::Dashboard same = wanted;
    same.notebook_port = wanted.notebook_port.empty() ? wanted_->notebook_port : wanted.notebook_port;
    const auto written = time_written(wanted.certificate);
    if (encode(same) == encode(*wanted_) && (!written || written == certificate_written_)) {
      return ports();
    }
  }
  if (wanted.certificate.empty()) {
    return replace(wanted);
  }
  const auto on_end = [this, wanted](const Result<std::string>& objection) {
    answer_ = !objection ? fail(objection.error()) : objection->empty() ? replace(wanted) : fail("{}", *objection);
  };
  const Result<> started = checker_.start({.spawn = {.arguments = {sibling_program("allot-web"), "--check"}},
                                           .input = encode(wanted),
                                           .timeout = std::chrono::seconds{10},
                                           .on_end = on_end});
  return started ? std::nullopt : std::optional<Result<std::string>>{fail(started.error())};
}

Result<std::string> GatewayProcess::replace(const api::Dashboard& wanted) {
  // The new address may overlap the old one, which therefore goes first.
  const auto before = wanted_;
  close();
  if (const auto started = start(wanted); !started) {
    close();
    if (before && !start(*before)) {
      resume(*before);
    }
    return fail(started.error());
  }
  return ports();
}

void GatewayProcess::resume(api::Dashboard wanted) {
  wanted_ = std::move(wanted);
  retry_at_ = Time{};
}

void GatewayProcess::close() {
  server_.clear();
  dial_watch_ = {};
  dial_line_.reset();
  port_.reset();
  notebook_port_.reset();
  wanted_.reset();
  retry_at_.reset();
}

void GatewayProcess::advance(Time now, Listener& clients) {
  connect_it(clients);
  if (!retry_at_ || now < *retry_at_) {
    return;
  }
  retry_at_.reset();
  if (const auto started = start(*wanted_); !started) {
    retry_at_ = now + dashboard_retry_interval;
    if (std::exchange(last_complaint_, started.error().cause) != started.error().cause) {
      log::error("there is no dashboard for now: {}", last_complaint_);
    }
  }
}

void GatewayProcess::connect_it(Listener& clients) {
  constexpr int most_in_a_turn = 64;
  for (int count = 0; dial_line_ && count < most_in_a_turn; ++count) {
    std::optional<Dialled> dialled = receive_dialled(dial_line_.get());
    if (!dialled) {
      return;
    }
    dialled->socket = dialled->destination == Destination::master
                          ? connection_for_gateway(clients)
                          : connect_unix(directory_.stream_socket(), SOCK_NONBLOCK).value_or(Fd{});
    send_dialled(dial_line_.get(), *dialled);
  }
}

Result<> GatewayProcess::start(api::Dashboard wanted) {
  if (own_uid() == root_uid) {
    TRY(check_root_can_be_left());
  }
  if (!port_) {
    port_ = TRY(listen_tcp(split_address(wanted.address)));
    wanted.address = local_address_of(port_.get()).text();
  }
  if (!notebook_port_) {
    notebook_port_ = TRY(listen_for_notebooks(wanted));
    wanted.notebook_port = local_address_of(notebook_port_.get()).port;
  }
  // Through the pipe, the token is in no process listing.
  Pipe lifetime_pipe = TRY(make_pipe());
  TRY(write_all(lifetime_pipe.write.get(), encode(wanted)));
  SocketPair line = TRY(make_socket_pair(SOCK_SEQPACKET | SOCK_NONBLOCK));
  const auto on_end = [this](const Result<std::string>& outcome) {
    log::warning("the dashboard is started again: {}", outcome ? "it ended" : outcome.error().cause);
    dial_watch_ = {};
    retry_at_ = wall_clock() + dashboard_retry_interval;
  };
  certificate_written_ = time_written(wanted.certificate);
  TRY(server_.start({.spawn = {.arguments = {sibling_program("allot-web"), "--dir", directory_.path()},
                               .environment = gateway_environment(),
                               .descriptors = {lifetime_pipe.read.get(), -1, log::descriptor(), port_.get(),
                                               notebook_port_.get(), line.theirs.get()},
                               .directory = "/"},
                     .on_end = on_end}));
  log::info("the dashboard is on {}", wanted.address);
  lifetime_pipe_ = std::move(lifetime_pipe.write);
  dial_watch_ = loop_.watch(line.ours.get(), [] {});  // the turn that follows calls advance()
  dial_line_ = std::move(line.ours);
  wanted_ = std::move(wanted);
  return {};
}

}  // namespace allot
