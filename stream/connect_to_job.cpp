#include "common/local/frame_socket.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/stopwatch.h"
#include "common/system/tcp.h"
#include "stream/services.h"

namespace allot::stream {
namespace {

constexpr std::chrono::seconds longest_wait_for_socket{20};

// A job that has just started may be about to listen.
Result<Fd> await_socket(const std::string& path, const Serving& serving) {
  const Stopwatch waiting;
  auto socket = connect_unix(path);
  while (!socket && socket.error().fault == Fault::unavailable && waiting.elapsed() < longest_wait_for_socket) {
    if (TRY(await_run_end(serving, -1, std::chrono::milliseconds{1} + waiting.elapsed() / 16))) {
      return fail({.cause = "the job has ended", .fault = Fault::finished});
    }
    socket = connect_unix(path);
  }
  return socket;
}

Result<Fd> connect_to(const api::ConnectToJob& service, const Serving& serving) {
  if (!serving.running) {
    return fail({.cause = "the job has ended", .fault = Fault::finished});
  }
  if (service.socket.empty()) {
    if (service.port == 0 || service.port > UINT16_MAX) {
      return fail({.cause = fmt::format("{} is not a port", service.port), .fault = Fault::usage});
    }
    return connect_tcp({"localhost", std::to_string(service.port)}, std::chrono::seconds{10});
  }
  if (serving.tmp_directory.empty()) {
    return fail({.cause = "the job is about to start", .fault = Fault::unavailable});
  }
  return await_socket(path_from(serving.tmp_directory, service.socket), serving);
}

}  // namespace

Result<> serve(const api::ConnectToJob& service, const Serving& serving, Caller& caller) {
  const Fd socket = TRY(within(serving.node, connect_to(service, serving)));
  return pump(*TRY(caller.accept()), socket.get());
}

}  // namespace allot::stream
