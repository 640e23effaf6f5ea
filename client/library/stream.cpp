#include "client/library/stream.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/children.h"
#include "common/system/files.h"

namespace allot {

Result<StreamProcess> StreamProcess::start(const ClusterDirectory& cluster, const api::OpenStream& request) {
  auto [ours, theirs] = TRY(make_socket_pair(SOCK_STREAM));
  const Fd input = TRY(memory_file(encode(request)));
  Fd failure = TRY(memory_file(""));
  // In a session of its own, so that the terminal's signals leave it to us.
  Process process = TRY(Process::start({.arguments = {sibling_program("allot-stream"), "open", cluster.path()},
                                        .descriptors = {input.get(), failure.get(), STDERR_FILENO, theirs.get()},
                                        .own_session = true}));
  return StreamProcess{std::move(process), std::move(ours), std::move(failure)};
}

Result<> StreamProcess::finish() {
  socket_.reset();
  if (process_.wait() == 0) {
    return {};
  }
  ::lseek(failure_.get(), 0, SEEK_SET);
  const auto failure = decode<Error>(TRY(read_all(failure_.get(), "the stream's error")));
  return fail(failure.value_or(Error{.cause = "allot-stream was killed", .fault = Fault::unavailable}));
}

}  // namespace allot
