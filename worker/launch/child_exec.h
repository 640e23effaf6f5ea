#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/model/launch.h"
#include "worker/host/cgroup.h"
#include "worker/host/identity.h"
#include "worker/host/output_files.h"
#include "worker/protocol/cpu_set.h"

namespace allot::worker {

// One of our descriptors, or a file that the process opens for itself. An empty path for stderr joins stdout.
using Stream = std::variant<int, std::string>;

// A process to start, with nothing left to work out.
// As all of a variable's value, it becomes the id of the process. There is room in it for any.
inline constexpr std::string_view own_pid_mark = "<its own process id>";

struct Command {
  const Identity* identity = nullptr;
  const Cgroup* cgroup = nullptr;
  CpuSet cpus;
  bool oom_victim = false;  // when the node runs out of memory
  std::uint32_t umask = 022;
  std::vector<SoftLimit> limits;
  std::string directory;
  std::array<Stream, 3> streams;
  std::array<std::optional<StaleTimes>, 3> stale;  // of each stream's file; none: it is appended to
  std::vector<std::string> inputs;                 // files that no output may be
  std::vector<int> more_descriptors;
  bool terminal = false;
  std::vector<FileAppend> notes;  // written just before the program starts
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
};

// The first three are numbered as their descriptors are.
enum class Stage { input, output, error, descriptors, confinement, identity, directory, program };

struct Failure {
  static constexpr int is_an_input = -1;  // a code, besides those of errno

  Stage stage = Stage::program;
  int code = 0;

  // As a shell's would be.
  [[nodiscard]] int exit_code() const;
};

// Starts a child in a session of its own, or returns -1 and sets errno. Whatever can block, from the directory to the
// program, is done by the child, which any signal ends. If it fails, it writes a Failure to `failure` and exits.
pid_t spawn_child(Command& command, int failure);

}  // namespace allot::worker
