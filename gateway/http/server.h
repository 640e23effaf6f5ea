#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/system/fd.h"
#include "gateway/http/message.h"

struct ssl_ctx_st;

// An HTTP/1.1 server. One thread moves all bytes, and no slow peer can hold it up; each request is answered in a thread
// of its own. Only server.cpp sees Boost.
namespace allot::gateway {

// What becomes of a request, once its head is known.
struct Admission {
  std::optional<Reply> reply;  // given without reading the body; it ends the connection
  std::function<Reply(const Request&)> answer;
  std::size_t most_body_bytes = 64U << 10U;
};

// Its functions are called from many threads at once.
struct Service {
  std::function<Admission(const Request&)> admit;
  // For the server's own refusals. The request may be incomplete.
  std::function<Reply(const Request&, int status, const std::string& cause)> refuse;
  std::map<std::string, std::string> headers;  // for every reply
};

struct Port {
  Fd listening;
  Service service;
};

using Tls = std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)>;

// Reads all that OpenSSL will need. With no certificate the result is null.
Result<Tls> load_tls(const std::string& certificate, const std::string& key);

// Serves until `stop` can be read, and then ends the process, since threads may be waiting. With `tls`, each port takes
// both TLS and plain connections.
[[noreturn]] void serve_ports(std::vector<Port> ports, Tls tls, Fd stop);

// Serves one connection until it ends.
void serve_connection(Fd socket, const Service& service);

}  // namespace allot::gateway
