#include "common/model/try.h"
#include "common/text/address.h"
#include "common/text/host_list.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

constexpr std::string_view usual_dashboard_port = "7119";
constexpr std::string_view loopback_host = "127.0.0.1";

std::string new_dashboard_token(Host& host) {
  constexpr std::size_t token_bytes = 16;
  std::string token;
  for (const char byte : host.random_bytes(token_bytes)) {
    token += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return token;
}

Result<> check_authority(const Call& call, const api::OpenDashboard& request, const StoredDashboard& stored) {
  if (!request.listen.empty() || !request.host.empty()) {
    return require_admin(call, "move the dashboard");
  }
  if (request.new_token) {
    return require_admin(call, "change the dashboard's token");
  }
  return stored.barred ? require_admin(call, "start the dashboard after it was turned off") : Result<>{};
}

}  // namespace

Result<api::Dashboard> answer(const Call& call, const api::OpenDashboard& request) {
  Cluster& cluster = call.cluster;
  const auto stored = cluster.records.setting<StoredDashboard>();
  TRY(check_authority(call, request, stored));
  if (!request.host.empty() && !check_node_name(request.host)) {
    return fail("the dashboard's host name can have up to 64 letters, digits, '.', '_' and '-'");
  }
  const std::string& listen = request.listen.empty() ? stored.address : request.listen;
  const Address address = split_address(listen.empty() ? std::string{loopback_host} : listen, usual_dashboard_port);
  api::Dashboard dashboard{
      .address = address.text(),
      .host = request.host.empty() && request.listen.empty() ? stored.host : request.host,
      .token = request.new_token || stored.token.empty() ? new_dashboard_token(cluster.host) : stored.token};

  auto bound = cluster.host.open_dashboard(dashboard);
  if (!bound && request.listen.empty() && address.host == loopback_host) {
    dashboard.address = Address{address.host, "0"}.text();
    bound = cluster.host.open_dashboard(dashboard);
  }
  dashboard.address = TRY(std::move(bound));
  if (dashboard.address != stored.address || dashboard.host != stored.host || dashboard.token != stored.token) {
    cluster.records.save(
        StoredDashboard{.address = dashboard.address, .host = dashboard.host, .token = dashboard.token});
  }
  return dashboard;
}

Result<api::DashboardClosed> answer(const Call& call, const api::CloseDashboard& /*request*/) {
  TRY(require_admin(call, "turn the dashboard off"));
  call.cluster.host.close_dashboard();
  call.cluster.records.save(StoredDashboard{.barred = true});
  return api::DashboardClosed{};
}

}  // namespace allot
