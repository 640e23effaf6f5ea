#include "worker/launch/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "common/text/program_name.h"
#include "common/text/strings.h"

namespace allot::worker {
namespace {

bool blames_node(Failure failure) {
  return failure.stage == Stage::descriptors || failure.stage == Stage::confinement ||
         failure.stage == Stage::identity || failure.code == EIO || failure.code == ENFILE || failure.code == ENOTCONN;
}

}  // namespace

Child::Child(pid_t pid, Fd failure, Command command)
    : pid_(pid),
      failure_(std::move(failure)),
      user_(command.identity->account.name),
      directory_(std::move(command.directory)),
      streams_(std::move(command.streams)),
      program_(std::move(command.arguments.front())) {}

Result<Child> Child::launch(Command command) {
  invariant(!command.arguments.empty(), "a command names its program");
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return fail_errno("make", "a pipe");
  }
  Pipe failure{Fd{ends[0]}, Fd{ends[1]}};
  const pid_t pid = spawn_child(command, failure.write.get());
  if (pid < 0) {
    return fail_errno("start", "a process");
  }
  return Child{pid, std::move(failure.read), std::move(command)};
}

Outcome Child::outcome(int status, std::string_view node) const {
  Failure failure;
  if (status == 0 || ::read(failure_.get(), &failure, sizeof failure) != sizeof failure) {
    return outcome_of(status);
  }
  const auto attempt = [&]() -> std::string {
    switch (failure.stage) {
      case Stage::input:
        return "read the input " + std::get<std::string>(streams_[STDIN_FILENO]);
      case Stage::output:
      case Stage::error:
        return "write the output " + std::get<std::string>(streams_[std::to_underlying(failure.stage)]);
      case Stage::descriptors:
        return "set up descriptors";
      case Stage::confinement:
        return "confine the job";
      case Stage::identity:
        return "become the user " + user_;
      case Stage::directory:
        return "enter the directory " + directory_;
      case Stage::program:
        break;
    }
    return "run " + without_arguments(program_);
  }();
  const bool missing = failure.stage == Stage::program && failure.code == ENOENT;
  const char* cause = missing && !without_arguments(program_).contains('/') ? "command not found"
                      : failure.code == Failure::is_an_input                ? "it is also the input or the script"
                                                                            : std::strerror(failure.code);
  Outcome outcome{.ending = blames_node(failure) ? Ending::node_fault : Ending::launch_failed,
                  .detail = fmt::format("cannot {} on {}: {}", printable(attempt), node, cause)};
  if (failure.stage == Stage::program) {
    outcome.exit_code = failure.exit_code();
  } else if (failure.stage == Stage::directory && failure.code == ENOENT) {
    outcome.detail += "; if that node shares no disk with you, use --send";
  }
  return outcome;
}

Outcome outcome_of(int status) {
  if (WIFSIGNALED(status)) {
    return {.ending = Ending::signalled, .signal = WTERMSIG(status)};
  }
  return {.ending = Ending::exited, .exit_code = WEXITSTATUS(status)};
}

}  // namespace allot::worker
