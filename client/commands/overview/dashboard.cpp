#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/address.h"
#include "common/text/json.h"

namespace allot {
namespace {

Result<std::string> parse_certificate(const std::string& path) {
  if (path.empty()) {
    return fail("the file name is empty");
  }
  return path == "none" ? "" : path_from(TRY(current_directory()), path);
}

class DashboardCommand : public Command {
  Usage usage() override {
    return {
        .description =
            "The master starts the page and the HTTP API, unless they run already, and keeps them across restarts. The "
            "address on stdout holds the read-only token, which also opens /metrics. The one on stderr signs you in "
            "for "
            "a week, so keep it to yourself. Any user may ask; the options that change it are for admins.",
        .options = {honoured("--listen", "ADDRESS[:PORT]", "Where it listens (default: 127.0.0.1:7119, or a free port)",
                             store(request_.listen)),
                    honoured("--host", "NAME", "A name by which browsers reach it, besides the master's host name",
                             store(request_.host)),
                    honoured("--certificate", "FILE",
                             "Serve TLS from this PEM file on the master's host, or with none no longer",
                             store(request_.certificate, parse_certificate)),
                    honoured("--key", "FILE", "The certificate's key, unless it is in the same file",
                             store(request_.key, parse_certificate)),
                    honoured("--notebook-port", "PORT", "Where notebooks are served (default: two above its own)",
                             store(request_.notebook_port)),
                    honoured("--new-token", "", "Change the token, so that the old address stops working",
                             assign(request_.new_token, true)),
                    honoured("--off", "", "Close its port and forget its token, until an admin asks for it again",
                             assign(off_, true)),
                    honoured("--json", "", "Print JSON, with the token apart", assign(json_, true))},
        .examples = {{"allot dashboard"},
                     {"allot dashboard --listen :7119 --certificate cert.pem --key key.pem", "For other hosts"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    Client client;
    if (off_) {
      if (request_.new_token || json_ || !request_.listen.empty() || !request_.host.empty() || request_.certificate ||
          !request_.key.empty() || !request_.notebook_port.empty()) {
        return bad_usage("--off goes with no other option");
      }
      TRY(client.call(api::CloseDashboard{}));
      return 0;
    }
    if (!request_.certificate && !request_.key.empty()) {
      return bad_usage("--key goes with --certificate");
    }
    request_.key = request_.key.empty() ? request_.certificate.value_or("") : request_.key;
    const std::string master = TRY(client.call(api::DescribeCluster{})).master_host;
    print(client, TRY(client.call(request_)), master);
    return 0;
  }

  void print(Client& client, const api::Dashboard& dashboard, const std::string& master) const {
    const Address bound = split_address(dashboard.address);
    const bool has_tls = !dashboard.certificate.empty();
    const Address reached{!dashboard.host.empty() && (has_tls || !bound.is_loopback()) ? dashboard.host
                          : bound.is_wildcard()                                        ? master
                                                                                       : bound.host,
                          bound.port};
    const auto url_of = [&](const Address& address) {
      return fmt::format("{}://{}/?token={}", has_tls ? "https" : "http", address.text(), dashboard.token);
    };
    // Without TLS, a user's token must not leave the host.
    const Address safe = !has_tls && bound.is_wildcard() ? Address{"127.0.0.1", bound.port} : reached;
    const Result<api::IssuedApiToken> token =
        has_tls || safe.is_loopback()
            ? client.call(api::IssueApiToken{.lifetime = std::chrono::weeks{1},
                                             .signs_in = true,
                                             .home = environment_variable("HOME").value_or("")})
            : fail("it is served without TLS; an admin can give it a --certificate");
    const auto sign_in = token ? std::optional{url_of(safe) + "#sign-in=" + token->token} : std::nullopt;
    if (json_) {
      print_line("{}", Json::object({{"url", url_of(reached)},
                                     {"listen", dashboard.address},
                                     {"token", dashboard.token},
                                     {"sign_in_url", sign_in}})
                           .text());
    } else {
      print_line("{}", url_of(reached));
      tell(token ? fmt::format("To sign in as {}: {}", token->view.user, *sign_in)
                 : "You cannot sign in: " + token.error().line());
    }
    if ((bound.is_loopback() || (!has_tls && safe.is_loopback())) &&
        (master != host_name() || environment_variable("SSH_CONNECTION"))) {
      tell(fmt::format("{0} on {1} alone. Where your browser is, first run: ssh -N -L {2}:{3}:{2} -L {4}:{3}:{4} {1}",
                       bound.is_loopback() ? "It is served" : "That works", master, bound.port,
                       bound.is_loopback() ? bound.host : safe.host, dashboard.notebook_port));
    }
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
