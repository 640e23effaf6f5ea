#include "common/system/fd.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstring>
#include <system_error>
#include <tuple>

#include "common/system/system_calls.h"

namespace allot {

void Fd::reset(int fd) {
  if (fd_ >= 0) {
    ::close(fd_);
  }
  fd_ = fd;
}

std::unexpected<Error> fail_errno(std::string_view verb, std::string_view object, int code) {
  Error error{.cause = fmt::format("cannot {}{}{}: {}", verb, object.empty() ? "" : " ", object,
                                   std::generic_category().message(code))};
  if (code == ENOENT) {
    error.fault = Fault::not_found;
  } else if (code == EACCES || code == EPERM) {
    error.fault = Fault::denied;
  }
  return fail(std::move(error));
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail_errno("make a pipe");
  }
  return Pipe{.read = Fd{ends[0]}, .write = Fd{ends[1]}};
}

Result<SocketPair> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno("make a pair of sockets");
  }
  return SocketPair{.ours = Fd{ends[0]}, .theirs = Fd{ends[1]}};
}

void set_nonblocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

void close_from(int first) {
  if (::syscall(system_calls::close_range, first, ~0U, 0) == 0) {
    return;
  }
  ::close(first);  // so that there is room for one more
  const Fd listing{::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  alignas(dirent64) std::array<char, 4096> entries{};
  for (long size = 0; (size = ::syscall(SYS_getdents64, listing.get(), entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      int fd = -1;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), fd);
      if (fd >= first && fd != listing.get()) {
        ::close(fd);
      }
      at += entry->d_reclen;
    }
  }
}

void open_standard_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0) {
      std::ignore = ::open("/dev/null", O_RDWR);
    }
  }
}

}  // namespace allot
