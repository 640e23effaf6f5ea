#include "master/daemon/service.h"

#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/system/stopwatch.h"

namespace allot {
namespace {

constexpr std::string_view tcp_scheme = "tcp://";

}  // namespace

Service::Service(EventLoop& loop, std::unique_ptr<Store> store, DiskReserve& reserve, HostFacts facts,
                 const ClusterDirectory& directory)
    : store_(std::move(store)),
      reserve_(reserve),
      facts_(std::move(facts)),
      gateway_(loop, directory.path()),
      submitter_(loop, directory.path() + "/overflow"),
      master_(*store_, *this, wall_clock()),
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

void Service::finish_turn(Listener& clients, Mailer& mailer) {
  hub_.pump();
  for (const auto& [request, outcome] : submitter_.take_answers()) {
    master_.on_submitted(request, outcome, wall_clock());
  }
  Stopwatch stopwatch;
  Outbox outbox = master_.conclude(wall_clock());
  const Duration deciding = stopwatch.lap();
  committer_.commit_then(
      [this, &clients, &mailer, stopwatch, deciding, outbox = std::move(outbox)](bool wrote) mutable {
        if (wrote) {
          master_.count_turn(deciding, stopwatch.lap());
        }
        carry_out(outbox, clients, mailer);
      });
  gateway_.advance(wall_clock());
}

void Service::carry_out(Outbox& outbox, Listener& clients, Mailer& mailer) {
  for (const auto& [address, message] : outbox.orders) {
    if (!hub_.send(address, encode(message))) {
      master_.on_worker_gone(address, wall_clock());
    }
  }
  for (const auto& [connection, response] : outbox.replies) {
    clients.send(connection, encode(response));
  }
  for (Mail& mail : outbox.mail) {
    mailer.post(std::move(mail));
  }
  for (const std::string& node : outbox.withdrawn) {
    submitter_.withdraw(node);
  }
  for (const ProvisionRequest& request : outbox.provision_requests) {
    submitter_.submit(request);
  }
  for (const std::string& line : outbox.log) {
    log::info("{}", line);
  }
  if (outbox.port_order) {
    master_.on_port_order_done(carry_out(*outbox.port_order), wall_clock());
  }
}

Result<std::string> Service::carry_out(const PortOrder& order) {
  return std::visit(Overloaded{[&](const OpenWorkerPort& port) { return open_port(port.address); },
                               [&](const StartGateway& start) { return gateway_.open(start.settings); },
                               [&](StopGateway /*stop*/) -> Result<std::string> {
                                 gateway_.close();
                                 return "";
                               }},
                    order);
}

std::optional<Time> Service::wake_at() {
  return hub_.has_input() || submitter_.has_answers() ? Time{} : sooner(master_.wake_at(), gateway_.wake_at());
}

// The account database may be across the network, so an answer is kept for a moment.
User Service::user(Uid uid, Gid gid) {
  const Time now = wall_clock();
  constexpr Duration kept_for = std::chrono::seconds{2};
  KnownUser& known = users_[uid];
  if (now >= known.until || now + kept_for < known.until) {
    known = {.user = describe_user(uid, gid).value_or(User{uid, gid, fmt::format("{}", uid)}), .until = now + kept_for};
  }
  known.user.gid = gid;
  return known.user;
}

std::optional<Uid> Service::uid_of(const std::string& name) {
  const auto account = find_account(name);
  return account ? std::optional{account->uid} : std::nullopt;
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
  if (!tcp_endpoint_.empty()) {
    hub_.unbind(tcp_endpoint_);
  }
  tcp_endpoint_ = *std::move(bound);
  log::info("listening for workers on {}", tcp_endpoint_);
  return tcp_endpoint_.substr(tcp_scheme.size());
}

}  // namespace allot
