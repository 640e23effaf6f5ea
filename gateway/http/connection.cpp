#include "gateway/http/connection.h"

#include <array>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/write.hpp>

#include "common/system/tcp.h"

namespace allot::gateway {

void start(const asio::any_io_executor& executor, awaitable<void> task) {
  asio::co_spawn(executor, std::move(task), [](const std::exception_ptr& bug) {
    if (bug) {
      std::rethrow_exception(bug);
    }
  });
}

Connection::Connection(Socket socket) : socket_(std::move(socket)), deadline_(socket_.get_executor()) {
  boost::system::error_code error;
  if (socket_.local_endpoint(error).protocol().family() != AF_UNIX) {
    tune_tcp(socket_.native_handle());
    local_ = local_address_of(socket_.native_handle());
    const Address peer = peer_address_of(socket_.native_handle());
    peer_ = peer.host;
    is_local_ = local_.is_loopback() && peer.is_loopback();
  }
}

Request Connection::blank_request() const {
  return {.local = local_, .peer = peer_, .is_private = is_local_ || tls_, .is_encrypted = tls_.has_value()};
}

awaitable<bool> Connection::offer_tls(asio::ssl::context& context) {
  constexpr char handshake_record = 0x16;
  char first = 0;
  const auto [error, size] = co_await socket_.async_receive(asio::buffer(&first, 1), Socket::message_peek, with_error);
  if (error || first != handshake_record) {
    co_return !error;
  }
  tls_.emplace(socket_, context);
  const auto [failure] = co_await tls_->async_handshake(asio::ssl::stream_base::server, with_error);
  co_return !failure;
}

awaitable<bool> Connection::read() {
  constexpr std::size_t most_at_once = 16U << 10U;
  const std::size_t before = received.size();
  received.resize(before + most_at_once);
  const asio::mutable_buffer room{received.data() + before, most_at_once};
  std::size_t size = 0;
  if (tls_) {
    size = std::get<1>(co_await tls_->async_read_some(room, with_error));
  } else {
    size = std::get<1>(co_await socket_.async_read_some(room, with_error));
  }
  received.resize(before + size);
  co_return size > 0;
}

awaitable<bool> Connection::write(std::string_view bytes) {
  const asio::const_buffer buffer{bytes.data(), bytes.size()};
  boost::system::error_code error;
  if (tls_) {
    error = std::get<0>(co_await asio::async_write(*tls_, buffer, with_error));
  } else {
    error = std::get<0>(co_await asio::async_write(socket_, buffer, with_error));
  }
  co_return !error;
}

awaitable<void> Connection::finish_writing() {
  if (tls_) {
    ::SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);  // so that it waits for no answer
    co_await tls_->async_shutdown(with_error);
  }
  boost::system::error_code error;
  error = socket_.shutdown(Socket::shutdown_send, error);
}

void Connection::close_after(std::optional<std::chrono::seconds> span) {
  deadline_.expires_at(span ? std::chrono::steady_clock::now() + *span : asio::steady_timer::time_point::max());
  if (span) {
    deadline_.async_wait([weak = weak_from_this()](boost::system::error_code /*error*/) {
      // It may have been moved on just as it expired.
      if (const auto self = weak.lock(); self && self->deadline_.expiry() <= std::chrono::steady_clock::now()) {
        self->close();
      }
    });
  }
}

void Connection::close() {
  boost::system::error_code error;
  error = socket_.close(error);
  deadline_.cancel();
}

}  // namespace allot::gateway
