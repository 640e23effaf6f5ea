#include "gateway/confine.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include <gtest/gtest.h>

namespace allot::gateway {
namespace {

// Exits with the number of the first thing that it can still do, or 0.
[[noreturn]] void try_to_get_out() {
  const pid_t self = ::getpid();
  if (!confine()) {
    std::_Exit(100);
  }
  std::array<int, 2> ends{};
  bool thread_ran = false;
  std::thread{[&] { thread_ran = ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0; }}.join();
  const auto is_denied = [](auto outcome) { return outcome == -1 && errno == EPERM; };
  const std::array holds{thread_ran,
                         ::write(ends[0], "x", 1) == 1,
                         is_denied(::open("/dev/null", O_RDONLY)),
                         is_denied(::socket(AF_UNIX, SOCK_STREAM, 0)),
                         is_denied(::socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data())),
                         is_denied(::send(ends[0], "x", 1, MSG_FASTOPEN)),
                         is_denied(::fcntl(ends[0], F_SETOWN, self)),
                         is_denied(::kill(self, 0)),
                         is_denied(::fork()),
                         is_denied(::execl("/bin/false", "false", nullptr)),
                         ::geteuid() != 0};
  const auto* broken = std::ranges::find(holds, false);
  std::_Exit(broken == holds.end() ? 0 : static_cast<int>(broken - holds.begin()) + 2);
}

TEST(Confine, LeavesOnlyThreadsAndTheDescriptorsThatItHas) {
  EXPECT_EXIT(try_to_get_out(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace allot::gateway
