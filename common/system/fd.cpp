#include "common/system/fd.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <system_error>
#include <tuple>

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

void set_nonblocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

void open_standard_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0) {
      std::ignore = ::open("/dev/null", O_RDWR);
    }
  }
}

}  // namespace allot
