#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/model/time.h"
#include "common/system/fd.h"

namespace allot {

struct Spawn {
  std::vector<std::string> arguments;                   // the first is looked up on PATH
  std::optional<std::vector<std::string>> environment;  // none: ours
  std::vector<int> descriptors{0, 1, 2};                // become 0, 1, 2, 3...; -1 is /dev/null; all others close
  std::string directory;
  bool own_session = false;
};

// A child, with default signal handling. Killed and reaped when dropped, unless detached. Safe to start from a
// program with threads.
class Process {
 public:
  static Result<Process> start(const Spawn& spawn);
  // A copy of this process that calls `work` and exits with what it returns. It has only the calling thread, which it
  // does not outlive, and of the descriptors only standard error, and `output` as its standard output.
  static Result<Process> copy_for(const std::function<int()>& work, int output);

  Process(Process&& other) noexcept { *this = std::move(other); }
  Process& operator=(Process&& other) noexcept;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Readable once it has ended.
  [[nodiscard]] int fd() const;
  // To its whole process group, if it has a session of its own.
  void signal(int signal) const;
  // Its exit code, or 128 plus its signal.
  int wait();
  void detach();

 private:
  Process(pid_t pid, bool leads_group) : pid_(pid), is_owned_(true), leads_group_(leads_group) {}
  Result<Process> watched() &&;
  void finish();

  pid_t pid_ = 0;
  bool is_owned_ = false;
  bool leads_group_ = false;
  mutable Fd handle_;
};

// A handle on any process, readable once that has ended. Empty if there is none.
Fd open_process(pid_t pid);
// Not before Linux 5.3, or in a container whose filter is as old. Without it, each of those handles takes a thread.
bool has_pidfd();
// A number from its /proc/PID/status, such as "Umask" in base 8. None if there is no such process.
std::optional<std::uint64_t> process_status(pid_t pid, std::string_view field, int base);
// False if the time ran out.
bool wait_readable(int fd, std::optional<Duration> timeout);

// The path of another of our programs, which are installed side by side.
std::string sibling_program(std::string_view name);
// For a program that is not installed beside them. Only the first call counts, and only before sibling_program().
void set_program_directory(const std::string& directory);

}  // namespace allot
