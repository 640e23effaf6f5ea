#include "master/daemon/service.h"

#include "common/model/overloaded.h"
#include "common/protocol/codec.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/system/stopwatch.h"

namespace allot {

Service::Service(EventLoop& loop, replication::Replica& replica, LinkPorts& ports, DiskReserve& reserve,
                 HostFacts facts, const MasterOptions& options)
    : replica_(replica),
      ports_(ports),
      reserve_(reserve),
      facts_(std::move(facts)),
      directory_(options.directory.path()),
      accounts_(loop),
      sender_(loop, options.sendmail),
      gateway_(loop, options.directory),
      relay_(loop, options.directory, facts_.serves_everyone),
      stream_servers_(loop),
      submitter_(loop, options.directory.path() + "/overflow"),
      node_commands_(loop),
      master_(replica.tables(), *this, wall_clock()),
      long_reads_(loop, [this](std::uint64_t id, Result<std::string> frame) {
        master_.on_long_read_done(id, std::move(frame), wall_clock());
      }) {}

void Service::listen() {
  if (const std::string port = master_.access().port; !port.empty()) {
    // The queue is still worth serving, and `allot token` tries the port again or moves it.
    if (const auto opened = open_port(port); !opened) {
      log::error("{}; workers on other hosts cannot connect", opened.error().cause);
    }
  }
  if (auto dashboard = master_.dashboard()) {
    gateway_.resume(*std::move(dashboard));
  }
}

void Service::finish_turn(Listener& clients) {
  accounts_.take_answers();
  for (const auto& [id, outcome] : sender_.take_answers()) {
    master_.on_delivered(id, outcome, wall_clock());
  }
  for (const auto& [request, outcome] : submitter_.take_answers()) {
    master_.on_submitted(request, outcome, wall_clock());
  }
  for (const auto& [order, outcome] : node_commands_.take_answers()) {
    master_.on_command_done(order, outcome, wall_clock());
  }
  if (const auto opened = gateway_.take_answer()) {
    master_.on_port_order_done(*opened, wall_clock());
  }
  if (has_dismissed()) {
    dismissing_ = false;
    master_.on_port_order_done("", wall_clock());
  }
  Stopwatch stopwatch;
  Outbox outbox = master_.conclude(wall_clock());
  const Duration deciding = stopwatch.lap();
  replica_.use_failover(master_.failover());
  replica_.commit_then([this, &clients, stopwatch, deciding, outbox = std::move(outbox)](bool wrote) mutable {
    if (wrote) {
      master_.count_turn(deciding, stopwatch.lap());
    }
    carry_out(outbox, clients);
  });
  gateway_.advance(wall_clock(), clients);
}

void Service::carry_out(Outbox& outbox, Listener& clients) {
  for (auto& [address, message] : outbox.orders) {
    message.term = replica_.term();
    if (!ports_.hub().send(address, encode(message))) {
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
    node_commands_.start(order);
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
                   ports_.close_port();
                   relay_.close();
                   return "";
                 },
                 [&](DismissStandby /*dismiss*/) -> std::optional<Result<std::string>> {
                   if (const Result<> begun = replica_.dismiss(); !begun) {
                     return fail(begun.error());
                   }
                   dismissing_ = true;
                   return std::nullopt;
                 },
                 [&](const AdmitStream& stream) { return relay_.admit(stream, ports_.address()); },
                 [&](const StartGateway& start) { return gateway_.open(start.settings); },
                 [&](StopGateway /*stop*/) -> Result<std::string> {
                   gateway_.close();
                   return "";
                 }},
      order);
}

std::optional<Time> Service::wake_at() {
  return has_dismissed() || submitter_.has_answers() || sender_.has_answers() || node_commands_.has_answers()
             ? Time{}
             : sooner(master_.wake_at(), gateway_.wake_at());
}

Duration Service::stopwatch() {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

std::string Service::random_bytes(std::size_t count) { return allot::random_bytes(count); }

Result<std::string> Service::open_port(const std::string& address) {
  if (const auto& own = replica_.membership(); own && address != own->listen) {
    return fail(Error{.cause = fmt::format("the standby knows this master by {}", own->self.endpoint),
                      .remedy = "to move the port, first `allot nodes remove --standby`"});
  }
  const std::string before = ports_.address();
  auto bound = ports_.open_port(address);
  if (!bound) {
    return fail(Error{.cause = bound.error().cause,
                      .remedy = "free it, or choose another with `allot token --listen ADDRESS:PORT`"});
  }
  if (!before.empty() && *bound != before) {
    relay_.close();
  }
  return bound;
}

}  // namespace allot
