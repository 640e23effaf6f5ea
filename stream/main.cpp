#include <unistd.h>

#include <csignal>
#include <map>
#include <span>
#include <string_view>

#include "client/library/client.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/fd.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "stream/files/commands.h"
#include "stream/services.h"

namespace allot::stream {
namespace {

using Operands = std::span<char* const>;

template <class Message>
Result<Message> read_input() {
  return decode<Message>(TRY(read_all(STDIN_FILENO, "the input")));
}

// For a daemon's StreamServers.
int serve_command(Operands /*operands*/) {
  const auto assignment = read_input<link::StreamAssignment>();
  const auto served = assignment ? within(fmt::format("job {}", assignment->order.job.id), serve(*assignment))
                                 : fail(assignment.error());
  if (!served) {
    log::error("{}", served.error().line());
  }
  return served ? 0 : 1;
}

Result<api::StreamPass> ask_for_pass(const ClusterDirectory& cluster, const api::OpenStream& request) {
  Client client{cluster};
  // A node may be asleep or off for good, and a follower asks again by itself.
  if (std::holds_alternative<api::ReadOutput>(request.service.body)) {
    client.patience().limit = std::chrono::seconds{3};
  }
  return client.call(request);
}

Result<> open_and_pump(const ClusterDirectory& cluster) {
  constexpr int socket = 3;
  const api::StreamPass pass = TRY(ask_for_pass(cluster, TRY(read_input<api::OpenStream>())));
  SecureStream stream = TRY(SecureStream::open(pass, cluster));
  return pump(stream, socket);
}

// For a StreamProcess.
int open_command(Operands operands) {
  const auto done = operands.empty() ? fail("no cluster is named") : open_and_pump(ClusterDirectory{operands.front()});
  if (!done) {
    std::ignore = write_all(STDOUT_FILENO, encode(done.error()));
  }
  return done ? 0 : 1;
}

}  // namespace
}  // namespace allot::stream

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  using namespace allot::stream;
  allot::open_standard_streams();
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const std::map<std::string_view, int (*)(Operands)> commands{
      {"serve", serve_command},     {"open", open_command},   {"pack", pack_command},
      {"discard", discard_command}, {"fetch", fetch_command}, {"transfer", transfer_command}};
  const auto command = commands.find(count > 1 ? words[1] : "");
  if (command == commands.end()) {
    fmt::print(stderr, "allot-stream is started by allot's other programs, and not by hand\n");
    return 2;
  }
  return command->second({words + 2, words + count});
}
