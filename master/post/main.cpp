// Posts for the master. Its errors reach the log and `allot doctor`, so none has any part of the URL.

#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "common/model/try.h"
#include "common/site/webhook.h"
#include "common/system/fd.h"
#include "common/system/files.h"
#include "common/text/strings.h"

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

template <auto release>
struct Releasing {
  void operator()(auto* owned) const { release(owned); }
};
using Bio = std::unique_ptr<BIO, Releasing<BIO_free_all>>;
using TlsContext = std::unique_ptr<SSL_CTX, Releasing<SSL_CTX_free>>;

// Without the error's data, which names the host.
std::unexpected<Error> fail_to(std::string_view action) {
  const unsigned long code = ERR_peek_error();
  const char* reason = ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
  if (ERR_GET_LIB(code) == ERR_LIB_BIO && ERR_GET_REASON(code) == ERR_R_SYS_LIB) {
    reason = "the name of the host cannot be resolved";
  }
  return fail("cannot {}: {}", action, reason != nullptr ? reason : "the connection was closed");
}

// The OpenSSL in a package was built elsewhere, and does not know where this system keeps its authorities.
Result<> trust_authorities(SSL_CTX* context) {
  const char* file = std::getenv("SSL_CERT_FILE");
  const char* folder = std::getenv("SSL_CERT_DIR");
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    file = file == nullptr && folder == nullptr && path_exists(bundle) ? bundle : file;
  }
  if (SSL_CTX_load_verify_locations(context, file, folder) != 1) {
    return fail({.cause = "cannot read the certificate authorities", .remedy = "install ca-certificates"});
  }
  return {};
}

Result<Bio> connect_to(const Address& address, std::string_view action) {
  Bio connection{BIO_new_connect(address.text().c_str())};
  if (!connection || BIO_do_connect(connection.get()) != 1) {
    return fail_to(action);
  }
  return connection;
}

std::string bare_host(const Address& address) {
  return address.host.starts_with('[') ? address.host.substr(1, address.host.size() - 2) : address.host;
}

// "[http://][USER:PASSWORD@]HOST[:PORT][/]"
Result<Bio> connect_through(std::string_view proxy, const Address& address) {
  proxy.remove_prefix(proxy.contains("://") ? proxy.find("://") + 3 : 0);
  const std::size_t at = proxy.rfind('@');
  const std::string login{at == std::string::npos ? "" : proxy.substr(0, at)};
  proxy.remove_prefix(at + 1);
  Bio connection =
      TRY(connect_to(split_address(std::string{proxy.substr(0, proxy.find('/'))}, "80"), "connect to the proxy"));
  const std::string user = login.substr(0, login.find(':'));
  const std::string password = login.substr(std::min(user.size() + 1, login.size()));
  if (OSSL_HTTP_proxy_connect(connection.get(), address.host.c_str(), address.port.c_str(),
                              login.empty() ? nullptr : user.c_str(), password.c_str(), 0, nullptr, nullptr) != 1) {
    return fail("the proxy refuses to connect to it");
  }
  return connection;
}

Result<Bio> connect_securely(const Address& address) {
  const TlsContext context{SSL_CTX_new(TLS_client_method())};
  if (!context || SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1) {
    return fail_to("set up TLS");
  }
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  TRY(trust_authorities(context.get()));

  const std::string host = bare_host(address);
  Bio secure{BIO_new_ssl(context.get(), 1)};
  SSL* tls = nullptr;
  if (!secure || BIO_get_ssl(secure.get(), &tls) != 1) {
    return fail_to("set up TLS");
  }
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) != 1 &&
      (SSL_set1_host(tls, host.c_str()) != 1 || SSL_set_tlsext_host_name(tls, host.c_str()) != 1)) {
    return fail_to("set up TLS");
  }
  ERR_clear_error();

  const bool is_here = address.is_loopback() || equal_ignoring_case(host, "localhost");
  const char* proxy = is_here ? nullptr : OSSL_HTTP_adapt_proxy(nullptr, nullptr, host.c_str(), 1);
  Bio connection = TRY(proxy != nullptr ? connect_through(proxy, address) : connect_to(address, "connect"));
  BIO_push(secure.get(), connection.release());
  if (BIO_do_handshake(secure.get()) != 1) {
    const long verdict = SSL_get_verify_result(tls);
    return verdict == X509_V_OK ? fail_to("agree on TLS")
                                : fail("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
  }
  return secure;
}

Result<WebhookAnswer> read_answer(BIO* connection) {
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
    std::array<char, 4096> piece{};
    std::size_t size = 0;
    if (BIO_read_ex(connection, piece.data(), piece.size(), &size) != 1) {
      return fail_to("read its answer");
    }
    received.append(piece.data(), size);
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
  const Bio connection = TRY(url.is_secure ? connect_securely(url.address) : connect_to(url.address, "connect"));
  for (std::string_view left = request; !left.empty();) {
    std::size_t size = 0;
    if (BIO_write_ex(connection.get(), left.data(), left.size(), &size) != 1) {
      return fail_to("send the post");
    }
    left.remove_prefix(size);
  }
  return read_answer(connection.get());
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
  std::signal(SIGPIPE, SIG_IGN);
  // In a package, the path of OpenSSL's own settings is one of the host that built it.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  const allot::Result<allot::WebhookAnswer> answer = allot::post();
  if (!answer) {
    fmt::print(stderr, "{}\n", answer.error().line());
    return 1;
  }
  fmt::print("HTTP/1.1 {}\nRetry-After: {}\n", answer->status, answer->retry_after_seconds);
  return 0;
}
