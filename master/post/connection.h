#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "common/model/error.h"
#include "common/text/address.h"

// The connections of the master's children. Every call may hang. No error names the host, which may be part of a
// secret.
namespace allot {

struct OpenSslRelease {
  void operator()(BIO* connection) const;
  void operator()(SSL_CTX* context) const;
};

// Call it first in main().
void prepare_connections();

// Whom we trust, and who we are.
class TlsContext {
 public:
  struct Files {
    std::string authority;    // empty: those in $SSL_CERT_FILE or $SSL_CERT_DIR, or else the system's
    std::string certificate;  // empty: we show none
    std::string key;

    bool operator==(const Files&) const = default;
  };

  static Result<TlsContext> load(const Files& files);
  [[nodiscard]] SSL_CTX* get() const { return context_.get(); }

 private:
  std::unique_ptr<SSL_CTX, OpenSslRelease> context_;
};

class Outbound {
 public:
  static Result<Outbound> open(const Address& address);
  // Through $https_proxy, unless the address is on this host or in $no_proxy.
  static Result<Outbound> open_by_proxy(const Address& address);
  // `address` is what the peer's certificate must name.
  Result<> secure(const TlsContext& context, const Address& address);

  Result<> send(std::string_view bytes);
  // Appends at least one byte, and fails at the end.
  Result<> receive(std::string& bytes);

 private:
  static Result<Outbound> open(const Address& address, std::string_view action);

  std::unique_ptr<BIO, OpenSslRelease> stream_;
};

}  // namespace allot
