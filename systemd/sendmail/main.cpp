// The master's way out of its sandbox for mail. At the other end is allot-mail@.service.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string>
#include <tuple>

#include "common/local/frame_socket.h"
#include "common/model/try.h"
#include "common/system/fd.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::string_view usage = R"(Usage: allot-sendmail [-oi] [-t] <MESSAGE

Hands a mail to allot-mail.socket, behind which /usr/sbin/sendmail runs outside the sandbox of allot-master.service.
The master runs it, and only the master's user may.
)";

Result<> hand_over() {
  const std::string message = TRY(read_all(STDIN_FILENO, "the mail"));
  const Fd socket = TRY(connect_unix("/run/allot-mail.sock"));
  // A sendmail that stops reading has failed, and its status says more than the broken write would.
  std::ignore = ::send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL);
  ::shutdown(socket.get(), SHUT_WR);
  // One read, since a delivery in the background may keep the socket open.
  std::array<char, 16> answer{};
  const bool answered = ::read(socket.get(), answer.data(), answer.size() - 1) > 0;
  if (const std::string_view status = answered ? trim(answer.data()) : "unknown"; status != "0") {
    return fail({.cause = fmt::format("/usr/sbin/sendmail ended with status {}", status),
                 .remedy = "see that a mail server is installed, and `journalctl -t allot-mail`"});
  }
  return {};
}

}  // namespace
}  // namespace allot

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  allot::open_standard_streams();
  if (count > 1 && std::string_view{words[1]} == "--help") {
    fmt::print("{}", allot::usage);
    return 0;
  }
  const allot::Result<> sent = allot::hand_over();
  if (!sent) {
    fmt::print(stderr, "{}\n", sent.error().line());
  }
  return sent ? 0 : 1;
}
