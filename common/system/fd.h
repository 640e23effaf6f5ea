#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include "common/model/error.h"

namespace allot {

// Owns a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// "cannot VERB OBJECT: " and errno's text. Pass text that exists already, since making some can change errno.
std::unexpected<Error> fail_errno(std::string_view verb, std::string_view object = {}, int code = errno);

struct Pipe {
  Fd read;
  Fd write;
};

// Like every descriptor made in this folder, both ends close on exec.
Result<Pipe> make_pipe();

struct SocketPair {
  Fd ours;
  Fd theirs;
};

// Of the Unix domain. `type` is as for socket(2).
Result<SocketPair> make_socket_pair(int type);
void set_nonblocking(int fd);

// Closes every descriptor from this one up. Safe between fork and exec.
void close_from(int first);
// Opens /dev/null for each that is closed. Else a socket or the store would take its number, and what is printed.
void open_standard_streams();

}  // namespace allot
