#include "gateway/http/server.h"

#include <algorithm>
#include <list>
#include <memory>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/streambuf.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "common/system/tcp.h"
#include "common/text/strings.h"

namespace allot::gateway {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::awaitable;
using asio::ip::tcp;
using Parser = http::request_parser<http::string_body>;

constexpr std::size_t most_head_bytes = 16U << 10U;
constexpr std::size_t most_line_bytes = 8U << 10U;
constexpr std::size_t most_body_bytes = 64U << 10U;
constexpr std::size_t most_unsent_bytes = 32U << 20U;
constexpr std::size_t most_connections = 512;
constexpr std::chrono::seconds timeout{30};  // to send a request, and again to read its reply

// Makes an operation give its error and its result, and not throw.
constexpr asio::as_tuple_t<asio::use_awaitable_t<>> with_error;

struct Connection {
  boost::beast::tcp_stream stream;
  Address local;
  asio::streambuf received{most_head_bytes};
  std::size_t unsent_bytes = 0;
};
using ConnectionPtr = std::shared_ptr<Connection>;

struct Exchange {
  Request request;
  Reply reply;
  bool keep_alive = false;
};

Reply head_too_large() { return {.status = 431, .body = "The request's headers are too long.\n"}; }
Reply body_too_large() { return {.status = 413, .body = "The request's body is too long.\n"}; }
Reply malformed() { return {.status = 400, .body = "The request is malformed.\n"}; }

// Fills in all of the request but its body, or says what is wrong with it.
std::optional<Reply> parse_head(std::string_view head, Parser& parser, Request& request) {
  if (std::ranges::any_of(lines_of(head), [](std::string_view line) { return line.size() > most_line_bytes; })) {
    return head_too_large();
  }
  boost::system::error_code error;
  parser.body_limit(boost::none);  // until the request has been let in
  parser.put(asio::buffer(head), error);
  // Beast would take the body of an unknown encoding for the next request.
  if (error || (parser.get().count(http::field::transfer_encoding) > 0 && !parser.chunked())) {
    return malformed();
  }
  request.method = parser.get().method_string();
  request.set_target(parser.get().target());
  for (const auto& field : parser.get()) {
    std::string& joined = request.headers.values[lower(field.name_string())];
    joined.append(joined.empty() ? "" : ",").append(field.value());
  }
  return std::nullopt;
}

awaitable<std::optional<Reply>> read_body(Connection& connection, Parser& parser, Request& request) {
  if (parser.content_length().value_or(0) > most_body_bytes) {
    co_return body_too_large();
  }
  parser.body_limit(most_body_bytes);
  const auto [error, size] = co_await http::async_read(connection.stream, connection.received, parser, with_error);
  if (error) {
    co_return error == http::error::body_limit ? body_too_large() : malformed();
  }
  request.body = std::move(parser.get().body());
  co_return std::nullopt;
}

// None if the peer has left or timed out.
awaitable<std::optional<Exchange>> answer_next(Connection& connection, const Service& service) {
  connection.stream.expires_after(timeout);
  // Beast's own header_limit counts only the lines that it has not parsed yet, so the head is read whole first.
  const auto [error, size] =
      co_await asio::async_read_until(connection.stream, connection.received, "\r\n\r\n", with_error);
  if (error && error != asio::error::not_found) {
    co_return std::nullopt;
  }
  Parser parser;
  parser.header_limit(most_head_bytes);
  Exchange exchange{.request = {.local = connection.local}};
  const std::string_view head{static_cast<const char*>(connection.received.data().data()), size};
  std::optional<Reply> refusal = error ? head_too_large() : parse_head(head, parser, exchange.request);
  connection.received.consume(size);
  if (!refusal) {
    refusal = service.refusal_of(exchange.request);
  }
  if (!refusal) {
    refusal = co_await read_body(connection, parser, exchange.request);
  }
  exchange.keep_alive = !refusal && parser.keep_alive() && parser.get().version() == 11;
  exchange.reply = refusal ? *std::move(refusal) : service.answer(exchange.request);
  co_return exchange;
}

http::response<http::string_body> response_of(Exchange exchange, const Service& service) {
  Reply& reply = exchange.reply;
  if (exchange.request.headers["accept-encoding"].contains("gzip")) {
    reply.compress();
  }
  reply.headers.insert(service.headers.begin(), service.headers.end());
  http::response<http::string_body> response{static_cast<http::status>(reply.status), 11, std::move(reply.body)};
  response.set(http::field::content_type, reply.type);
  for (const auto& [name, value] : reply.headers) {
    response.set(name, value);
  }
  response.keep_alive(exchange.keep_alive);
  response.prepare_payload();
  if (exchange.request.method == "HEAD") {
    response.body().clear();
  }
  return response;
}

// To close with bytes unread would reset the connection, and the peer could lose the reply.
awaitable<void> await_hang_up(Connection& connection) {
  boost::system::error_code error;
  error = connection.stream.socket().shutdown(tcp::socket::shutdown_send, error);
  while (!error) {
    connection.received.consume(most_head_bytes);
    error = std::get<0>(
        co_await connection.stream.async_read_some(connection.received.prepare(most_head_bytes), with_error));
  }
}

// The open connections. It bounds how many there are, and the memory of their replies.
class Server {
 public:
  explicit Server(const Service& service) : service_(service) {}

  // Asio wants to be told an address family, but nothing here depends on it.
  void listen(Fd port) { start(accept_all(tcp::acceptor{io_, tcp::v4(), port.release()})); }
  void adopt(Fd socket) { add(tcp::socket{io_, tcp::v4(), socket.release()}); }

  void run() { io_.run(); }
  void run_until_readable(Fd stop) {
    asio::posix::stream_descriptor descriptor{io_, stop.release()};
    descriptor.async_wait(asio::posix::descriptor_base::wait_read, [this](auto /*error*/) { io_.stop(); });
    run();
  }

 private:
  void start(awaitable<void> task) {
    asio::co_spawn(io_, std::move(task), [](const std::exception_ptr& bug) {
      if (bug) {
        std::rethrow_exception(bug);
      }
    });
  }

  awaitable<void> accept_all(tcp::acceptor port) {
    while (true) {
      auto [error, socket] = co_await port.async_accept(with_error);
      if (!open_.empty() && (error ? error == asio::error::no_descriptors : open_.size() >= most_connections)) {
        const auto idle = std::ranges::find(open_, 0U, &Connection::unsent_bytes);
        drop(idle == open_.end() ? open_.begin() : idle);
      }
      if (!error) {
        add(std::move(socket));
      }
    }
  }

  void add(tcp::socket socket) {
    Address local = local_address_of(socket.native_handle());
    open_.emplace_back(new Connection{boost::beast::tcp_stream{std::move(socket)}, std::move(local)});
    start(serve(open_.back()));
  }

  awaitable<void> serve(ConnectionPtr connection) {
    for (bool keep_alive = true; keep_alive;) {
      std::optional<Exchange> exchange = co_await answer_next(*connection, service_);
      if (!exchange) {
        break;
      }
      auto response = response_of(*std::move(exchange), service_);
      connection->unsent_bytes = response.body().size();
      make_room_for_reply(connection);
      connection->stream.expires_after(timeout);
      const auto [error, size] = co_await http::async_write(connection->stream, response, with_error);
      connection->unsent_bytes = 0;
      keep_alive = !error && response.keep_alive();
    }
    co_await await_hang_up(*connection);
    open_.remove(connection);
  }

  void make_room_for_reply(const ConnectionPtr& connection) {
    open_.remove(connection);
    std::size_t bytes = connection->unsent_bytes;
    for (auto at = open_.end(); at != open_.begin();) {
      bytes += (*--at)->unsent_bytes;
      if (bytes > most_unsent_bytes && (*at)->unsent_bytes > 0) {
        at = drop(at);
      }
    }
    open_.push_back(connection);
  }

  // Its serve() ends on the error that this causes.
  std::list<ConnectionPtr>::iterator drop(std::list<ConnectionPtr>::iterator connection) {
    (*connection)->stream.close();
    return open_.erase(connection);
  }

  const Service& service_;
  asio::io_context io_{1};
  std::list<ConnectionPtr> open_;  // by when each was opened or last answered, oldest first
};

}  // namespace

void serve_port(Fd port, Fd stop, const Service& service) {
  Server server{service};
  server.listen(std::move(port));
  server.run_until_readable(std::move(stop));
}

void serve_connection(Fd socket, const Service& service) {
  Server server{service};
  server.adopt(std::move(socket));
  server.run();
}

}  // namespace allot::gateway
