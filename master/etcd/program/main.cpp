// Talks to etcd for a master or a standby, which so waits for nothing and loads no TLS library.

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/site/webhook.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "master/etcd/program/gateway.h"
#include "master/post/connection.h"

namespace allot::etcd {
namespace {

constexpr std::string_view usage = R"(Usage: allot-etcd FOLDER

Reads and swaps the key in etcd that says which of two hosts is the master, and renews the master's lease. A master and
its standby each run one while the site file has `[failover] etcd`, and talk to it through its standard input.

For https URLs, FOLDER may have these files:

  authority.pem      who signed the members' certificates; else $SSL_CERT_FILE, $SSL_CERT_DIR or the system says that
  certificate.pem    this host's own, if etcd asks for one
  key.pem            the key of that certificate

It uses no proxy.
)";

constexpr std::size_t longest_message = 64U << 10U;
// Reading the system's authorities costs more than a hundred calls do, and a renewed certificate must be noticed.
constexpr std::chrono::seconds reload_interval{60};

class TlsCache {
 public:
  explicit TlsCache(std::string folder) : folder_(std::move(folder)) {}

  Result<const TlsContext*> context() {
    const auto if_there = [](const std::string& path) { return path_exists(path) ? path : ""; };
    const TlsContext::Files files{.authority = if_there(folder_ + "/authority.pem"),
                                  .certificate = if_there(folder_ + "/certificate.pem"),
                                  .key = folder_ + "/key.pem"};
    const auto now = std::chrono::steady_clock::now();
    if (files != files_ || now >= loaded_ + reload_interval) {
      context_ = TRY(TlsContext::load(files));
      files_ = files;
      loaded_ = now;
    }
    return &context_;
  }

 private:
  std::string folder_;
  TlsContext context_;
  TlsContext::Files files_;
  std::chrono::steady_clock::time_point loaded_;
};

// In HTTP/1.0 the answer is not cut into chunks, and ends with the connection.
Result<std::string> post_to(const WebhookUrl& url, const TlsContext* tls, std::string_view path,
                            std::string_view json) {
  Outbound connection = TRY(Outbound::open(url.address));
  if (tls != nullptr) {
    TRY(connection.secure(*tls, url.address));
  }
  TRY(connection.send(
      fmt::format("POST {} HTTP/1.0\r\nHost: {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
                  path, url.authority, json.size(), json)));
  std::string response;
  TRY(connection.receive(response));
  while (response.size() < longest_message / 2 && connection.receive(response)) {
  }
  return response;
}

void answer(const Call& call, const Result<Answer>& outcome) {
  const std::string message = encode(outcome ? *outcome : Answer{.id = call.id, .failure = outcome.error().line()});
  std::ignore = ::send(STDOUT_FILENO, message.data(), message.size(), MSG_DONTWAIT);
}

// A process for each call, so that one which hangs holds up no other, and ends in time wherever it hangs.
Result<Process> start(const Call& call, TlsCache& cache) {
  const WebhookUrl url = TRY(parse_webhook_url(call.member));
  const TlsContext* tls = nullptr;
  if (url.is_secure) {
    tls = TRY(cache.context());
  }
  const auto work = [&] {
    ::alarm(longest_call.count());
    answer(call, carry_out(call, [&](std::string_view path, const std::string& json) {
             return post_to(url, tls, path, json);
           }));
    return 0;
  };
  return Process::copy_for(work, STDOUT_FILENO);
}

// Until the daemon ends. Each message is a Call.
Result<> serve(std::string folder) {
  TlsCache cache{std::move(folder)};
  std::list<Process> calls;
  std::string message(longest_message, '\0');
  while (true) {
    wait_readable(STDIN_FILENO, std::nullopt);
    const ssize_t size = ::recv(STDIN_FILENO, message.data(), message.size(), 0);
    if (size <= 0) {
      return size == 0 || errno == ECONNRESET ? Result<>{} : fail_errno("read", "a call");
    }
    calls.remove_if([](const Process& call) { return wait_readable(call.fd(), Duration{}); });
    const Call call = TRY(decode<Call>(std::string_view{message}.substr(0, static_cast<std::size_t>(size))));
    if (Result<Process> started = start(call, cache)) {
      calls.push_back(*std::move(started));
    } else {
      answer(call, fail(started.error()));
    }
  }
}

}  // namespace
}  // namespace allot::etcd

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  allot::open_standard_streams();
  if (count != 2 || std::string_view{words[1]}.starts_with('-')) {
    const bool is_asked = count == 2 && std::string_view{words[1]} == "--help";
    fmt::print(is_asked ? stdout : stderr, "{}", allot::etcd::usage);
    return is_asked ? 0 : 2;
  }
  allot::prepare_connections();
  if (const allot::Result<> served = allot::etcd::serve(words[1]); !served) {
    fmt::print(stderr, "allot-etcd: {}\n", served.error().line());
    return 1;
  }
  return 0;
}
