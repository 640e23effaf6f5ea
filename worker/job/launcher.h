#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/vocabulary/launch.h"
#include "common/vocabulary/run.h"
#include "worker/host/cgroup.h"
#include "worker/job/identity.h"
#include "worker/protocol/cpu_set.h"

namespace allot::worker {

// One of our descriptors, or a file that the process opens for itself. An empty path for stderr joins stdout.
using Stream = std::variant<int, std::string>;

struct Appendix {
  std::string path;  // absolute
  std::string text;
};

// A process to start, with nothing left to work out.
struct Command {
  const Identity* identity = nullptr;
  const Cgroup* cgroup = nullptr;
  CpuSet cpus;
  bool first_to_go = false;  // when the node runs out of memory
  std::uint32_t umask = 022;
  std::vector<SoftLimit> limits;
  std::string directory;
  std::array<Stream, 3> streams;
  bool append = false;
  std::vector<int> more_descriptors;
  bool terminal = false;
  std::vector<Appendix> notes;  // written just before the program starts
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
};

// A child in a session of its own. Whatever can block, from the directory to the program, is done by the child, which
// any signal ends. So a failure there shows only when it has exited. The caller reaps it.
class Child {
 public:
  static Result<Child> launch(Command command);

  [[nodiscard]] pid_t pid() const { return pid_; }
  // From its wait status.
  [[nodiscard]] Outcome outcome(int status, std::string_view node) const;

 private:
  Child(pid_t pid, Fd failure, Command command);

  pid_t pid_;
  Fd failure_;
  std::string user_;
  std::string directory_;
  std::array<Stream, 3> streams_;
  std::string program_;
};

// As a shell's >> would, making a missing directory. It does not allocate.
void append_notes(std::vector<Appendix>& notes);

// The exit code or the signal in a wait status.
Outcome outcome_of(int status);

}  // namespace allot::worker
