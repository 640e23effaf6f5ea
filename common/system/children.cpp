#include "common/system/children.h"

#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::size_t most_output_kept = 2048;

std::string beginning_of(const Fd& file) {
  std::string text(most_output_kept, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::pread(file.get(), text.data(), text.size(), 0), 0)));
  return std::string{trim(text)};
}

Result<Fd> timer_for(Duration timeout) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(timeout);
  const itimerspec setting{
      .it_value = {.tv_sec = whole.count(), .tv_nsec = std::chrono::nanoseconds{timeout - whole}.count()}};
  Fd timer{::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
  if (::timerfd_settime(timer.get(), 0, &setting, nullptr) != 0) {
    return fail_errno("set a timer");
  }
  return timer;
}

// One that is stuck on a mount does not die, and the daemon must not wait for it.
void kill_or_abandon(Process& process) {
  process.signal(SIGKILL);
  if (!wait_readable(process.fd(), std::chrono::milliseconds{100})) {
    process.detach();
  }
}

}  // namespace

Result<Fd> memory_file(std::string_view contents) {
  Fd file{::memfd_create("allot", MFD_CLOEXEC)};
  TRY(write_all(file.get(), contents));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

Result<> Children::start(BackgroundCommand command) {
  Fd input;
  Fd output;
  if (command.input) {
    input = TRY(memory_file(*command.input));
    output = TRY(memory_file(""));
    command.spawn.descriptors = {input.get(), output.get(), output.get()};
  }
  Fd timer = command.timeout ? TRY(timer_for(*command.timeout)) : Fd{};
  command.spawn.own_session = true;
  Process process = TRY(Process::start(command.spawn));
  std::string name = command.name.empty() ? base_name(command.spawn.arguments.front()) : command.name;
  const auto child = running_.insert(running_.end(), {.process = std::move(process),
                                                      .name = std::move(name),
                                                      .output = std::move(output),
                                                      .timer = std::move(timer),
                                                      .on_end = std::move(command.on_end)});
  child->end_watch = loop_.watch(child->process.fd(), [this, child] { reap(child); });
  if (child->timer) {
    child->timer_watch = loop_.watch(child->timer.get(), [this, child] {
      child->end_watch = {};
      kill_or_abandon(child->process);
      finish(child, fail("{} took too long", child->name));
    });
  }
  return {};
}

void Children::clear() {
  for (Child& child : running_) {
    child.end_watch = {};
    kill_or_abandon(child.process);
  }
  running_.clear();
}

void Children::reap(Place child) {
  child->end_watch = {};
  const int status = child->process.wait();
  const std::string printed = child->output ? beginning_of(child->output) : "";
  finish(child, status == 0 ? Result<std::string>{printed}
                            : fail("{} ended with status {}{}{}", child->name, status, printed.empty() ? "" : ": ",
                                   printable(printed)));
}

void Children::finish(Place child, Result<std::string> outcome) {
  const auto on_end = std::move(child->on_end);
  running_.erase(child);
  on_end(std::move(outcome));
}

}  // namespace allot
