#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/address.h"
#include "common/text/json.h"

namespace allot {
namespace {

class DashboardCommand : public Command {
  Usage usage() override {
    return {
        .description =
            "The master starts the read-only page, unless it runs already, and keeps it across restarts. The address "
            "holds its token, which also opens /metrics. Any user may ask for it; the options that change it are for "
            "admins.",
        .options = {honoured("--listen", "ADDRESS[:PORT]", "Where it listens (default: 127.0.0.1:7119, or a free port)",
                             store(request_.listen)),
                    honoured("--host", "NAME", "A name by which browsers reach it, besides the master's host name",
                             store(request_.host)),
                    honoured("--new-token", "", "Change the token, so that the old address stops working",
                             assign(request_.new_token, true)),
                    honoured("--off", "", "Close its port and forget its token, until an admin asks for it again",
                             assign(off_, true)),
                    honoured("--json", "", "Print JSON, with the token apart", assign(json_, true))},
        .examples = {{"allot dashboard"}, {"allot dashboard --listen :7119", "For a network that you trust"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    Client client;
    if (off_) {
      if (request_.new_token || json_ || !request_.listen.empty() || !request_.host.empty()) {
        return bad_usage("--off goes with no other option");
      }
      TRY(client.call(api::CloseDashboard{}));
      return 0;
    }
    const std::string master = TRY(client.call(api::DescribeCluster{})).master_host;
    const api::Dashboard dashboard = TRY(client.call(request_));
    const Address bound = split_address(dashboard.address);
    const Address reached{!dashboard.host.empty() && !bound.is_loopback() ? dashboard.host
                          : bound.is_wildcard()                           ? master
                                                                          : bound.host,
                          bound.port};
    const std::string url = fmt::format("http://{}/?token={}", reached.text(), dashboard.token);
    print_line(
        "{}",
        json_ ? Json::object({{"url", url}, {"listen", dashboard.address}, {"token", dashboard.token}}).text() : url);
    if (bound.is_loopback() && (master != host_name() || environment_variable("SSH_CONNECTION"))) {
      tell(fmt::format("It is served on {0} alone. Where your browser is, first run: ssh -N -L {1}:{2} {0}", master,
                       bound.port, bound.text()));
    }
    return 0;
  }

  api::OpenDashboard request_;
  bool off_ = false;
  bool json_ = false;
};

}  // namespace

CommandEntry dashboard_command() {
  return command<DashboardCommand>("dashboard", "Print the address of the cluster's web page and metrics");
}

}  // namespace allot
