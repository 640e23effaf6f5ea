#pragma once

#include <functional>
#include <optional>

#include "common/system/fd.h"
#include "gateway/http/message.h"

// An HTTP/1.1 server on one thread, which no slow peer can hold up. Only server.cpp sees Boost.
namespace allot::gateway {

struct Service {
  // Called before the body is read. A refusal ends the connection.
  std::function<std::optional<Reply>(const Request&)> refusal_of;
  std::function<Reply(const Request&)> answer;
  std::map<std::string, std::string> headers;  // for every reply
};

// Serves a listening socket until `stop` can be read.
void serve_port(Fd port, Fd stop, const Service& service);
// Serves one connection until it ends.
void serve_connection(Fd socket, const Service& service);

}  // namespace allot::gateway
