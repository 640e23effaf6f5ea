#include "client/commands/doctor/facts.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <csignal>

#include "client/library/client.h"
#include "common/model/try.h"
#include "common/site/site.h"
#include "common/system/event_loop.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/units.h"

namespace allot::doctor {
namespace {

constexpr Duration master_timeout = std::chrono::seconds{10};

class MarkerFile {
 public:
  explicit MarkerFile(const std::string& directory)
      : path_(path_from(directory, fmt::format(".allot-doctor-{:016x}", random_number()))) {
    if (!open_file(path_, O_WRONLY | O_CREAT | O_EXCL)) {
      path_.clear();
    }
  }
  MarkerFile(const MarkerFile&) = delete;
  MarkerFile& operator=(const MarkerFile&) = delete;
  ~MarkerFile() { ::unlink(path_.c_str()); }

  // Empty if it could not be made.
  [[nodiscard]] std::string name() const { return path_.empty() ? "" : base_name(path_); }

 private:
  std::string path_;
};

// A client with a deadline. It takes the signals that would end us, so that the marker is never left behind.
class TimedClient {
 public:
  explicit TimedClient(const ClusterDirectory& cluster) : client_(cluster) {}

  template <class Request>
  Result<typename Request::Reply> ask(Request request, Duration timeout = master_timeout) {
    return unpack_reply<Request>(exchange({.body = std::move(request)}, timeout));
  }

 private:
  Result<api::Response> exchange(const api::Request& request, Duration timeout) {
    const Time deadline = wall_clock() + timeout;
    TRY(client_.connect());
    TRY(client_.send(request));
    while (!interrupted_ && wall_clock() < deadline) {
      TRY(client_.flush());
      if (auto response = TRY(client_.receive())) {
        return *std::move(response);
      }
      const auto watch = loop_.watch(client_.fd(), [] {}, {.write = client_.unsent_bytes() > 0});
      loop_.wait(deadline);
    }
    if (interrupted_) {
      return fail("interrupted before the master answered");
    }
    return fail({.cause = fmt::format("the master has not answered in {}", format_duration(timeout)),
                 .remedy = "see whether its process is stopped, its disk hangs, or the network to it is cut",
                 .fault = Fault::unavailable});
  }

  Client client_;
  EventLoop loop_;
  bool interrupted_ = false;
  SignalWatch signals_{loop_, {SIGINT, SIGTERM, SIGHUP}, [this](int /*signal*/) { interrupted_ = true; }};
};

// The accounts of people, by Debian's numbering.
std::vector<diagnostics::Login> people_of_this_host() {
  constexpr uid_t first = 1000;
  constexpr uid_t last = 59'999;
  std::vector<diagnostics::Login> logins;
  ::setpwent();
  for (const passwd* entry = nullptr; logins.size() < diagnostics::most_logins && (entry = ::getpwent()) != nullptr;) {
    if (entry->pw_uid >= first && entry->pw_uid <= last) {
      logins.push_back({entry->pw_name, Uid{entry->pw_uid}});
    }
  }
  ::endpwent();
  return logins;
}

std::vector<diagnostics::Login> own_login() {
  const auto account = find_account(own_uid());
  return account ? std::vector<diagnostics::Login>{{account->name, account->uid}} : std::vector<diagnostics::Login>{};
}

}  // namespace

Result<Facts> gather_facts(const ClusterDirectory& cluster, const std::string& directory) {
  TimedClient master{cluster};
  const api::ClusterInfo info = TRY(master.ask(api::DescribeCluster{}));
  const MarkerFile marker{directory};
  Facts facts{.host = host_name(),
              .release = ALLOT_VERSION,
              .cluster = info.name,
              .master_host = info.master_host,
              .questions = {.logins = info.caller_is_admin ? people_of_this_host() : own_login(),
                            .directory = directory,
                            .marker = marker.name()}};
  facts.diagnosis = TRY(master.ask(diagnostics::Diagnose{facts.questions}, diagnostics::timeout + master_timeout));
  api::NodeList listed = TRY(master.ask(api::ListNodes{}));
  facts.nodes = std::move(listed.nodes);
  facts.pair = std::move(listed.pair);
  // The site file of a later release may not parse here, which is no reason to withhold the other findings.
  const Result<Site> site = parse_site(TRY(master.ask(api::ReadSite{})).text);
  facts.has_overflow = site && !site->overflow.empty();
  return facts;
}

}  // namespace allot::doctor
