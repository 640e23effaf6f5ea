#include <fcntl.h>
#include <sys/socket.h>

#include <atomic>
#include <thread>
#include <vector>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/write.hpp>

#include "gateway/http/connection.h"

namespace allot::gateway {
namespace {

// A connection, and our end of the socket pair whose other end its flow's thread has.
struct Passage {
  ConnectionPtr outer;
  Socket inner;
  asio::posix::stream_descriptor cut;

  void close() {
    boost::system::error_code error;
    error = inner.close(error);
    error = cut.close(error);
    outer->close();
  }
};
using PassagePtr = std::shared_ptr<Passage>;

awaitable<void> cut_when_readable(PassagePtr passage) {
  const auto [error] = co_await passage->cut.async_wait(asio::posix::descriptor_base::wait_read, with_error);
  if (!error) {
    passage->close();
  }
}

// Whoever only reads a body has gone once they stop writing. `ended` is cancelled at the end.
awaitable<void> carry_inward(PassagePtr passage, bool two_way, std::shared_ptr<asio::steady_timer> ended) {
  std::string& bytes = passage->outer->received;
  for (bool open = true; open;) {
    if (two_way) {
      co_await asio::async_write(passage->inner, asio::const_buffer{bytes.data(), bytes.size()}, with_error);
    }
    bytes.clear();
    open = co_await passage->outer->read();
  }
  if (boost::system::error_code error; two_way) {
    error = passage->inner.shutdown(Socket::shutdown_send, error);
  } else {
    passage->close();
  }
  ended->expires_at(asio::steady_timer::time_point::min());
}

// Whether the thread's end closed, and not the peer's.
awaitable<bool> carry_outward(PassagePtr passage, bool in_chunks) {
  std::vector<char> buffer(32U << 10U);
  while (true) {
    const asio::mutable_buffer room{buffer.data(), buffer.size()};
    const auto [error, size] = co_await passage->inner.async_read_some(room, with_error);
    if (error) {
      co_return error != asio::error::operation_aborted&& error != asio::error::bad_descriptor;
    }
    std::string bytes{buffer.data(), size};
    if (in_chunks) {
      bytes = fmt::format("{:x}\r\n{}\r\n", size, bytes);
    }
    if (const bool written = co_await passage->outer->write(bytes); !written) {
      co_return false;
    }
  }
}

}  // namespace

awaitable<void> carry(ConnectionPtr connection, std::shared_ptr<Flow> flow, bool in_chunks) {
  Result<SocketPair> ends = make_socket_pair(SOCK_STREAM);
  if (!ends) {
    co_return;
  }
  const auto executor = connection->executor();
  const auto passage = std::make_shared<Passage>(connection, Socket{executor, any_protocol, ends->ours.release()},
                                                 asio::posix::stream_descriptor{executor});
  if (flow->cut_when_readable >= 0) {
    boost::system::error_code error;
    error = passage->cut.assign(::fcntl(flow->cut_when_readable, F_DUPFD_CLOEXEC, 0), error);
    if (error) {
      co_return;
    }
    start(executor, cut_when_readable(passage));
  }
  const bool two_way = flow->kind != Flow::Kind::body;
  const auto failed = std::make_shared<std::atomic<bool>>(false);
  std::thread{[failed, flow = std::move(flow), socket = std::move(ends->theirs)]() mutable {
    *failed = !flow->run(socket.get());
    socket.reset();
    flow.reset();
  }}.detach();

  const auto inward_ended = std::make_shared<asio::steady_timer>(executor, asio::steady_timer::time_point::max());
  start(executor, carry_inward(passage, two_way, inward_ended));
  const bool ended = co_await carry_outward(passage, in_chunks);
  if (ended && !*failed) {
    if (in_chunks) {
      co_await connection->write("0\r\n\r\n");
    }
    co_await connection->finish_writing();
    connection->close_after(two_way ? std::nullopt : std::optional{std::chrono::seconds{30}});
    co_await inward_ended->async_wait(with_error);
  }
  passage->close();
}

}  // namespace allot::gateway
