#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/text/address.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

constexpr std::string_view usual_dashboard_port = "7119";
constexpr std::string_view loopback_host = "127.0.0.1";

std::string new_dashboard_token(Host& host) {
  constexpr std::size_t token_bytes = 16;
  return in_hex(host.random_bytes(token_bytes));
}

Result<> check_authority(const Caller& caller, const api::OpenDashboard& request, const StoredDashboard& stored) {
  if (!request.listen.empty() || !request.host.empty() || !request.notebook_port.empty()) {
    return require_admin(caller, "move the dashboard");
  }
  if (request.certificate) {
    return require_admin(caller, "change the dashboard's certificate");
  }
  if (request.new_token) {
    return require_admin(caller, "change the dashboard's token");
  }
  return stored.barred ? require_admin(caller, "start the dashboard after it was turned off") : Result<>{};
}

// One request to open the dashboard. It outlives its call, since the gateway starts only after the commit.
struct DashboardOpening {
  Records& records;
  Host& host;
  PortOrders& ports;
  Clients& clients;
  Caller caller;
  api::OpenDashboard request;

  void begin() const {
    const auto stored = records.setting<StoredDashboard>();
    if (const auto allowed = check_authority(caller, request, stored); !allowed) {
      clients.send(caller.id, {allowed.error()});
      return;
    }
    const std::string& listen = request.listen.empty() ? stored.address : request.listen;
    start({.address = split_address(listen.empty() ? std::string{loopback_host} : listen, usual_dashboard_port).text(),
           .host = request.host.empty() && request.listen.empty() ? stored.host : request.host,
           .token = request.new_token || stored.token.empty() ? new_dashboard_token(host) : stored.token,
           .certificate = request.certificate.value_or(stored.certificate),
           .key = request.certificate ? request.key : stored.key,
           .notebook_port = request.notebook_port.empty() ? stored.notebook_port : request.notebook_port});
  }

  void start(const api::Dashboard& wanted) const {
    ports.order(StartGateway{wanted},
                [*this, wanted](const Result<std::string>& bound, Time /*now*/) { finish(wanted, bound); });
  }

  void finish(api::Dashboard dashboard, const Result<std::string>& bound) const {
    if (bound) {
      const std::vector<std::string> where = words(*bound);
      const StoredDashboard now{.address = where.front(),
                                .host = dashboard.host,
                                .token = dashboard.token,
                                .certificate = dashboard.certificate,
                                .key = dashboard.key,
                                .notebook_port = dashboard.notebook_port.empty() ? "" : where.back()};
      if (encode(now) != encode(records.setting<StoredDashboard>())) {
        records.save(now);
      }
      dashboard.address = where.front();
      dashboard.notebook_port = where.back();
      clients.send(caller.id, {std::move(dashboard)});
    } else if (const Address tried = split_address(dashboard.address);
               request.listen.empty() && !request.certificate && request.notebook_port.empty() &&
               tried.host == loopback_host && tried.port != "0") {
      dashboard.address = Address{tried.host, "0"}.text();  // nobody asked for that port, so any will do
      start(dashboard);
    } else {
      clients.send(caller.id, {bound.error()});
    }
  }
};

}  // namespace

Result<> answer(const AdminCall& call, const api::OpenDashboard& request) {
  if (!request.host.empty() && !check_node_name(request.host)) {
    return fail("the dashboard's host name can have up to 64 letters, digits, '.', '_' and '-'");
  }
  if (std::max({request.certificate.value_or("").size(), request.key.size(), request.notebook_port.size()}) >
      limits::path_bytes) {
    return fail("a path has at most {} bytes", limits::path_bytes);
  }
  const DashboardOpening opening{call.records, call.state.host, call.ports, call.clients, call.caller, request};
  call.ports.enqueue([opening] { opening.begin(); });
  return {};
}

Result<> answer(const AdminCall& call, const api::CloseDashboard& /*request*/) {
  TRY(require_admin(call.caller, "turn the dashboard off"));
  call.ports.enqueue([&records = call.records, &ports = call.ports, &clients = call.clients, client = call.caller.id] {
    records.save(StoredDashboard{.barred = true});
    ports.order(StopGateway{}, [&clients, client](const Result<std::string>& /*none*/, Time /*now*/) {
      clients.send(client, {api::DashboardClosed{}});
    });
  });
  return {};
}

}  // namespace allot
