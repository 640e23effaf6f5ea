#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/ids.h"
#include "common/system/fd.h"

namespace allot {

// As the kernel tells it.
struct Peer {
  Uid uid{};
  Gid gid{};
  pid_t pid = 0;
};

// A path of any length will do. Nobody listening is Fault::unavailable, and no permission is Fault::denied.
// With SOCK_NONBLOCK among the flags, a listener whose queue is full is unavailable too.
Result<Fd> connect_unix(const std::string& path, int flags = 0);
// Replaces a socket that was left there, so hold the pid file first. The result does not block.
Result<Fd> listen_unix(const std::string& path, mode_t mode);
Result<Peer> peer_of(int socket);

// Frames over a Unix stream socket, each led by its length. Works on a socket that blocks and on one that does not.
// A closed or broken connection is Fault::unavailable.
class FrameSocket {
 public:
  explicit FrameSocket(Fd socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int fd() const { return socket_.get(); }

  void queue(std::string_view frame);
  // Writes as much as the socket takes.
  Result<> flush();
  Result<> send(std::string_view frame) {
    queue(frame);
    return flush();
  }

  // The next frame, or none if the socket would block first. Frames may be buffered here while the socket has
  // nothing to read, so call it until it gives none. An oversized frame is an error as soon as its length is in.
  Result<std::optional<std::string>> receive();
  [[nodiscard]] bool has_frame() const;

  [[nodiscard]] std::size_t unsent_bytes() const { return outgoing_.size() - sent_; }
  [[nodiscard]] std::size_t unread_bytes() const { return incoming_.size() - taken_; }

 private:
  [[nodiscard]] std::optional<std::size_t> next_length() const;

  Fd socket_;
  std::string incoming_;
  std::size_t taken_ = 0;
  std::string outgoing_;
  std::size_t sent_ = 0;
};

}  // namespace allot
