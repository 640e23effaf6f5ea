#include "master/daemon/service.h"

#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/system/stopwatch.h"

namespace allot {
namespace {

constexpr std::string_view tcp_scheme = "tcp://";
constexpr std::string_view ipc_scheme = "ipc://";

}  // namespace

Service::Service(EventLoop& loop, std::unique_ptr<Store> store, DiskReserve& reserve, HostFacts facts,
                 const MasterOptions& options)
    : store_(std::move(store)),
      reserve_(reserve),
      facts_(std::move(facts)),
      directory_(options.directory.path()),
      accounts_(loop),
      sender_(loop, options.sendmail),
      gateway_(loop, options.directory),
      relay_(loop, options.directory, facts_.serves_everyone),
      stream_servers_(loop),
      submitter_(loop, options.directory.path() + "/overflow"),
      fencer_(loop),
      master_(*store_, *this, wall_clock()),
      long_reads_(loop,
                  [this](std::uint64_t id, Result<std::string> frame) {
                    master_.on_long_read_done(id, std::move(frame), wall_clock());
                  }),
      hub_(loop, KeyPair::from_secret(master_.access().secret_key),
           {.admits = [this](const std::string& key) { return master_.admits(key, wall_clock()); },
            .on_frame = [this](const std::string& address, const std::string& key,
                               std::string_view frame) { master_.on_worker_frame(address, key, frame, wall_clock()); },
            .on_gone = [this](const std::string& address) { master_.on_worker_gone(address, wall_clock()); }}) {}

Result<> Service::listen() {
  TRY(hub_.bind(facts_.local_endpoint));
  if (const std::string port = master_.access().port; !port.empty()) {
    // The queue is still worth serving, and `allot token` tries the port again or moves it.
    if (const auto opened = open_port(port); !opened) {
      log::error("{}; workers on other hosts cannot connect", opened.error().cause);
    }
  }
  if (auto dashboard = master_.dashboard()) {
    gateway_.resume(*std::move(dashboard));
  }
  return {};
}

Result<> Service::mend_local_socket() {
  if (!path_exists(facts_.local_endpoint.substr(ipc_scheme.size()))) {
    TRY(hub_.bind(facts_.local_endpoint));
  }
  return {};
}

void Service::finish_turn(Listener& clients) {
  accounts_.take_answers();
  hub_.pump();
  for (const auto& [id, outcome] : sender_.take_answers()) {
    master_.on_delivered(id, outcome, wall_clock());
  }
  for (const auto& [request, outcome] : submitter_.take_answers()) {
    master_.on_submitted(request, outcome, wall_clock());
  }
  for (const auto& [order, outcome] : fencer_.take_answers()) {
    master_.on_command_done(order, outcome, wall_clock());
  }
  if (const auto opened = gateway_.take_answer()) {
    master_.on_port_order_done(*opened, wall_clock());
  }
  Stopwatch stopwatch;
  Outbox outbox = master_.conclude(wall_clock());
  const Duration deciding = stopwatch.lap();
  committer_.commit_then([this, &clients, stopwatch, deciding, outbox = std::move(outbox)](bool wrote) mutable {
    if (wrote) {
      master_.count_turn(deciding, stopwatch.lap());
    }
    carry_out(outbox, clients);
  });
  gateway_.advance(wall_clock(), clients);
}

void Service::carry_out(Outbox& outbox, Listener& clients) {
  for (const auto& [address, message] : outbox.orders) {
    if (!hub_.send(address, encode(message))) {
      master_.on_worker_gone(address, wall_clock());
    }
  }
  for (const auto& [connection, response] : outbox.replies) {
    clients.send(connection, encode(response));
  }
  for (const auto& [connection, frame] : outbox.encoded_replies) {
    clients.send(connection, frame);
  }
  for (link::Serve& order : outbox.services) {
    stream_servers_.start({.order = std::move(order), .cluster_directory = directory_});
  }
  for (const LongRead& read : outbox.long_reads) {
    long_reads_.start(read);
  }
  for (const std::uint64_t id : outbox.abandoned_reads) {
    long_reads_.stop(id);
  }
  for (Delivery& delivery : outbox.deliveries) {
    sender_.deliver(std::move(delivery));
  }
  for (const std::string& node : outbox.withdrawn) {
    submitter_.withdraw(node);
  }
  for (const ProvisionRequest& request : outbox.provision_requests) {
    submitter_.submit(request);
  }
  for (const NodeCommand& order : outbox.node_commands) {
    fencer_.fence(order);
  }
  for (const std::string& line : outbox.log) {
    log::info("{}", line);
  }
  for (const std::string& line : outbox.warnings) {
    log::warning("{}", line);
  }
  if (const auto outcome = outbox.port_order ? carry_out(*outbox.port_order) : std::nullopt) {
    master_.on_port_order_done(*outcome, wall_clock());
  }
}

std::optional<Result<std::string>> Service::carry_out(const PortOrder& order) {
  return std::visit<std::optional<Result<std::string>>>(
      Overloaded{[&](const OpenWorkerPort& port) { return open_port(port.address); },
                 [&](CloseWorkerPort /*close*/) -> Result<std::string> {
                   close_port();
                   return "";
                 },
                 [&](DismissStandby /*dismiss*/) -> Result<std::string> { return fail("there is no standby"); },
                 [&](const AdmitStream& stream) { return relay_.admit(stream, worker_address()); },
                 [&](const StartGateway& start) { return gateway_.open(start.settings); },
                 [&](StopGateway /*stop*/) -> Result<std::string> {
                   gateway_.close();
                   return "";
                 }},
      order);
}

std::optional<Time> Service::wake_at() {
  return hub_.has_input() || submitter_.has_answers() || sender_.has_answers() || fencer_.has_answers()
             ? Time{}
             : sooner(master_.wake_at(), gateway_.wake_at());
}

Duration Service::stopwatch() {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

std::string Service::random_bytes(std::size_t count) { return allot::random_bytes(count); }

Result<std::string> Service::open_port(const std::string& address) {
  const std::string endpoint = std::string{tcp_scheme} + address;
  if (endpoint == tcp_endpoint_) {
    return address;
  }
  auto bound = hub_.bind(endpoint);
  if (!bound) {
    return fail(Error{.cause = bound.error().cause,
                      .remedy = "free it, or choose another with `allot token --listen ADDRESS:PORT`"});
  }
  close_port();
  tcp_endpoint_ = *std::move(bound);
  log::info("listening for workers on {}", tcp_endpoint_);
  return worker_address();
}

std::string Service::worker_address() const {
  return tcp_endpoint_.empty() ? "" : tcp_endpoint_.substr(tcp_scheme.size());
}

void Service::close_port() {
  if (!tcp_endpoint_.empty()) {
    log::info("no longer listening on {}", tcp_endpoint_);
    hub_.unbind(std::exchange(tcp_endpoint_, {}));
    relay_.close();
  }
}

}  // namespace allot
