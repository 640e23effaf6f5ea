#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "gateway/http/message.h"

namespace allot::gateway {

namespace asio = boost::asio;
using asio::awaitable;
using Socket = asio::generic::stream_protocol::socket;

// Makes an operation give its error and its result, and not throw.
inline constexpr asio::as_tuple_t<asio::use_awaitable_t<>> with_error;

// Asio wants to be told an address family, but nothing here depends on it.
inline const asio::generic::stream_protocol any_protocol{AF_UNIX, 0};

// Runs it beside the caller.
void start(const asio::any_io_executor& executor, awaitable<void> task);

// A peer's bytes, with or without TLS. One read and one write may be under way at once, and close() ends both.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(Socket socket);

  // Shakes hands, if the peer begins with that.
  awaitable<bool> offer_tls(asio::ssl::context& context);

  // Adds to `received`. False at the end.
  awaitable<bool> read();
  awaitable<bool> write(std::string_view bytes);
  awaitable<void> finish_writing();

  // None: never.
  void close_after(std::optional<std::chrono::seconds> span);
  void close();

  // A request with all that is known before any is read.
  [[nodiscard]] Request blank_request() const;
  [[nodiscard]] asio::any_io_executor executor() { return socket_.get_executor(); }

  std::string received;
  std::size_t unsent_bytes = 0;
  std::size_t body_bytes = 0;  // set aside for the request that is being read or answered
  bool is_busy = false;        // a thread works for it

 private:
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  asio::steady_timer deadline_;
  Address local_;
  std::string peer_;
  bool is_local_ = true;
};

using ConnectionPtr = std::shared_ptr<Connection>;

// Carries a flow, whose head has been sent, to its end.
awaitable<void> carry(ConnectionPtr connection, std::shared_ptr<Flow> flow, bool in_chunks);

}  // namespace allot::gateway
