#include "master/daemon/long_read_processes.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "common/model/try.h"
#include "common/system/children.h"
#include "common/system/files.h"

namespace allot {
namespace {

constexpr unsigned seconds_for_a_long_read = 60;

int answer_in_copy(const LongRead& read) {
  std::signal(SIGALRM, SIG_DFL);
  ::alarm(seconds_for_a_long_read);
  // If memory runs out, the kernel takes this process and not the master.
  if (const auto score = open_file("/proc/self/oom_score_adj", O_WRONLY)) {
    std::ignore = write_all(score->get(), "1000");
  }
  return write_all(STDOUT_FILENO, read.answer()) ? 0 : 1;
}

Result<std::string> answer_of_copy(int status, const Fd& output) {
  if (status == 128 + SIGALRM) {
    return fail("the answer took more than {} seconds to work out, which is the limit", seconds_for_a_long_read);
  }
  if (status != 0) {
    return fail("the process that was working out the answer ended with status {}", status);
  }
  ::lseek(output.get(), 0, SEEK_SET);
  return read_all(output.get(), "the answer");
}

}  // namespace

void LongReadProcesses::start(const LongRead& read) {
  if (const auto started = try_to_start(read); !started) {
    on_done_(read.id, fail(started.error().within("the master cannot answer that just now")));
  }
}

void LongReadProcesses::stop(std::uint64_t id) {
  if (const auto copy = copies_.find(id); copy != copies_.end()) {
    copy->second.process.signal(SIGKILL);
  }
}

Result<> LongReadProcesses::try_to_start(const LongRead& read) {
  Fd output = TRY(memory_file(""));
  Process process = TRY(Process::copy_for([&read] { return answer_in_copy(read); }, output.get()));
  Copy& copy = copies_.emplace(read.id, Copy{std::move(process), std::move(output), {}}).first->second;
  copy.watch = loop_.watch(copy.process.fd(), [this, id = read.id] { reap(id); });
  return {};
}

void LongReadProcesses::reap(std::uint64_t id) {
  const auto copy = copies_.extract(id);
  copy.mapped().watch = {};
  on_done_(id, answer_of_copy(copy.mapped().process.wait(), copy.mapped().output));
}

}  // namespace allot
