#include "gateway/relay/splice.h"

#include <fcntl.h>
#include <sys/socket.h>

namespace allot::gateway {
namespace {

constexpr std::size_t large_pipe_bytes = 1U << 20U;
// All pipes of a user share a quota, so only those that have proved busy are made large.
constexpr std::size_t busy_after_bytes = 8U << 20U;

ssize_t splice_some(const Fd& from, const Fd& to) {
  return ::splice(from.get(), nullptr, to.get(), nullptr, large_pipe_bytes, SPLICE_F_NONBLOCK | SPLICE_F_MOVE);
}

}  // namespace

Splice::Splice(EventLoop& loop, std::array<Fd, 2> sockets, std::function<void()> on_end) : on_end_(std::move(on_end)) {
  for (std::size_t at = 0; at < ends_.size(); ++at) {
    End& end = ends_.at(at);
    end.socket = std::move(sockets.at(at));
    end.watch = loop.watch(end.socket.get(), [this] { advance(); });
    if (auto pipe = make_pipe()) {  // without one, the first move fails and ends it
      end.pipe = *std::move(pipe);
    }
  }
}

void Splice::advance() {
  auto& [one, other] = ends_;
  move(one, other);
  move(other, one);
  one.watch.want({.read = !one.ended && one.in_pipe == 0, .write = other.in_pipe > 0});
  other.watch.want({.read = !other.ended && other.in_pipe == 0, .write = one.in_pipe > 0});
  if (one.ended && other.ended) {
    on_end_();
  }
}

void Splice::move(End& from, End& to) {
  if (from.ended) {
    return;
  }
  if (from.in_pipe == 0) {
    const ssize_t count = splice_some(from.socket, from.pipe.write);
    from.ended = count == 0 || (count < 0 && errno != EAGAIN);
    from.in_pipe = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    const bool was_busy = from.moved >= busy_after_bytes;
    from.moved += from.in_pipe;
    if (!was_busy && from.moved >= busy_after_bytes) {
      ::fcntl(from.pipe.write.get(), F_SETPIPE_SZ, large_pipe_bytes);
    }
  }
  if (from.in_pipe > 0) {
    const ssize_t count = splice_some(from.pipe.read, to.socket);
    from.ended = count < 0 && errno != EAGAIN;
    from.in_pipe = from.ended ? 0 : from.in_pipe - static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  if (from.ended) {
    ::shutdown(to.socket.get(), SHUT_WR);
  }
}

}  // namespace allot::gateway
