// Posts for the master. Its errors reach the log and `allot doctor`, so none has any part of the URL.

#include <unistd.h>

#include "common/model/try.h"
#include "common/site/webhook.h"
#include "common/system/fd.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "master/post/connection.h"

namespace allot {
namespace {

constexpr std::string_view usage = R"(Usage: allot-post <REQUEST

Posts JSON to a webhook. The first line of the request is the URL, and the rest is the JSON. It prints the status of the
answer and its Retry-After, and fails if there is no answer. The master runs it.

A certificate must be signed by an authority that the system trusts, or else by one in $SSL_CERT_FILE or $SSL_CERT_DIR.
An https URL is reached through $https_proxy, unless it is on this host or in $no_proxy.
)";

constexpr std::size_t longest_request = 1U << 20U;
constexpr std::size_t longest_head = 64U << 10U;

Result<Outbound> connect_to(const WebhookUrl& url) {
  if (!url.is_secure) {
    return Outbound::open(url.address);
  }
  const TlsContext context = TRY(TlsContext::load({}));
  Outbound connection = TRY(Outbound::open_by_proxy(url.address));
  TRY(connection.secure(context, url.address));
  return connection;
}

Result<WebhookAnswer> read_answer(Outbound& connection) {
  std::string received;
  for (std::size_t skipped = 0; skipped + received.size() < longest_head;) {
    if (const std::size_t end = std::min(received.find("\n\r\n"), received.find("\n\n")); end != std::string::npos) {
      const WebhookAnswer answer = TRY(parse_webhook_answer(received.substr(0, end)));
      if (answer.status >= 200) {
        return answer;
      }
      const std::size_t length = received.find('\n', end + 1) + 1;
      received.erase(0, length);
      skipped += length;
      continue;
    }
    TRY(connection.receive(received));
  }
  return fail("the headers of its answer are too long");
}

// It follows no redirect, which would take the post where the admin has not sent it.
Result<WebhookAnswer> post() {
  const std::string input = TRY(read_all(STDIN_FILENO, "the request", longest_request));
  const std::size_t line_end = std::min(input.find('\n'), input.size());
  const WebhookUrl url =
      TRY(within("the first line", parse_webhook_url(trim(std::string_view{input}.substr(0, line_end)))));
  const std::string_view json = trim(std::string_view{input}.substr(line_end));
  const std::string request = fmt::format(
      "POST {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: allot/{}\r\nContent-Type: application/json\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      url.target, url.authority, ALLOT_VERSION, json.size(), json);
  Outbound connection = TRY(connect_to(url));
  TRY(connection.send(request));
  return read_answer(connection);
}

}  // namespace
}  // namespace allot

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  allot::open_standard_streams();
  if (count > 1) {
    const bool is_asked = std::string_view{words[1]} == "--help";
    fmt::print(is_asked ? stdout : stderr, "{}", allot::usage);
    return is_asked ? 0 : 2;
  }
  allot::prepare_connections();
  const allot::Result<allot::WebhookAnswer> answer = allot::post();
  if (!answer) {
    fmt::print(stderr, "{}\n", answer.error().line());
    return 1;
  }
  fmt::print("HTTP/1.1 {}\nRetry-After: {}\n", answer->status, answer->retry_after_seconds);
  return 0;
}
