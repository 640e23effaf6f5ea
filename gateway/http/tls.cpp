#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>

#include "gateway/http/server.h"

namespace allot::gateway {
namespace {

std::unexpected<Error> unusable(std::string_view what, const std::string& path) {
  const auto code = ::ERR_get_error();
  const char* reason =
      ERR_GET_LIB(code) == ERR_LIB_SYS ? std::strerror(ERR_GET_REASON(code)) : ::ERR_reason_error_string(code);
  ::ERR_clear_error();
  return fail(
      {.cause = fmt::format("cannot use {} as the {}: {}", path, what, reason != nullptr ? reason : "it is not one"),
       .remedy = "it takes PEM files that belong together, need no passphrase, and that the master's user can read"});
}

}  // namespace

Result<Tls> load_tls(const std::string& certificate, const std::string& key) {
  ::OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, nullptr);
  if (certificate.empty()) {
    return Tls{nullptr, ::SSL_CTX_free};
  }
  Tls tls{::SSL_CTX_new(::TLS_server_method()), ::SSL_CTX_free};
  ::SSL_CTX_ctrl(tls.get(), SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
  ::SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION);
  ::SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });  // or it would ask a terminal
  if (::SSL_CTX_use_certificate_chain_file(tls.get(), certificate.c_str()) != 1) {
    return unusable("certificate", certificate);
  }
  if (::SSL_CTX_use_PrivateKey_file(tls.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      ::SSL_CTX_check_private_key(tls.get()) != 1) {
    return unusable("certificate's key", key);
  }
  return tls;
}

}  // namespace allot::gateway
