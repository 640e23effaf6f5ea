#include "master/post/connection.h"

#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot {
namespace {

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

std::string bare_host(const Address& address) {
  return address.host.starts_with('[') ? address.host.substr(1, address.host.size() - 2) : address.host;
}

}  // namespace

void OpenSslRelease::operator()(BIO* connection) const { BIO_free_all(connection); }
void OpenSslRelease::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }

void prepare_connections() {
  std::signal(SIGPIPE, SIG_IGN);
  // In a package, the path of OpenSSL's own settings is one of the host that built it.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

Result<TlsContext> TlsContext::load(const Files& files) {
  ERR_clear_error();
  TlsContext loaded;
  loaded.context_.reset(SSL_CTX_new(TLS_client_method()));
  SSL_CTX* context = loaded.get();
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1) {
    return fail_to("set up TLS");
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Nobody is there to give a passphrase.
  SSL_CTX_set_default_passwd_cb(context,
                                [](char* /*phrase*/, int /*size*/, int /*writes*/, void* /*data*/) { return -1; });
  if (files.authority.empty()) {
    TRY(trust_authorities(context));
  } else if (SSL_CTX_load_verify_file(context, files.authority.c_str()) != 1) {
    return fail_to("read the authority in " + files.authority);
  }
  if (files.certificate.empty()) {
    return loaded;
  }
  if (SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) != 1) {
    return fail_to("read the certificate in " + files.certificate);
  }
  if (SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return fail_to("use the key in " + files.key);
  }
  return loaded;
}

Result<Outbound> Outbound::open(const Address& address) { return open(address, "connect"); }

Result<Outbound> Outbound::open(const Address& address, std::string_view action) {
  ERR_clear_error();
  Outbound opened;
  opened.stream_.reset(BIO_new_connect(address.text().c_str()));
  if (!opened.stream_ || BIO_do_connect(opened.stream_.get()) != 1) {
    return fail_to(action);
  }
  return opened;
}

Result<Outbound> Outbound::open_by_proxy(const Address& address) {
  const std::string host = bare_host(address);
  const bool is_here = address.is_loopback() || equal_ignoring_case(host, "localhost");
  const char* found = is_here ? nullptr : OSSL_HTTP_adapt_proxy(nullptr, nullptr, host.c_str(), 1);
  if (found == nullptr) {
    return open(address);
  }
  std::string_view proxy = found;  // "[http://][USER:PASSWORD@]HOST[:PORT][/]"
  proxy.remove_prefix(proxy.contains("://") ? proxy.find("://") + 3 : 0);
  const std::size_t at = proxy.rfind('@');
  const std::string login{at == std::string::npos ? "" : proxy.substr(0, at)};
  proxy.remove_prefix(at + 1);
  Outbound opened =
      TRY(open(split_address(std::string{proxy.substr(0, proxy.find('/'))}, "80"), "connect to the proxy"));
  const std::string user = login.substr(0, login.find(':'));
  const std::string password = login.substr(std::min(user.size() + 1, login.size()));
  if (OSSL_HTTP_proxy_connect(opened.stream_.get(), address.host.c_str(), address.port.c_str(),
                              login.empty() ? nullptr : user.c_str(), password.c_str(), 0, nullptr, nullptr) != 1) {
    return fail("the proxy refuses to connect to it");
  }
  return opened;
}

Result<> Outbound::secure(const TlsContext& context, const Address& address) {
  const std::string host = bare_host(address);
  std::unique_ptr<BIO, OpenSslRelease> secured{BIO_new_ssl(context.get(), 1)};
  SSL* tls = nullptr;
  if (!secured || BIO_get_ssl(secured.get(), &tls) != 1) {
    return fail_to("set up TLS");
  }
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) != 1 &&
      (SSL_set1_host(tls, host.c_str()) != 1 || SSL_set_tlsext_host_name(tls, host.c_str()) != 1)) {
    return fail_to("set up TLS");
  }
  ERR_clear_error();
  BIO_push(secured.get(), stream_.release());
  stream_ = std::move(secured);
  if (BIO_do_handshake(stream_.get()) != 1) {
    const long verdict = SSL_get_verify_result(tls);
    return verdict == X509_V_OK ? fail_to("agree on TLS")
                                : fail("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
  }
  return {};
}

Result<> Outbound::send(std::string_view bytes) {
  while (!bytes.empty()) {
    std::size_t size = 0;
    if (BIO_write_ex(stream_.get(), bytes.data(), bytes.size(), &size) != 1) {
      return fail_to("send the post");
    }
    bytes.remove_prefix(size);
  }
  return {};
}

Result<> Outbound::receive(std::string& bytes) {
  std::array<char, 4096> piece{};
  std::size_t size = 0;
  if (BIO_read_ex(stream_.get(), piece.data(), piece.size(), &size) != 1) {
    return fail_to("read its answer");
  }
  bytes.append(piece.data(), size);
  return {};
}

}  // namespace allot
