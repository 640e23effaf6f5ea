#include "gateway/http/server.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <thread>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "common/text/lists.h"
#include "common/text/strings.h"
#include "gateway/http/connection.h"

namespace allot::gateway {
namespace {

namespace http = boost::beast::http;
using Acceptor = asio::basic_socket_acceptor<asio::generic::stream_protocol>;
using Parser = http::request_parser<http::string_body>;

constexpr std::size_t most_head_bytes = 16U << 10U;
constexpr std::size_t most_line_bytes = 8U << 10U;
constexpr std::size_t most_unsent_bytes = 32U << 20U;
constexpr std::size_t most_bytes_of_bodies = 256U << 20U;
constexpr std::size_t most_connections = 512;  // besides flows, which their service bounds
constexpr std::chrono::seconds timeout{30};    // to send a request, and again to read its reply

struct Refusal {
  int status = 0;
  const char* cause = nullptr;
};

constexpr Refusal head_too_large{431, "the request's headers are too long"};
constexpr Refusal body_too_large{413, "the request's body is too long"};
constexpr Refusal malformed{400, "the request is malformed"};
constexpr Refusal too_many_bodies{503, "too many large requests are under way"};

struct Exchange {
  Request request;
  Parser parser;
  Reply reply;
  bool keep_alive = false;
};

// Fills in all of the request but its body, or says what is wrong with it.
std::optional<Refusal> parse_head(std::string_view head, Parser& parser, Request& request) {
  if (std::ranges::any_of(lines_of(head), [](std::string_view line) { return line.size() > most_line_bytes; })) {
    return head_too_large;
  }
  boost::system::error_code error;
  parser.header_limit(most_head_bytes);
  parser.body_limit(boost::none);  // until the request has been let in
  parser.put(asio::buffer(head), error);
  request.set_target(parser.get().target());
  // Beast would take the body of an unknown encoding for the next request.
  if (error || (parser.get().count(http::field::transfer_encoding) > 0 && !parser.chunked())) {
    return malformed;
  }
  request.method = parser.get().method_string();
  for (const auto& field : parser.get()) {
    std::string& joined = request.headers.values[lower(field.name_string())];
    joined.append(joined.empty() ? "" : ",").append(field.value());
  }
  return std::nullopt;
}

awaitable<std::optional<Refusal>> read_body(Connection& connection, Exchange& exchange, std::size_t most_bytes) {
  Parser& parser = exchange.parser;
  parser.body_limit(most_bytes);
  parser.eager(true);
  if (equal_ignoring_case(exchange.request.headers["expect"], "100-continue")) {
    co_await connection.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  std::string& bytes = connection.received;
  while (!parser.is_done()) {
    boost::system::error_code error;
    const std::size_t taken = bytes.empty() ? 0 : parser.put(asio::const_buffer{bytes.data(), bytes.size()}, error);
    bytes.erase(0, taken);
    if ((error && error != http::error::need_more) || (!parser.is_done() && bytes.size() > most_head_bytes)) {
      co_return error == http::error::body_limit ? body_too_large : malformed;
    }
    if (taken == 0 && !parser.is_done()) {
      if (const bool more = co_await connection.read(); !more) {
        co_return malformed;
      }
    }
  }
  exchange.request.body = std::move(parser.get().body());
  co_return std::nullopt;
}

awaitable<void> in_thread(Connection& connection, const std::function<void()>& work) {
  const auto executor = connection.executor();
  asio::steady_timer done{executor, asio::steady_timer::time_point::max()};
  connection.is_busy = true;
  connection.close_after(std::nullopt);
  std::thread thread{[&] {
    work();
    asio::post(executor, [&] { done.cancel(); });
  }};
  co_await done.async_wait(with_error);
  thread.join();
  connection.is_busy = false;
  connection.close_after(timeout);
}

// With the body, unless that flows.
std::string text_of(const Exchange& exchange, const Service& service, bool in_chunks) {
  const Reply& reply = exchange.reply;
  std::map<std::string, std::string> headers = reply.headers;
  headers.insert(service.headers.begin(), service.headers.end());
  headers.emplace("Content-Type", reply.type);
  if (!exchange.keep_alive) {
    headers.emplace("Connection", "close");
  }
  if (in_chunks) {
    headers["Transfer-Encoding"] = "chunked";
  } else if (!reply.flow) {
    headers["Content-Length"] = std::to_string(reply.body.size());
  }
  const std::string reason{http::obsolete_reason(static_cast<http::status>(reply.status))};
  std::string text = fmt::format("HTTP/1.1 {} {}\r\n", reply.status, reason);
  for (const auto& [name, value] : headers) {
    text += fmt::format("{}: {}\r\n", name, printable(value));
  }
  return text + "\r\n" + (exchange.request.method == "HEAD" ? "" : reply.body);
}

// To close with bytes unread would reset the connection, and the peer could lose the reply.
awaitable<void> await_hang_up(Connection& connection) {
  co_await connection.finish_writing();
  for (bool open = true; open;) {
    connection.received.clear();
    open = co_await connection.read();
  }
}

// The open connections. It bounds how many there are, and the memory of their bodies and replies.
class Server {
 public:
  void use(Tls tls) {
    if (tls) {
      tls_.emplace(tls.release());
    }
  }

  void listen(Fd port, const Service& service) {
    start(io_.get_executor(), accept_all(Acceptor{io_, any_protocol, port.release()}, service));
  }

  void adopt(Fd socket, const Service& service) { add(Socket{io_, any_protocol, socket.release()}, service); }

  void run() { io_.run(); }

  void run_until_readable(Fd stop) {
    asio::posix::stream_descriptor descriptor{io_, stop.release()};
    descriptor.async_wait(asio::posix::descriptor_base::wait_read, [this](auto /*error*/) { io_.stop(); });
    run();
  }

 private:
  awaitable<void> accept_all(Acceptor port, const Service& service) {
    asio::steady_timer pause{io_};
    while (true) {
      // Those that come meanwhile wait in the kernel's queue.
      while (open_.size() >= most_connections && std::ranges::all_of(open_, &Connection::is_busy)) {
        pause.expires_after(std::chrono::milliseconds{10});
        co_await pause.async_wait(with_error);
      }
      Socket socket{io_};
      const auto [error] = co_await port.async_accept(socket, with_error);
      if (error ? error == asio::error::no_descriptors : open_.size() >= most_connections) {
        drop_oldest();
      }
      if (error) {
        pause.expires_after(std::chrono::milliseconds{1});
        co_await pause.async_wait(with_error);
      } else {
        add(std::move(socket), service);
      }
    }
  }

  void drop_oldest() {
    const auto is_idle = [](const ConnectionPtr& one) { return !one->is_busy && one->unsent_bytes == 0; };
    auto oldest = std::ranges::find_if(open_, is_idle);
    oldest = oldest != open_.end() ? oldest : std::ranges::find(open_, false, &Connection::is_busy);
    if (oldest != open_.end()) {
      drop(oldest);
    }
  }

  void add(Socket socket, const Service& service) {
    open_.push_back(std::make_shared<Connection>(std::move(socket)));
    start(io_.get_executor(), serve(open_.back(), service));
  }

  awaitable<void> serve(ConnectionPtr connection, const Service& service) {
    connection->close_after(timeout);
    bool goes_on = true;
    if (tls_) {
      goes_on = co_await connection->offer_tls(*tls_);
    }
    while (goes_on) {
      goes_on = co_await serve_request(connection, service);
    }
    open_.remove(connection);
    connection->close();
  }

  // Whether another may follow.
  awaitable<bool> serve_request(const ConnectionPtr& connection, const Service& service) {
    connection->close_after(timeout);
    // Beast's own header_limit counts only the lines that it has not parsed yet, so the head is read whole first.
    std::string& bytes = connection->received;
    constexpr std::string_view blank_line = "\r\n\r\n";
    while (!bytes.contains(blank_line) && bytes.size() < most_head_bytes) {
      if (const bool more = co_await connection->read(); !more) {
        co_return false;
      }
    }
    Exchange exchange;
    exchange.request = connection->blank_request();
    std::optional<Refusal> refusal = head_too_large;
    if (const std::size_t end = bytes.find(blank_line); end <= most_head_bytes - blank_line.size()) {
      refusal = parse_head({bytes.data(), end + blank_line.size()}, exchange.parser, exchange.request);
      bytes.erase(0, end + blank_line.size());
    }
    if (!refusal) {
      refusal = co_await answer(*connection, exchange, service);
      connection->body_bytes = 0;
    }
    if (refusal) {
      exchange.reply = service.refuse(exchange.request, refusal->status, refusal->cause);
    }
    co_return co_await send_reply(connection, exchange, service);
  }

  awaitable<std::optional<Refusal>> answer(Connection& connection, Exchange& exchange, const Service& service) {
    const Request& request = exchange.request;
    const Parser& parser = exchange.parser;
    Admission admission;
    const std::function<void()> work_out = [&] {
      exchange.reply = admission.answer(request);
      exchange.keep_alive = !exchange.reply.flow && parser.keep_alive() && parser.get().version() == 11;
      if (!exchange.reply.flow && request.headers["accept-encoding"].contains("gzip")) {
        exchange.reply.compress();
      }
    };
    const std::function<void()> admit = [&] {
      admission = service.admit(request);
      if (admission.reply) {
        exchange.reply = *admission.reply;
      } else if (parser.is_done()) {
        work_out();
      }
    };
    co_await in_thread(connection, admit);
    if (admission.reply || parser.is_done()) {
      co_return std::nullopt;
    }
    connection.body_bytes = parser.content_length().value_or(admission.most_body_bytes);
    if (connection.body_bytes > admission.most_body_bytes) {
      co_return body_too_large;
    }
    if (connection.body_bytes > Admission{}.most_body_bytes &&
        summed(open_, &Connection::body_bytes) > most_bytes_of_bodies) {
      co_return too_many_bodies;
    }
    const std::optional<Refusal> refusal = co_await read_body(connection, exchange, admission.most_body_bytes);
    if (!refusal) {
      co_await in_thread(connection, work_out);
    }
    co_return refusal;
  }

  awaitable<bool> send_reply(const ConnectionPtr& connection, Exchange& exchange, const Service& service) {
    const Flow* flow = exchange.reply.flow.get();
    const bool in_chunks = flow != nullptr && flow->kind == Flow::Kind::body && exchange.parser.get().version() == 11;
    const bool is_raw = flow != nullptr && flow->kind == Flow::Kind::raw;
    const std::string text = is_raw ? "" : text_of(exchange, service, in_chunks);
    exchange.reply.body = exchange.request.body = {};
    connection->unsent_bytes = text.size();
    make_room_for_reply(connection);
    const bool written = co_await connection->write(text);
    connection->unsent_bytes = 0;
    if (written && flow != nullptr && (is_raw || exchange.request.method != "HEAD")) {
      open_.remove(connection);
      connection->close_after(std::nullopt);
      co_await carry(connection, std::move(exchange.reply.flow), in_chunks);
    } else if (written && !exchange.keep_alive) {
      co_await await_hang_up(*connection);
    }
    co_return written&& exchange.keep_alive;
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
    (*connection)->close();
    return open_.erase(connection);
  }

  asio::io_context io_{1};
  std::optional<asio::ssl::context> tls_;
  std::list<ConnectionPtr> open_;  // by when each was opened or last answered, oldest first
};

}  // namespace

void serve_ports(std::vector<Port> ports, Tls tls, Fd stop) {
  Server server;
  server.use(std::move(tls));
  for (Port& port : ports) {
    server.listen(std::move(port.listening), port.service);
  }
  server.run_until_readable(std::move(stop));
  std::_Exit(0);
}

void serve_connection(Fd socket, const Service& service) {
  Server server;
  server.adopt(std::move(socket), service);
  server.run();
}

}  // namespace allot::gateway
